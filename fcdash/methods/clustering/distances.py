"""Distances between rows, group means and principal components."""

import numpy as np

MAX_CDIST_COLUMNS = 16  # up to this width, direct differences are faster than a matrix product
BLOCK_CELLS = 2**17  # a block of this many values fits in the CPU cache
GRAM_BLOCK_COLUMNS = 2048
MAX_DENSE_GROUPS = 200  # up to this many, a matrix product sums groups fastest
CANCELLATION_RATIO = 1e-6  # a squared distance below this fraction of the norms has lost precision


def split_row_blocks(row_count: int, row_length: int) -> list[slice]:
    """Return slices that divide `row_count` rows into blocks of about `BLOCK_CELLS` values."""
    step = max(1, BLOCK_CELLS // max(1, row_length))
    return [slice(start, start + step) for start in range(0, row_count, step)]


def compute_distances(values: np.ndarray) -> np.ndarray:
    """Compute the Euclidean distances between rows.

    Parameters
    ----------
    values : ndarray of shape (rows, features)

    Returns
    -------
    ndarray of shape (rows, rows)
        Exactly symmetric, and exactly 0 between equal rows.
    """
    from scipy.spatial.distance import cdist

    values = np.asarray(values, dtype=float)
    if values.shape[1] <= MAX_CDIST_COLUMNS:
        return cdist(values, values)
    squares = _compute_centred_gram(values)
    norms = squares.diagonal().copy()
    np.fill_diagonal(squares, -np.inf)  # excludes the diagonal from `is_imprecise`
    for rows in split_row_blocks(len(values), len(values)):
        block, norm_sums = squares[rows], norms[rows, None] + norms
        block *= -2
        block += norm_sums
        is_imprecise = block < CANCELLATION_RATIO * norm_sums
        for row in np.flatnonzero(is_imprecise.any(axis=1)):
            columns = is_imprecise[row]
            block[row, columns] = cdist(values[rows][[row]], values[columns], "sqeuclidean")
    np.fill_diagonal(squares, 0)
    return np.sqrt(squares, out=squares)


def compute_group_means(values: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute the mean row of each group.

    Parameters
    ----------
    values : ndarray of shape (rows, features)
    codes : ndarray of shape (rows,)
        Each row's group from 0, or -1 for none.

    Returns
    -------
    means : ndarray of shape (groups, features)
    sizes : ndarray of shape (groups,)
    """
    sizes = np.bincount(codes + 1)[1:]
    if len(sizes) <= MAX_DENSE_GROUPS:
        return (codes == np.arange(len(sizes))[:, None]) @ values / sizes[:, None], sizes
    from scipy.sparse import csr_array

    rows = np.flatnonzero(codes >= 0)
    weights = csr_array((1 / sizes[codes[rows]], (codes[rows], rows)), (len(sizes), len(codes)))
    return weights @ values, sizes


def assign_to_centroids(points: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Return the index of the nearest of `centroids` (clusters x features) for each row."""
    return (points @ centroids.T - (centroids**2).sum(axis=1) / 2).argmax(axis=-1)


def compute_principal_components(values: np.ndarray, component_count: int) -> np.ndarray:
    """Compute the scores on the leading principal components.

    Parameters
    ----------
    values : ndarray of shape (rows, features)
    component_count : int

    Returns
    -------
    ndarray of shape (rows, min(component_count, rows, features))
        Each component's largest score is positive. Equal rows get equal scores, and components
        beyond the rank of `values` are zero.
    """
    from scipy.linalg import eigh

    if is_wide := values.shape[1] > len(values):
        gram = _compute_centred_gram(values)
    else:
        gram = (centred := values - np.mean(values, axis=0, dtype=float)).T @ centred
    leading = max(0, len(gram) - component_count), len(gram) - 1
    eigenvalues, vectors = eigh(gram, subset_by_index=leading)
    eigenvalues, vectors = eigenvalues[::-1], vectors[:, ::-1]
    vectors = vectors * (eigenvalues > eigenvalues[0] * max(values.shape) * np.finfo(float).eps)
    scores = vectors * np.sqrt(np.abs(eigenvalues)) if is_wide else centred @ vectors
    largest = scores[np.abs(scores).argmax(axis=0), np.arange(scores.shape[1])]
    return (scores * np.where(largest < 0, -1, 1))[_find_first_equal_rows(values)]


def _compute_centred_gram(values: np.ndarray) -> np.ndarray:
    """Return the rows' inner products about their mean; blocks avoid a copy of `values`."""
    means, gram = np.mean(values, axis=0, dtype=float), np.empty(0)
    for start in range(0, len(means), GRAM_BLOCK_COLUMNS):
        columns = slice(start, start + GRAM_BLOCK_COLUMNS)
        products = (centred := values[:, columns] - means[columns]) @ centred.T
        gram = np.add(gram, products, out=gram) if start else products
    return gram


def _find_first_equal_rows(values: np.ndarray) -> np.ndarray:
    """Return, for each row, the index of the first row that equals it."""
    _, codes, counts = np.unique(values.sum(axis=1), return_inverse=True, return_counts=True)
    indices, first_indices = np.arange(len(values)), dict[bytes, int]()
    for index in np.flatnonzero(counts[codes] > 1).tolist():
        indices[index] = first_indices.setdefault(values[index].tobytes(), index)
    return indices
