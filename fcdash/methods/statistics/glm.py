"""One linear model per feature: t and F tests, and their resampled null distributions.

Independent rows get ordinary least squares. Clustered rows get the same estimates with the CR2
sandwich variance and Satterthwaite degrees of freedom (Bell and McCaffrey 2002; Guillaume et al.
2014), which for a paired design is the paired t test.

Resampled statistics are on the r scale, r² = q F / (q F + df) with q tested columns, which is
monotone in F and saves converting every permuted value. With q = 1, r has the sign of t.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fcdash.methods.statistics.corrections import correct_fdr
from fcdash.methods.statistics.linear_model import (
    RANK_TOLERANCE,
    compute_basis,
    compute_nuisance_basis,
    normalise_columns,
)

CHUNK_SIZE = 2**19  # matrix entries per chunk of features
BATCH_SIZE = 2**23  # resampled statistics per batch
MIN_ERROR_FRACTION = 1e-15  # of a feature's sum of squares; keeps a perfect fit's F finite
MAX_VARIANCE_RATIO = 1.1
MIN_POOLED_FEATURES = 10


@dataclass(frozen=True)
class ModelFit:
    """The test of each feature. Arrays have shape (n_features,)."""

    f: np.ndarray
    p: np.ndarray
    q: np.ndarray  # Benjamini-Hochberg
    effect: np.ndarray  # partial eta squared
    residual_sd: np.ndarray
    df_label: int
    df_error: float
    # With one tested column:
    t: np.ndarray | None = None
    estimate: np.ndarray | None = None  # its coefficient
    standard_error: np.ndarray | None = None

    @property
    def r(self) -> np.ndarray:
        magnitude = np.sqrt(self.f / (self.f + self.df_error / self.df_label))
        return magnitude if self.t is None else np.copysign(magnitude, self.t)

    def convert_t_to_r(self, t: np.ndarray | float) -> np.ndarray:
        """Return the r at which this model's p equals the two-sided p of `t`."""
        from scipy.special import betainccinv, stdtr

        p = 2 * stdtr(self.df_error, -t)
        return np.sqrt(betainccinv(self.df_label / 2, self.df_error / 2, p))

    def convert_r_to_statistic(self, r: np.ndarray) -> np.ndarray:
        """Return |t|, or F for several tested columns."""
        f = r**2 / np.maximum(1 - r**2, 1e-7) * self.df_error / self.df_label
        return f if self.t is None else np.sqrt(f)


