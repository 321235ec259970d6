"""Features laid out so that folds, hyperparameters and permutations share their products."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fcdash.methods.prediction.kernels import FeatureKernel, GramKernel, Kernel, prefers_gram

SELECTION_ALPHA = 0.05
MIN_SINGLE_PRECISION_SIZE = 250_000  # values; smaller matrices are fast enough in float64
BLOCK_SIZE = 2**19  # values, which stay in the processor's cache
# The share of a sum of squares below which a remainder may be rounding error, by item size.
ROUNDING_SHARES = {4: 1e-5, 8: 1e-12}


def select_dtype(features: np.ndarray) -> str:
    """Return float32 for a large matrix whose products fit its range, and otherwise float64."""
    if features.size < MIN_SINGLE_PRECISION_SIZE:
        return "float64"
    spread = np.nanmax(abs(features[:10] - features[0]), initial=0)
    return "float32" if 1e-5 < spread < 1e5 else "float64"


def is_tall(n_scans: int, n_features: int) -> bool:
    """Return whether scan-by-scan matrices cost more than refitting each fold on the features."""
    return n_scans > max(1000, 2 * n_features)


@dataclass(init=False, eq=False)
class FeatureSpace:
    """A feature matrix with its kernel. It holds no labels and no fitted value.

    Parameters
    ----------
    features : ndarray of shape (n_scans, n_features)
    dtype : {"float64", "float32"}
        The precision of all products.

    Attributes
    ----------
    origin : ndarray of shape (n_features,)
        The median of the first scans. Every model here is shift invariant, and sums of squares
        lose precision far from zero.
    transposed : ndarray of shape (n_features, n_scans)
        The features minus `origin`.
    """

    origin: np.ndarray
    transposed: np.ndarray

    def __init__(self, features: np.ndarray, dtype: str = "float64") -> None:
        self.origin = np.median(features[:5], axis=0).astype(np.result_type(features, dtype))
        self.transposed = np.empty(features.shape[::-1], dtype)
        for start in range(0, len(features), 64):  # a blocked transposition is 3 times as fast
            self.transposed[:, start : start + 64] = (features[start : start + 64] - self.origin).T

    @property
    def n_features(self) -> int:
        return len(self.transposed)

    @property
    def n_scans(self) -> int:
        return self.transposed.shape[1]

    @cached_property
    def gram(self) -> np.ndarray:
        """The inner products of the scans, of shape (n_scans, n_scans)."""
        return self.transposed.T @ self.transposed

    @cached_property
    def kernel(self) -> Kernel:
        if prefers_gram(self.n_scans, self.n_features):
            return GramKernel(self.gram)
        return FeatureKernel(self.select_features(slice(None)).T)

    def select_features(self, mask: np.ndarray | slice) -> np.ndarray:
        """Return the features in `mask`, of shape (n_scans, n_selected)."""
        return self.transposed[mask].T

    def select_kernel(self, mask: np.ndarray) -> Kernel:
        """Return the kernel of the features in `mask`."""
        return self.kernel if mask.all() else FeatureKernel(self.select_features(mask).T)

    def compute_sums(self, weights: np.ndarray) -> np.ndarray:
        """Return ``weights @ features`` for `weights` of shape (n_sums, n_scans)."""
        return weights.astype(self.transposed.dtype) @ self.transposed.T

    def compute_square_sums(self, weights: np.ndarray) -> np.ndarray:
        """Return ``weights @ features**2`` for `weights` of shape (n_sums, n_scans)."""
        weights = weights.astype(self.transposed.dtype)
        blocks = np.array_split(self.transposed, 1 + self.transposed.size // BLOCK_SIZE)
        return np.hstack([weights @ np.square(block).T for block in blocks])

    def compute_anovas(self, subsets: Sequence[tuple[np.ndarray, np.ndarray]]) -> list[Anova]:
        """Test every feature by one-way ANOVA within each subset of scans.

        Parameters
        ----------
        subsets : sequence of (rows, labels)

        Returns
        -------
        list of Anova
        """
        indicators = []
        for rows, labels in subsets:
            classes, codes = np.unique(labels, return_inverse=True)
            indicator = np.zeros((len(classes), self.n_scans))
            indicator[codes, rows] = 1
            indicators.append(indicator)
        boundaries = np.cumsum([len(indicator) for indicator in indicators])[:-1]
        sums = np.split(self.compute_sums(np.vstack(indicators)), boundaries)
        squares = self.compute_square_sums(np.array([rows.sum(axis=0) for rows in indicators]))
        return [
            *map(
                Anova,
                (indicator.sum(axis=1) for indicator in indicators),
                sums,
                squares,
                strict=True,
            )
        ]


class ResidualSpace(FeatureSpace):
    """A space less a low-rank fit across scans, such as that of covariates, without a copy of it.

    Parameters
    ----------
    space : FeatureSpace
    removal : ndarray of shape (n_scans, n_scans)
        The residual features are ``features - removal @ features``.
    max_rank : int
        An upper bound on the rank of `removal`.
    """

    def __init__(self, space: FeatureSpace, removal: np.ndarray, max_rank: int) -> None:
        from scipy.linalg import orth

        sketch = removal @ np.random.default_rng(0).standard_normal((len(removal), max_rank + 5))
        basis, dtype = orth(sketch, rcond=1e-10), space.transposed.dtype
        self._space, self._basis = space, basis.astype(dtype)
        self._loadings = (basis.T @ removal).astype(dtype)
        self._slopes = space.compute_sums(self._loadings)
        self.origin, self.transposed = space.origin, space.transposed

    @cached_property
    def gram(self) -> np.ndarray:
        gram = self._space.gram - self._basis @ (self._loadings @ self._space.gram)
        gram -= (gram @ self._loadings.T) @ self._basis.T
        return gram

    def select_features(self, mask: np.ndarray | slice) -> np.ndarray:
        return (self.transposed[mask] - self._slopes[:, mask].T @ self._basis.T).T

    def compute_sums(self, weights: np.ndarray) -> np.ndarray:
        weights = weights.astype(self.transposed.dtype)
        return self._space.compute_sums(weights) - (weights @ self._basis) @ self._slopes

    def compute_square_sums(self, weights: np.ndarray) -> np.ndarray:
        weighted = weights.astype(self.transposed.dtype)[:, None] * self._basis.T
        products = self._space.compute_sums(weighted.reshape(-1, self.n_scans))
        products = (
            2 * products.reshape(*weighted.shape[:2], -1) - weighted @ self._basis @ self._slopes
        )
        squares = self._space.compute_square_sums(weights)
        residual = squares - np.einsum("wrf,rf->wf", products, self._slopes)
        return np.maximum(residual, ROUNDING_SHARES[squares.itemsize] * squares)


class Anova:
    """The one-way F test of every feature.

    Parameters
    ----------
    sizes : ndarray of shape (n_classes,)
    sums : ndarray of shape (n_classes, n_features)
    squares : ndarray of shape (n_features,)
        The sum of squares over all classes.
    """

    def __init__(self, sizes: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> None:
        self.dof = max(len(sizes) - 1, 1), max(sizes.sum() - len(sizes), 1)
        sizes = sizes.astype(sums.dtype)
        explained, correction = (1 / sizes) @ sums**2, sums.sum(axis=0) ** 2 / sizes.sum()
        rounding = ROUNDING_SHARES[squares.itemsize] * squares + np.finfo(squares.dtype).tiny
        between = np.where(squares - correction > rounding, explained - correction, 0)
        within = np.maximum(squares - explained, rounding)
        self.f = between / within * float(self.dof[1] / self.dof[0])

    def select_strongest(self, count: int) -> np.ndarray:
        """Return a mask of the `count` features with the highest F."""
        count = min(count, len(self.f))
        mask = np.zeros(len(self.f), dtype=bool)
        mask[np.argpartition(self.f, -count)[-count:]] = True
        return mask

    def select_significant(self) -> np.ndarray:
        """Return a mask of the features with p <= `SELECTION_ALPHA`, else of the strongest one."""
        from scipy.special import fdtri

        mask = self.f >= fdtri(*self.dof, 1 - SELECTION_ALPHA)
        return mask if mask.any() else self.select_strongest(1)
