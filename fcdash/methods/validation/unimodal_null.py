"""The unimodal null: data with the observed covariance and skewness, and no clusters."""

from dataclasses import dataclass

import numpy as np

from fcdash.methods.clustering.distances import compute_group_means, compute_principal_components

MAX_ROTATED_COMPONENTS = 10
ROTATION_ITERATIONS, ROTATION_TOLERANCE = 50, 1e-9
PRIOR_DEGREES = 2  # degrees of freedom of the pooled variance in each stratum's estimate
MIN_SKEW = 1e-3  # a gamma distribution with this skewness is practically normal


@dataclass(frozen=True)
class UnimodalNull:
    """A linear mixture of independent Pearson III (shifted gamma) sources.

    Principal components of similar variance mix the skewed directions of the data and so hide their
    skewness, and Ward's method then takes each long tail for a cluster. The sources are therefore
    the leading components rotated to maximum skewness, which leaves the covariance unchanged.
    """

    row_count: int
    skews: np.ndarray  # per source
    rotation: np.ndarray  # leading components x leading sources
    component_sds: np.ndarray
    row_scales: np.ndarray | None = None  # rows x components: the relative SD in each row's stratum

    @property
    def shape(self) -> tuple[int, int]:
        return self.row_count, len(self.skews)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """Return one data set, rows x components."""
        shapes = 4 / np.maximum(np.abs(self.skews), MIN_SKEW) ** 2
        sources = rng.standard_gamma(shapes, (self.row_count, len(shapes)))
        sources -= sources.mean(axis=0)
        sources /= np.copysign(sources.std(axis=0), self.skews)
        leading = sources[:, : len(self.rotation)]
        leading[:] = leading @ self.rotation.T
        if self.row_scales is not None:  # repeated if `row_count` has been enlarged
            sources *= np.resize(self.row_scales, sources.shape)
        return sources * self.component_sds


def fit_unimodal_null(points: np.ndarray, strata: np.ndarray | None = None) -> UnimodalNull:
    """Fit the null model.

    Parameters
    ----------
    points : ndarray of shape (rows, features)
    strata : ndarray of shape (rows,), optional
        Codes of groups that may differ in spread, such as sites. The null keeps that difference,
        as a noisier group around a quieter one would otherwise pass for clusters.

    Returns
    -------
    UnimodalNull
        It draws in the coordinates of the principal components of `points`.
    """
    row_count = len(points)
    scores = compute_principal_components(points, row_count)
    scores = scores[:, scores.any(axis=0)]
    component_sds = scores.std(axis=0)
    sources = scores / component_sds
    row_scales = None if strata is None else _fit_row_scales(sources, strata)
    leading = sources[:, : min(MAX_ROTATED_COMPONENTS, row_count // 4)]
    rotation = _maximise_skewness(leading)
    leading[:] = leading @ rotation
    skews = _compute_skewness(sources)
    skews *= 1 + (6.5 + 1.5 * skews**2) / row_count  # sample skewness is biased towards 0
    return UnimodalNull(row_count, skews, rotation, component_sds, row_scales)


def _fit_row_scales(sources: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Return each row's within-stratum SDs, shrunk towards the pooled SDs and relative to them."""
    codes = np.unique(strata, return_inverse=True)[1]
    means, sizes = compute_group_means(sources, codes)
    squares = (sources - means[codes]) ** 2
    pooled = squares.sum(axis=0) / max(len(codes) - len(sizes), 1) + np.finfo(float).eps
    sums = compute_group_means(squares, codes)[0] * sizes[:, None] + PRIOR_DEGREES * pooled
    variances = (sums / (sizes[:, None] - 1 + PRIOR_DEGREES))[codes]
    return np.sqrt(variances / variances.mean(axis=0))


def _maximise_skewness(whitened: np.ndarray) -> np.ndarray:
    """Return the rotation with the largest sum of squared skews, by fixed-point iteration."""
    rotation = np.eye(whitened.shape[1])
    for _ in range(ROTATION_ITERATIONS):
        sources = whitened @ rotation
        left, _, right = np.linalg.svd(whitened.T @ (sources**2 * _compute_skewness(sources)))
        previous, rotation = rotation, left @ right
        if np.abs(rotation - previous).max() < ROTATION_TOLERANCE:
            break
    return rotation


def _compute_skewness(standardised: np.ndarray) -> np.ndarray:
    return (standardised * standardised * standardised).mean(axis=0)
