"""scikit-learn transformers that remove site and covariate effects.

They take the rows' `Sample` as routed metadata, and match sites and levels by name, so that a
fitted step applies to another study. Every fitted attribute is an array, JSON or an estimator.
"""

from collections.abc import Iterable
from functools import partial
from typing import Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from fcdash.errors import InputError, Keyword, ParameterError
from fcdash.features.sample import Sample
from fcdash.features.variables import Variable
from fcdash.methods.harmonise import harmoniser

MIN_LEVEL_SCANS = 2  # one scan's offset cannot be told from the scan
MIN_ANCHOR_SCANS = 5  # to estimate the offset of a site that training did not include
MIN_REFERENCE_DF = 5  # to estimate the reference group's residual SD

type SiteSource = Literal["training", "reference", "unlabelled", "none"]


class DesignEncoder(BaseEstimator):
    """Encodes variables as centred columns, in which a missing or unseen value is the mean."""

    def fit(self, variables: Iterable[Variable]) -> Self:
        self.levels_: dict[str, list[str] | None] = {}  # by `Variable.key`; None for numbers
        variables = [variable for variable in variables if variable.n_levels > 1]
        for variable in variables:
            self.levels_[variable.key] = None
            if variable.values is None:
                counts = np.bincount(variable.codes[variable.codes >= 0])
                frequent = np.flatnonzero(counts >= MIN_LEVEL_SCANS)
                self.levels_[variable.key] = [variable.names[code] for code in frequent]
        self.centre_ = np.empty(0)
        if variables:
            self.centre_ = np.nanmean(self._encode(variables, len(variables[0].codes)), axis=0)
        return self

    def transform(self, sample: Sample) -> np.ndarray:
        return np.nan_to_num(self._encode(sample.variables, len(sample.scans)) - self.centre_)

    def _encode(self, variables: Iterable[Variable], scan_count: int) -> np.ndarray:
        by_key = {variable.key: variable for variable in variables}
        columns = [np.empty((scan_count, 0))]
        for key, levels in self.levels_.items():
            variable = by_key.get(key)
            block = np.full((scan_count, 1 if levels is None else len(levels)), np.nan)
            if variable and levels is not None:
                indices = variable.get_level_indices(levels)
                block[indices >= 0] = np.eye(len(levels))[indices[indices >= 0]]
            elif variable and variable.values is not None:
                block[:, 0] = variable.values
            columns.append(block)
        return np.hstack(columns)


class SampleTransformer(TransformerMixin, BaseEstimator):
    """The base of steps that remove site effects, and adapt to sites that training lacked.

    A new site is shifted so that its reference scans or, failing those, its other scans have the
    mean that such scans had in training. No label enters, beyond the reference group's.
    """

    __metadata_request__fit = __metadata_request__transform = {"sample": True}  # noqa: RUF012
    site_names_: list[str]  # empty if this step does not model site
    means_: np.ndarray  # `compute_site_mean` of each of the training scans' `_list_anchor_masks`

    def transform(self, X: np.ndarray, *, sample: Sample) -> np.ndarray:
        return self._adapt_new_sites(self._adjust(X, sample), sample)

    def get_site_sources(self, sample: Sample) -> dict[str, SiteSource]:
        """Return, for each site of `sample`, the scans from which its offset is estimated."""
        if not (self.site_names_ and sample.site):
            return {}
        sources: dict[str, SiteSource] = {}
        for code in np.unique(sample.site.codes[sample.site.codes >= 0]):
            name, is_reference = sample.site.names[code], sample.reference_mask
            is_reference = is_reference[sample.site.codes == code]
            if name in self.site_names_:
                sources[name] = "training"
            elif is_reference.sum() >= MIN_ANCHOR_SCANS:
                sources[name] = "reference"
            else:
                sources[name] = (
                    "unlabelled" if (~is_reference).sum() >= MIN_ANCHOR_SCANS else "none"
                )
        return sources

    def _list_anchor_masks(self, sample: Sample) -> list[np.ndarray]:
        """List the fitted sites' other scans, then their reference scans; all if there are none."""
        assert sample.site is not None
        is_fitted = sample.site.get_level_indices(self.site_names_) >= 0
        masks = is_fitted & ~sample.reference_mask, is_fitted & sample.reference_mask
        return [mask if mask.any() else is_fitted for mask in masks]

    def _adapt_new_sites(self, adjusted: np.ndarray, sample: Sample) -> np.ndarray:
        for name, source in self.get_site_sources(sample).items():
            if sample.site and source in ("reference", "unlabelled"):
                rows = sample.site.get_level_indices([name]) == 0
                uses_reference = source == "reference"
                anchors = rows & (sample.reference_mask == uses_reference)
                mean = self.compute_site_mean(adjusted, sample, anchors)
                adjusted[rows] -= mean - self.means_[int(uses_reference)]
        return adjusted

    def compute_site_mean(
        self, adjusted: np.ndarray, sample: Sample, rows: np.ndarray
    ) -> np.ndarray:
        return rows / rows.sum() @ adjusted

    def _adjust(self, X: np.ndarray, sample: Sample) -> np.ndarray:
        raise NotImplementedError


