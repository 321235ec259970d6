"""Design-matrix algebra, and the ranking of features by their association with a label."""

import numpy as np

from fcdash.errors import InputError, Keyword

RANK_TOLERANCE = 1e-7  # a smaller singular value of unit-length columns is rounding error
BATCH_SIZE = 32  # label vectors per matrix product


class TooFewScansError(InputError):
    """The label and covariates leave no error degrees of freedom."""


class EdgeModel:
    """Features residualised on the covariates once, to be ranked against many label vectors.

    Parameters
    ----------
    features : ndarray of shape (n_scans, n_features)
    covariates : ndarray of shape (n_scans, n_columns), optional
        Categories are one-hot columns. An intercept is added, and redundant columns are ignored.
    """

    def __init__(self, features: np.ndarray, covariates: np.ndarray | None = None) -> None:
        self._nuisance_basis = compute_nuisance_basis(len(features), covariates)
        self._residuals = self._residualise(np.subtract(features, features[0], dtype=float))
        self._squares = np.einsum("se,se->e", self._residuals, self._residuals)
        # A feature that the covariates explain exactly has only rounding error left to test.
        is_explained = self._squares <= (RANK_TOLERANCE * np.ptp(features, axis=0)) ** 2
        self._squares[is_explained] = np.inf

    def compute_effects(self, labels: np.ndarray) -> np.ndarray:
        """Return each feature's partial eta squared for the group codes `labels` (n_scans,)."""
        basis = self._compute_label_basis(labels)
        if not basis.shape[1]:
            raise InputError(
                t"The groups are collinear with the covariates, as when each site scanned one "
                t"group. Choose another {Keyword('label')}."
            )
        if basis.shape[1] + self._nuisance_basis.shape[1] >= len(labels):
            raise TooFewScansError(
                f"{len(labels)} scans are too few for this many groups and covariates."
            )
        return self._compute_eta_squared(basis.T @ self._residuals)

    def select_best_edges(self, label_rows: np.ndarray, n_edges: int) -> np.ndarray:
        """Select the features with the lowest p for each of many label vectors.

        Parameters
        ----------
        label_rows : ndarray of shape (n_rows, n_scans)
        n_edges : int

        Returns
        -------
        ndarray of shape (n_rows, min(n_edges, n_features))
            Feature indices, ascending in each row.
        """
        n_edges = min(n_edges, len(self._squares))
        selections = []
        for start in range(0, len(label_rows), BATCH_SIZE):
            bases = list(map(self._compute_label_basis, label_rows[start : start + BATCH_SIZE]))
            bounds = np.cumsum([basis.shape[1] for basis in bases])[:-1]
            for projections in np.split(np.hstack(bases).T @ self._residuals, bounds):
                effect = self._compute_eta_squared(projections)
                selections.append(np.argpartition(effect, -n_edges)[-n_edges:])
        return np.sort(selections, axis=1)

    def _residualise(self, columns: np.ndarray) -> np.ndarray:
        return columns - self._nuisance_basis @ (self._nuisance_basis.T @ columns)

    def _compute_label_basis(self, labels: np.ndarray) -> np.ndarray:
        return compute_basis(self._residualise(normalise_columns(encode_one_hot(labels))))

    def _compute_eta_squared(self, projections: np.ndarray) -> np.ndarray:
        return np.einsum("ge,ge->e", projections, projections) / self._squares


def encode_one_hot(labels: np.ndarray) -> np.ndarray:
    """Convert `labels` of shape (n_scans,) to indicator columns of shape (n_scans, n_levels)."""
    levels, codes = np.unique(labels, return_inverse=True)
    return (codes[:, None] == np.arange(len(levels))).astype(float)


def compute_nuisance_basis(n_scans: int, covariates: np.ndarray | None) -> np.ndarray:
    """Return an orthonormal basis, of shape (n_scans, rank), of the intercept and `covariates`."""
    columns = np.empty((n_scans, 0)) if covariates is None else np.asarray(covariates, float)
    centred = columns - columns.mean(axis=0)
    return compute_basis(normalise_columns(np.column_stack([np.ones(n_scans), centred])))


def normalise_columns(columns: np.ndarray) -> np.ndarray:
    """Scale each column to unit length, and drop columns of zeros."""
    lengths = np.linalg.norm(columns, axis=0)
    return columns[:, lengths > 0] / lengths[lengths > 0]


def compute_basis(columns: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis of `columns`, whose lengths must be at most about 1."""
    vectors, singular_values, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, singular_values > RANK_TOLERANCE]