class LinearModel:
    """A design: the columns to test, and those to adjust for.

    Parameters
    ----------
    tested : ndarray of shape (n_rows, n_tested)
    nuisance : ndarray of shape (n_rows, n_nuisance)
        An intercept is added. Redundant columns are ignored, here and in `tested`.
    clusters : int ndarray of shape (n_rows,), optional
        Codes from 0 of the independent units. By default rows are independent, of equal variance.

    Attributes
    ----------
    df_label : int
        The rank of `tested` after adjustment; 0 if it is collinear with `nuisance`.
    df_residual : int
        The number of rows minus the rank of the whole design.
    """

    def __init__(
        self, tested: np.ndarray, nuisance: np.ndarray, clusters: np.ndarray | None = None
    ) -> None:
        self._clusters = clusters
        self._nuisance = compute_nuisance_basis(len(tested), nuisance)
        self._tested = self._adjust(tested)
        self._basis = compute_basis(self._adjust(normalise_columns(tested - tested.mean(axis=0))))
        self._full_basis = np.hstack([self._nuisance, self._basis])
        self.df_label = self._basis.shape[1]
        self.df_residual = len(tested) - self._full_basis.shape[1]

    @property
    def df_error(self) -> float:
        """The test's denominator degrees of freedom."""
        return self.df_residual if self._clusters is None else self._sandwich_moments[1]

    @property
    def estimable_fraction(self) -> float:
        """The share of the effect's variance that can be estimated; low if a group is one unit."""
        return 1.0 if self._clusters is None else self._sandwich_moments[0]

    def fit(self, values: np.ndarray) -> ModelFit:
        """Test every feature.

        With clusters and several tested columns, F is the effect's sum of squares over the trace
        of its sandwich covariance, and p has the Greenhouse-Geisser correction.

        Parameters
        ----------
        values : ndarray of shape (n_rows, n_features)

        Returns
        -------
        ModelFit
        """
        from scipy.special import fdtrc

        chunks = [self._fit_chunk(*chunk) for chunk in self._iter_adjusted(values)]
        projections, error_squares, variance, sphericity = map(np.hstack, zip(*chunks, strict=True))
        effect_squares = (projections**2).sum(axis=0)
        f = effect_squares / (self.df_label * variance)
        p = fdtrc(self.df_label * sphericity, self.df_error * sphericity, f)
        t = estimate = standard_error = None
        if self._tested.shape[1] == 1:
            scale = self._basis[:, 0] @ self._tested[:, 0]
            estimate, standard_error = projections[0] / scale, np.sqrt(variance) / abs(scale)
            t = estimate / standard_error
        return ModelFit(
            f=f,
            p=p,
            q=correct_fdr(p),
            effect=effect_squares / (effect_squares + error_squares),
            residual_sd=np.sqrt(error_squares / self.df_residual),
            df_label=self.df_label,
            df_error=self.df_error,
            t=t,
            estimate=estimate,
            standard_error=standard_error,
        )

    def iter_permuted(self, values: np.ndarray, permutations: np.ndarray) -> Iterator[np.ndarray]:
        """Yield r with the adjusted tested columns permuted (Smith in Winkler et al. 2014).

        Parameters
        ----------
        values : ndarray of shape (n_rows, n_features)
        permutations : int ndarray of shape (n_permutations, n_rows)

        Yields
        ------
        float32 ndarray of shape (n_batch, n_features)
            Up to a sign that is common to each row.
        """
        normalised = self._normalise_features(values)
        for batch in self._split_batches(permutations, values.shape[1]):
            bases = np.linalg.qr(self._adjust(self._basis[batch])).Q.astype(np.float32)
            yield _combine_projections(
                [bases[..., j].copy() @ normalised for j in range(self.df_label)]
            )

    def iter_sign_flipped(self, values: np.ndarray, signs: np.ndarray) -> Iterator[np.ndarray]:
        """Yield r under a wild bootstrap of each cluster's score in the null model.

        For a paired design this is the sign-flipping test of the paired t statistic.

        Parameters
        ----------
        values : ndarray of shape (n_rows, n_features)
        signs : ndarray of shape (n_draws, n_clusters)
            Of -1 and 1.

        Yields
        ------
        float32 ndarray of shape (n_batch, n_features)
        """
        n_tested, normalised = self.df_label, self._normalise_features(values)
        scores = self._sum_clusters(self._weight_clusters(self._nuisance), normalised)
        scores = scores.astype(np.float32, copy=False)  # tested x clusters x features
        # The variance of the flipped scores about their fit expands into three terms, of which
        # one is constant and the others are linear in the signs.
        leverage = self._sum_clusters(self._basis, self._basis).swapaxes(0, 1)
        inflation = np.linalg.pinv(np.eye(n_tested) - leverage, hermitian=True)
        quadratic = (leverage @ inflation @ leverage).sum(axis=0).astype(np.float32)
        inflated = np.einsum("gjk,kge->jge", inflation.astype(np.float32), scores)
        constant = np.einsum("jge,jge->e", scores, inflated)
        linear = np.einsum("gjk,kge->jge", 2 * leverage.astype(np.float32), inflated)
        del normalised, inflated
        # The nuisance is not refitted, so a flipped statistic has more degrees of freedom than the
        # observed one. Wallace's (1959) approximation converts it to the r of equal probability.
        flipped_df = LinearModel(self._basis, self._basis[:, :0], self._clusters).df_error
        df_ratio = max(1.0, (flipped_df - 0.5) / (self.df_error - 0.5))
        for batch in self._split_batches(signs.astype(np.float32), values.shape[1]):
            projections = batch @ scores
            slopes = np.einsum("jk,kbe->jbe", quadratic, projections) - batch @ linear
            variance = (constant + np.einsum("jbe,jbe->be", projections, slopes)).clip(1e-20)
            effect = _combine_projections(list(projections))
            log_unexplained = np.log1p(effect**2 / (flipped_df / n_tested * variance))
            yield np.copysign(np.sqrt(-np.expm1(-df_ratio * log_unexplained)), effect)

    def has_unequal_variance(self, values: np.ndarray) -> bool:
        """Return whether least squares understates the effect's variance, over all features.

        That happens when a small group is the noisier one. The sandwich variance of independent
        rows must exceed the pooled one by MAX_VARIANCE_RATIO, on average and beyond chance.

        Parameters
        ----------
        values : ndarray of shape (n_rows, n_features)
        """
        leverage = (self._full_basis**2).sum(axis=1)
        weights = (self._basis**2).mean(axis=1) / (1 - leverage).clip(RANK_TOLERANCE)
        chunks = []
        for adjusted, squares in self._iter_adjusted(values):
            errors = (adjusted - self._basis @ (self._basis.T @ adjusted)) ** 2
            totals = errors.sum(axis=0)
            has_error = totals > RANK_TOLERANCE * squares
            chunks.append((weights @ errors)[has_error] * self.df_residual / totals[has_error])
        ratios = np.concatenate(chunks)
        if len(ratios) < MIN_POOLED_FEATURES:
            return False
        return bool(ratios.mean() - 3 * ratios.std() / np.sqrt(len(ratios)) > MAX_VARIANCE_RATIO)

    def _adjust(self, columns: np.ndarray) -> np.ndarray:
        return columns - self._nuisance @ (self._nuisance.T @ columns)

    def _iter_adjusted(self, values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield chunks of adjusted features, with their sums of squares (inf if only rounding)."""
        step = max(1, CHUNK_SIZE // len(values))
        for start in range(0, values.shape[1], step):
            chunk = values[:, start : start + step]
            adjusted = self._adjust(np.subtract(chunk, chunk[0], dtype=float))
            squares = np.einsum("se,se->e", adjusted, adjusted)
            squares[squares <= (RANK_TOLERANCE * np.ptp(chunk, axis=0)) ** 2] = np.inf
            yield adjusted, squares

    def _normalise_features(self, values: np.ndarray) -> np.ndarray:
        """Return the adjusted features at unit length, in float32."""
        normalised, start = np.empty(values.shape, np.float32), 0
        for chunk, squares in self._iter_adjusted(values):
            normalised[:, start : start + len(squares)] = chunk / np.sqrt(squares)
            start += len(squares)
        return normalised

    def _fit_chunk(self, adjusted: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return projections, error sums of squares, the projections' variance and sphericity."""
        projections = self._basis.T @ adjusted
        floor = MIN_ERROR_FRACTION * squares
        error_squares = np.maximum(squares - (projections**2).sum(axis=0), floor)
        if self._clusters is None:
            variance = error_squares / self.df_residual
            return projections, error_squares, variance, np.ones(len(squares))
        scores = self._sum_clusters(self._weights, adjusted - self._basis @ projections)
        covariance = np.einsum("jge,kge->jke", scores, scores) / self.estimable_fraction
        variance = np.maximum(np.trace(covariance) / self.df_label, floor)
        spread = np.maximum((covariance**2).sum(axis=(0, 1)), np.finfo(float).tiny)
        sphericity = np.trace(covariance) ** 2 / (self.df_label * spread)
        return projections, error_squares, variance, sphericity.clip(1 / self.df_label, 1)

    @cached_property
    def _weights(self) -> np.ndarray:
        return self._weight_clusters(self._full_basis)

    def _weight_clusters(self, design_basis: np.ndarray) -> np.ndarray:
        """Return the tested basis times (I - H)^-1/2, with H a cluster's block of hat values."""
        assert self._clusters is not None
        weights = np.empty_like(self._basis)
        order = np.argsort(self._clusters, kind="stable")
        for rows in np.split(order, np.bincount(self._clusters).cumsum()[:-1]):
            block = design_basis[rows]
            eigenvalues, vectors = np.linalg.eigh(np.eye(len(rows)) - block @ block.T)
            scales = np.where(eigenvalues > RANK_TOLERANCE, eigenvalues, np.inf) ** -0.5
            weights[rows] = (vectors * scales) @ vectors.T @ self._basis[rows]
        return weights

    def _sum_clusters(self, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Return weighted sums per cluster, of shape (n_weights, n_clusters, n_features)."""
        from scipy.sparse import csr_array

        indices = self._clusters, np.arange(len(weights))
        return np.array(
            [csr_array((column.astype(values.dtype), indices)) @ values for column in weights.T]
        )

    @cached_property
    def _sandwich_moments(self) -> tuple[float, float]:
        """The sandwich variance's mean under independent errors, and its degrees of freedom."""
        # The scores' covariance is block-diagonal (`blocks`) minus `overlap` times its transpose.
        blocks = self._sum_clusters(self._weights, self._weights).swapaxes(0, 1)
        overlap = self._sum_clusters(self._weights, self._full_basis).swapaxes(0, 1)
        trace = (self._weights**2).sum() - (overlap**2).sum()
        gram = np.einsum("gjp,gjq->pq", overlap, overlap)
        squares = (blocks**2).sum() - 2 * (blocks * (overlap @ overlap.mT)).sum() + (gram**2).sum()
        return float(trace / self.df_label), float(trace**2 / max(squares, RANK_TOLERANCE))

    def _split_batches(self, draws: np.ndarray, n_features: int) -> Iterator[np.ndarray]:
        step = max(1, BATCH_SIZE // (self.df_label * max(n_features, 4 * len(self._basis))))
        return (draws[start : start + step] for start in range(0, len(draws), step))


def _combine_projections(projections: list[np.ndarray]) -> np.ndarray:
    """Return the one signed projection, or the length of several."""
    if len(projections) == 1:
        return projections[0]
    return np.sqrt(sum(projection**2 for projection in projections))


def compute_intervals(fit: ModelFit) -> np.ndarray:
    """Return the estimate of one tested column and its 95% limits, of shape (3, n_features)."""
    from scipy.special import stdtrit

    assert fit.estimate is not None and fit.standard_error is not None
    margin = stdtrit(fit.df_error, 0.975) * fit.standard_error
    return np.array([fit.estimate, fit.estimate - margin, fit.estimate + margin])


def compute_effect_sizes(fit: ModelFit, is_slope: bool) -> np.ndarray:
    """Compute a standardised effect with its large-sample 95% interval (Hedges and Olkin 1985).

    Parameters
    ----------
    fit : ModelFit
        Of one tested column.
    is_slope : bool
        True for the partial correlation; False for Cohen's d, the estimate over the residual SD.

    Returns
    -------
    ndarray of shape (3, n_features)
        The effect, and the lower and upper limits.
    """
    assert fit.t is not None and fit.estimate is not None
    if is_slope:
        size = np.copysign(np.sqrt(fit.effect / (1 - fit.effect)), fit.t)
    else:
        size = fit.estimate / fit.residual_sd
    with np.errstate(invalid="ignore", divide="ignore"):
        error = np.sqrt((size / fit.t) ** 2 + size**2 / (2 * fit.df_error))
    sizes = size + np.outer([0, -1.96, 1.96], error)
    return sizes / np.sqrt(1 + sizes**2) if is_slope else sizes