class SiteHarmoniser(SampleTransformer):
    """Removes site effects by `kind` ("regress" or "combat"), preserving those of age and sex.

    It is fitted on the reference group, if the sample has one. `model_people` adds person where
    people were scanned at several sites.
    """

    def __init__(self, kind: str, model_people: bool = True) -> None:
        self.kind, self.model_people = kind, model_people

    def fit(self, X: np.ndarray, y: object = None, *, sample: Sample) -> Self:
        if (site := sample.site) is None:
            reason = t"no column has the {Keyword('site')} role."
            raise ParameterError("harmonise", self.kind, reason)
        label = sample.label and sample.label.column  # preserving the label would leak it
        preserved = [sample.confounds[role] for role in ("age", "sex") if role in sample.confounds]
        self.encoder_ = DesignEncoder().fit(v for v in preserved if v.column != label)
        covariates = self.encoder_.transform(sample)
        self.model_ = harmoniser(self.kind).fit(
            X,
            sites=np.where(sample.fitting_mask, site.codes, -1),
            covariates=covariates,
            people=sample.people if self.model_people else None,
        )
        self.site_names_ = [site.names[code] for code in self.model_.sites_]
        if self.site_names_:
            compute_mean = partial(self.model_.compute_mean_residual, X, covariates=covariates)
            masks = self._list_anchor_masks(sample)
            self.means_ = np.array([compute_mean(sites=np.where(m, site.codes, -1)) for m in masks])
        return self

    def fit_transform(self, X: np.ndarray, y: object = None, *, sample: Sample) -> np.ndarray:
        return self.fit(X, sample=sample).transform(X, sample=sample)

    def _adjust(self, X: np.ndarray, sample: Sample) -> np.ndarray:
        sites = np.full(len(X), -1)
        if sample.site:
            sites = np.append(self.model_.sites_, -1)[
                sample.site.get_level_indices(self.site_names_)
            ]
        return self.model_.transform(X, sites=sites, covariates=self.encoder_.transform(sample))

    def compute_site_mean(
        self, adjusted: np.ndarray, sample: Sample, rows: np.ndarray
    ) -> np.ndarray:
        covariates = self.encoder_.transform(sample)[rows].mean(axis=0)
        return super().compute_site_mean(adjusted, sample, rows) - self.model_.predict_means(
            covariates
        )


class CovariateRemoval(SampleTransformer):
    """Subtracts a linear model of the sample's covariates from each feature, keeping its mean.

    With a reference group, the model is fitted on that group and features become deviation scores:
    residuals over the group's residual SD, leave-one-out for its own scans. The model's sampling
    error is shared by all other scans of a site, and over thousands of features would cluster them
    by site, so the covariates are then removed once more among those scans.
    """

    def fit(self, X: np.ndarray, y: object = None, *, sample: Sample) -> Self:
        self.fit_transform(X, sample=sample)
        return self

    def fit_transform(self, X: np.ndarray, y: object = None, *, sample: Sample) -> np.ndarray:
        adjusted = self._fit_adjust(X, sample)
        if self.site_names_ and sample.site:
            masks = self._list_anchor_masks(sample)
            self.means_ = np.array([self.compute_site_mean(adjusted, sample, m) for m in masks])
        return self._adapt_new_sites(adjusted, sample)

    def _fit_adjust(self, X: np.ndarray, sample: Sample) -> np.ndarray:
        rows = sample.fitting_mask
        self.encoder_, design, inverse = _build_design(sample, rows)
        self.slopes_ = inverse @ (X[rows] if sample.is_reference is not None else X)
        self.has_reference_ = sample.is_reference is not None
        self.site_names_ = self.encoder_.levels_.get("site") or []
        adjusted = self._subtract_model(X, design)
        if not self.has_reference_:
            return adjusted

        leverage = np.einsum("sc,cs->s", design[rows], inverse) + 1 / rows.sum()
        if (df := round(rows.sum() - leverage.sum())) < MIN_REFERENCE_DF:
            raise InputError(
                t"The {Keyword('reference')} group has {rows.sum()} scans, too few to fit "
                t"{rows.sum() - df} coefficients and a residual SD. Widen it, or remove "
                t"{Keyword('covariates')}."
            )
        self.mean_ = adjusted[rows].mean(axis=0)
        adjusted -= self.mean_
        sd = np.sqrt(np.square(adjusted[rows]).sum(axis=0) / df)
        self.scale_ = np.where(sd > 1e-12 * np.maximum(X.max(axis=0), -X.min(axis=0)), sd, 1)
        adjusted /= self.scale_
        adjusted[rows] /= np.maximum(1 - leverage, 1e-6)[:, None]

        self.residual_encoder_, design, inverse = _build_design(sample, ~rows)
        self.residual_slopes_ = inverse @ adjusted[~rows]
        adjusted[~rows] -= design[~rows] @ self.residual_slopes_
        self.site_names_ = self.residual_encoder_.levels_.get("site") or []
        return adjusted

    def _adjust(self, X: np.ndarray, sample: Sample) -> np.ndarray:
        adjusted = self._subtract_model(X, self.encoder_.transform(sample))
        if self.has_reference_:
            adjusted = (adjusted - self.mean_) / self.scale_
            rows = ~sample.reference_mask
            adjusted[rows] -= self.residual_encoder_.transform(sample)[rows] @ self.residual_slopes_
        return adjusted

    def _subtract_model(self, X: np.ndarray, design: np.ndarray) -> np.ndarray:
        adjusted = design @ -self.slopes_
        adjusted += X  # in place, so that only one array of this size is allocated
        return adjusted


def _build_design(sample: Sample, rows: np.ndarray) -> tuple[DesignEncoder, np.ndarray, np.ndarray]:
    """Return an encoder fitted on `rows`, all scans' design, and the pseudoinverse of `rows`'."""
    encoder = DesignEncoder().fit(covariate.take(rows) for covariate in sample.covariates)
    design = encoder.transform(sample)
    scale = np.linalg.norm(design[rows], axis=0).clip(1e-300)  # units must not decide the rank
    return encoder, design, np.linalg.pinv(design[rows] / scale, rtol=1e-10) / scale[:, None]
