"""Removal of site effects, with fit and transform apart so that it can run inside folds.

A site with under two training scans, or an unknown one (code -1), is not adjusted. A feature that
is constant within every site has its site means removed and is not rescaled.
"""

from collections.abc import Iterable
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from fcdash.errors import make_choice_error
from fcdash.methods.clustering.distances import split_row_blocks

MAX_VARIANCE_RATIO = 1e4  # of people to rescans; keeps the weights finite for exact repeats


class SiteMeanRemoval(TransformerMixin, BaseEstimator):
    """Moves each site's mean to the overall mean, per feature, so that values keep their units.

    Attributes
    ----------
    sites_ : ndarray of shape (n_sites,)
        The codes of the sites that `transform` adjusts.
    offsets_, scales_ : ndarray of shape (n_sites, n_features)
        What is subtracted from each site, and what it is then divided by.
    models_people_ : bool
        Whether person was in the model.
    """

    def fit(
        self,
        X: np.ndarray,
        y: object = None,
        *,
        sites: np.ndarray,
        covariates: np.ndarray | None = None,
        people: np.ndarray | None = None,
    ) -> Self:
        """Estimate site effects.

        Parameters
        ----------
        X : ndarray of shape (n_scans, n_features)
        sites : ndarray of shape (n_scans,)
            Integer codes; scans with -1 do not enter the fit.
        covariates : ndarray of shape (n_scans, n_columns), optional
            Columns whose effects are preserved; NaN counts as the mean. Never the scored label.
        people : ndarray of shape (n_scans,), optional
            Person codes. If anyone was scanned at several sites, person is a random intercept.
        """
        sites = np.asarray(sites)
        codes, counts = np.unique(sites[sites >= 0], return_counts=True)
        self.sites_, counts = codes[counts > 1], counts[counts > 1]
        self.models_people_ = False
        if len(self.sites_) < 2:
            self.sites_ = self.sites_[:0]
            return self
        is_fitted = np.isin(sites, self.sites_)
        rows = slice(None) if is_fitted.all() else is_fitted  # a slice does not copy `X`
        is_member = sites[rows] == self.sites_[:, None]
        indicators = is_member.T.astype(float)
        covariates = _to_columns(covariates, len(sites))[rows]
        known_counts = np.maximum((~np.isnan(covariates)).sum(axis=0), 1)
        self.centre_ = np.nansum(covariates, axis=0) / known_counts
        covariates = np.nan_to_num(covariates - self.centre_)
        # Slopes come from within sites, so a covariate that site determines gets none.
        site_covariates = indicators.T @ covariates / counts[:, None]
        within = covariates - indicators @ site_covariates
        within[:, np.isclose(within.std(axis=0), 0, atol=1e-9 * covariates.std(axis=0))] = 0
        design = np.hstack([indicators, within])

        values = np.asarray(X)[rows].astype(float, copy=False)
        if people is not None:
            people = np.unique(people[rows], return_inverse=True)[1]
            self.models_people_ = len(set(zip(people, sites[rows], strict=True))) > len(set(people))
        if people is not None and self.models_people_:
            coefficients = _fit_random_intercepts(values, design, people)
        else:
            coefficients = np.linalg.pinv(design, rtol=1e-10) @ values
        residuals = (values[mask] - design[mask] @ coefficients for mask in is_member)
        means, self.slopes_ = np.split(coefficients, [len(counts)])
        means = means - site_covariates @ self.slopes_
        self.mean_ = counts @ means / counts.sum()
        self.offsets_, self.scales_ = self._estimate_effects(means - self.mean_, residuals, counts)
        return self

    def transform(
        self, X: np.ndarray, *, sites: np.ndarray, covariates: np.ndarray | None = None
    ) -> np.ndarray:
        """Return `X` without site effects; the arguments are as in `fit`."""
        adjusted = np.array(X, dtype=np.result_type(X, np.float32))
        covariates = _to_columns(covariates, len(adjusted))
        for index, code in enumerate(self.sites_):
            site_rows = np.flatnonzero(np.asarray(sites) == code)
            for block in split_row_blocks(len(site_rows), adjusted.shape[1]):
                rows = site_rows[block]
                expected = self.predict_means(covariates[rows])
                residuals = adjusted[rows] - expected
                residuals -= self.offsets_[index]
                residuals /= self.scales_[index]
                residuals += expected
                adjusted[rows] = residuals
        return adjusted

    def fit_transform(
        self,
        X: np.ndarray,
        y: object = None,
        people: np.ndarray | None = None,
        **design: np.ndarray,
    ) -> np.ndarray:
        return self.fit(X, people=people, **design).transform(X, **design)

    def predict_means(self, covariates: np.ndarray) -> np.ndarray:
        """Return the expected values at the average site, broadcastable to scans x features."""
        if not covariates.size:
            return self.mean_
        return self.mean_ + np.nan_to_num(covariates - self.centre_) @ self.slopes_

    def compute_mean_residual(
        self, X: np.ndarray, *, sites: np.ndarray, covariates: np.ndarray
    ) -> np.ndarray:
        """Return the mean of `transform` minus `predict_means` over the scans of fitted sites."""
        is_member = sites == self.sites_[:, None]
        counts = is_member.sum(axis=1)
        weights = is_member / counts.clip(1)[:, None]
        residuals = weights @ X - self.predict_means(weights @ covariates) - self.offsets_
        return counts @ (residuals / self.scales_) / counts.sum()

    def _estimate_effects(
        self, offsets: np.ndarray, residuals: Iterable[np.ndarray], counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the offsets and scales; each site's `residuals` are computed only if read."""
        return offsets, np.ones_like(offsets)


class ComBat(SiteMeanRemoval):
    """Parametric empirical-Bayes ComBat: site means and variances, shrunk across features."""

    def _estimate_effects(
        self, offsets: np.ndarray, residuals: Iterable[np.ndarray], counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        variances = np.array([np.einsum("sf,sf->f", part, part) / len(part) for part in residuals])
        pooled_sd = np.sqrt(counts @ variances / counts.sum())
        varies = pooled_sd > 1e-12 * (np.abs(self.mean_) + np.abs(offsets).max(axis=0))
        scales = np.ones_like(offsets)
        if varies.sum() > 1:  # the priors are estimated across features
            pooled_sd = pooled_sd[varies]
            for index, count in enumerate(counts):
                shift, variance = _estimate_posterior(
                    offsets[index, varies] / pooled_sd,
                    variances[index, varies] / pooled_sd**2 * count / (count - 1),
                    count,
                )
                offsets[index, varies], scales[index, varies] = shift * pooled_sd, np.sqrt(variance)
        return offsets, scales


HARMONISERS = {"regress": SiteMeanRemoval, "combat": ComBat}


def harmoniser(kind: str) -> SiteMeanRemoval:
    """Return an unfitted transformer of `kind`, "regress" or "combat". This name is public."""
    if kind not in HARMONISERS:
        raise make_choice_error("harmonise", kind, HARMONISERS)
    return HARMONISERS[kind]()


def _to_columns(covariates: np.ndarray | None, scan_count: int) -> np.ndarray:
    if covariates is None:
        return np.empty((scan_count, 0))
    return np.column_stack([np.asarray(covariates, float)])


def _fit_random_intercepts(X: np.ndarray, design: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Return GLS coefficients with a random intercept, whose variance ratio all features share."""
    sizes = np.bincount(people)

    def compute_person_means(values: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(sizes), values.shape[1]))
        np.add.at(sums, people, values)
        return (sums / sizes[:, None])[people]

    def estimate_variance(values: np.ndarray, columns: np.ndarray, df: int) -> np.ndarray:
        inverse = np.linalg.pinv(columns, rtol=1e-10)
        df -= round(np.trace(inverse @ columns))
        return np.square(values - columns @ (inverse @ values)).sum(axis=0) / max(df, 1)

    subset = X[:, :: max(X.shape[1] // 500, 1)]  # enough features for one ratio
    design_means = compute_person_means(design)
    total = estimate_variance(subset, design, len(X))
    centred = subset - compute_person_means(subset)
    within = estimate_variance(centred, design - design_means, len(X) - len(sizes))
    within_share = np.mean(within[total > 0] / total[total > 0]) if total.any() else 1
    ratio = 1 / np.clip(within_share, 1 / MAX_VARIANCE_RATIO, 1) - 1
    weighted = design - (1 - 1 / (1 + sizes * ratio))[people, None] * design_means
    return np.linalg.pinv(weighted.T @ design, rtol=1e-13) @ (weighted.T @ X)


def _estimate_posterior(
    means: np.ndarray, variances: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return one site's standardised means and variances under normal and inverse-gamma priors."""
    variances = np.where(variances > 1e-20, variances, 1)  # identical scans give no scale
    prior_mean, weight = means.mean(), count * means.var(ddof=1)
    prior_variance = variances.mean()
    shape = 2 + prior_variance**2 / max(variances.var(ddof=1), 1e-20)
    estimate = np.array([means, variances])
    for _ in range(200):
        mean = (weight * means + estimate[1] * prior_mean) / (weight + estimate[1])
        squares = (count - 1) * variances + count * (means - mean) ** 2
        variance = (squares / 2 + prior_variance * (shape - 1)) / (count / 2 + shape - 1)
        previous, estimate = estimate, np.array([mean, variance])
        # neuroCombat's stopping rule: full convergence differs from it in the fifth decimal.
        if (np.abs(estimate - previous) <= 1e-4 * previous)[previous > 0].all():
            break
    return mean, variance
