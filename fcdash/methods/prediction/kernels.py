"""The linear kernel of some scans, held as a Gram matrix or as the features themselves.

Vectors over scans are rows: `values` have shape (n_vectors, n_scans).
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

MAX_FEATURES_PER_SCAN = 0.75  # beyond this, products with a Gram matrix are cheaper
MIN_SHARED_FRACTION = 0.7  # of a kernel's scans; smaller training sets are cheaper to solve apart
MAX_DIRECT_INVERSE_SIZE = 80

type Kernel = GramKernel | FeatureKernel


@dataclass(eq=False)
class GramKernel:
    gram: np.ndarray  # scans x scans
    _resolvents: dict[float, np.ndarray] = field(default_factory=dict, init=False)

    @property
    def n_scans(self) -> int:
        return len(self.gram)

    @property
    def diagonal(self) -> np.ndarray:
        return self.gram.diagonal()

    @cached_property
    def variance(self) -> float:
        """The features' total variance, or 1 if it is zero."""
        return float(self.diagonal.mean() - self.gram.mean()) or 1

    def multiply_by_gram(self, values: np.ndarray) -> np.ndarray:
        """Return ``values @ gram``."""
        return values.astype(self.gram.dtype, copy=False) @ self.gram

    def select_scans(self, rows: np.ndarray) -> Kernel:
        """Return the kernel of the scans at the ascending indices `rows`."""
        if len(rows) == self.n_scans:
            return self
        return GramKernel(self.gram.take(rows, axis=0).take(rows, axis=1))

    def apply_resolvent(self, values: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """Minimise ``x @ gram @ x + shift * |x - row|^2`` under ``sum(x) == 0``, for each row.

        `shifts` has shape (n_vectors, 1), and all its values must be equal.
        """
        if (shift := shifts.item(0)) not in self._resolvents:
            shifted = centre_gram(self.gram, self.n_scans) / shift
            shifted[np.diag_indices_from(shifted)] += 1
            self._resolvents[shift] = _invert_positive_definite(shifted) - 1 / len(shifted)
        return values @ self._resolvents[shift]

    def solve_penalised(self, values: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """Return ``values @ inv(centred_gram + diag(penalties))``, in double precision."""
        from scipy.linalg import cho_factor, cho_solve

        matrix = centre_gram(self.gram.astype(float), self.n_scans) + np.diag(penalties)
        return cho_solve(cho_factor(matrix, overwrite_a=True, check_finite=False), values.T).T


@dataclass(eq=False)
class FeatureKernel:
    """Has the methods of `GramKernel`, in time and memory linear in the number of scans."""

    transposed: np.ndarray  # features x scans

    @property
    def n_scans(self) -> int:
        return self.transposed.shape[1]

    @cached_property
    def diagonal(self) -> np.ndarray:
        return np.einsum("fs,fs->s", self.transposed, self.transposed)

    @cached_property
    def variance(self) -> float:
        return float(self.diagonal.mean() - np.square(self.transposed.mean(axis=1)).sum()) or 1

    @property
    def gram(self) -> np.ndarray:
        return self.transposed.T @ self.transposed

    @property
    def centred(self) -> np.ndarray:
        return self.transposed - self.transposed.mean(axis=1, keepdims=True)

    @cached_property
    def _spectrum(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The centred features above a row of ones, and the eigenpairs of their products."""
        extended = np.ones((len(self.transposed) + 1, self.n_scans), self.transposed.dtype)
        mean = self.transposed.mean(axis=1, keepdims=True)
        centred = np.subtract(self.transposed, mean, out=extended[:-1])
        eigenvalues, eigenvectors = np.linalg.eigh(centred @ centred.T)
        return extended, eigenvalues.clip(0), eigenvectors

    def multiply_by_gram(self, values: np.ndarray) -> np.ndarray:
        values = values.astype(self.transposed.dtype, copy=False)
        return values @ self.transposed.T @ self.transposed

    def select_scans(self, rows: np.ndarray) -> Kernel:
        kernel = self
        if len(rows) < self.n_scans:
            kernel = FeatureKernel(self.transposed.take(rows, axis=1))
        return GramKernel(kernel.gram) if prefers_gram(len(rows), len(self.transposed)) else kernel

    def apply_resolvent(self, values: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """As in `GramKernel`, by the Woodbury identity. Each row may have its own shift."""
        extended, eigenvalues, eigenvectors = self._spectrum
        weights = values @ extended.T
        weights[:, :-1] = weights[:, :-1] @ eigenvectors / (eigenvalues + shifts) @ eigenvectors.T
        weights[:, -1] /= self.n_scans  # the mean
        return values - weights @ extended

    def solve_penalised(self, values: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        scaled, values = self.centred / np.sqrt(penalties), values / np.sqrt(penalties)
        weights = np.linalg.solve(np.eye(len(scaled)) + scaled @ scaled.T, scaled @ values.T)
        return (values - weights.T @ scaled) / np.sqrt(penalties)


def prefers_gram(n_scans: int, n_features: int) -> bool:
    """Return whether a `GramKernel` is faster than a `FeatureKernel` of this size."""
    return n_features > MAX_FEATURES_PER_SCAN * n_scans


def centre_gram(gram: np.ndarray, n_train: int) -> np.ndarray:
    """Return the inner products of features that are centred on the training scans.

    Parameters
    ----------
    gram : ndarray of shape (n_scans, n_train)
        Products with the training scans, which are also the first rows.
    n_train : int

    Returns
    -------
    ndarray of shape (n_scans, n_train)
    """
    centred = gram - gram[:n_train].mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return centred


def _invert_positive_definite(matrix: np.ndarray) -> np.ndarray:
    """Invert by Schur complements: SciPy's inverse holds the GIL, and NumPy's is 4 times slower."""
    if len(matrix) <= MAX_DIRECT_INVERSE_SIZE:
        return np.linalg.inv(matrix)
    first, second = slice(len(matrix) // 2), slice(len(matrix) // 2, None)
    inverse = np.empty_like(matrix)
    leading = _invert_positive_definite(matrix[first, first])
    slopes = leading @ matrix[first, second]
    complement = matrix[second, second] - matrix[second, first] @ slopes
    inverse[second, second] = _invert_positive_definite(complement)
    inverse[first, second] = -(slopes @ inverse[second, second])
    inverse[second, first] = inverse[first, second].T
    inverse[first, first] = leading - inverse[first, second] @ slopes.T
    return inverse
