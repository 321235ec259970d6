"""Family-wise error control over edges: max-t, and the network-based statistic (NBS).

The NBS is that of Zalesky et al. (2010), and its threshold-free form that of Baggio et al. (2018).
Each draw of the statistics gives two graphs, of its positive and of its negative edges. All graphs
of a batch are the blocks of one sparse matrix, whose components are found in one call.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

type Endpoints = tuple[np.ndarray, np.ndarray]  # each edge's two region indices

TFNBS_STEP = 0.1
TFNBS_HEIGHTS = np.arange(20, 121) * TFNBS_STEP  # values of t
TFNBS_EXTENT_POWER, TFNBS_HEIGHT_POWER = 0.5, 2.5
NODES_PER_BATCH = 2**17
TIE_TOLERANCE = 1e-6  # relative; resampled statistics are float32


@dataclass(frozen=True)
class Exceedances:
    """The statistics of many draws, reduced to their maxima and the entries above a floor."""

    maxima: np.ndarray  # (n_draws,), of the absolute statistic
    graphs: np.ndarray  # per entry: 2 x its draw, plus 1 if negative; draws ascend
    edges: np.ndarray  # per entry
    magnitudes: np.ndarray  # per entry


def collect_exceedances(batches: Iterable[np.ndarray], floor: float) -> Exceedances:
    """Reduce batches of statistics to what every threshold from `floor` up requires.

    Parameters
    ----------
    batches : iterable of ndarray of shape (n_batch, n_edges)
    floor : float
        The smallest absolute value to keep; inf keeps only the maxima.

    Returns
    -------
    Exceedances
    """
    parts, n_draws = [], 0
    for batch in batches:
        magnitudes = np.abs(batch)
        entries = np.flatnonzero(magnitudes > floor)
        draws, edges = np.divmod(entries.astype(np.int32), batch.shape[1])
        values = batch.take(entries)
        graphs = 2 * (draws + n_draws) + (values < 0)
        parts.append((magnitudes.max(axis=1), graphs, edges, np.abs(values)))
        n_draws += len(batch)
    return Exceedances(*map(np.concatenate, zip(*parts, strict=True)))


def compute_fwer_p(observed: np.ndarray, null_maxima: np.ndarray) -> np.ndarray:
    """Return, for each `observed` value, the fraction of draws (itself included) that reach it."""
    n_below = np.sort(null_maxima).searchsorted(observed * (1 - TIE_TOLERANCE))
    return (1 + len(null_maxima) - n_below) / (1 + len(null_maxima))


def find_components(statistics: np.ndarray, endpoints: Endpoints, threshold: float) -> np.ndarray:
    """Find the connected components of the edges beyond `threshold`, each sign apart.

    Parameters
    ----------
    statistics : ndarray of shape (n_edges,)
    endpoints : two int ndarrays of shape (n_edges,)
    threshold : float

    Returns
    -------
    int ndarray of shape (n_edges,)
        Component numbers from 1, by descending number of edges; 0 for an edge in none.
    """
    observed = collect_exceedances([statistics[None]], threshold)
    _, first, second, _, n_nodes = next(_iter_graphs(observed, endpoints, threshold))
    labels = _label_nodes(first, second, n_nodes)[first]
    _, components, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    numbers = np.zeros(len(statistics), int)
    numbers[observed.edges] = 1 + np.argsort(-sizes, kind="stable").argsort()[components]
    return numbers


def compute_max_extents(null: Exceedances, endpoints: Endpoints, threshold: float) -> np.ndarray:
    """Count the edges of each draw's largest component, of either sign.

    Parameters
    ----------
    null : Exceedances
        Collected with a floor of at most `threshold`.
    endpoints, threshold
        As in `find_components`.

    Returns
    -------
    int ndarray of shape (n_draws,)
    """
    maxima = []
    for n_draws, first, second, _, n_nodes in _iter_graphs(null, endpoints, threshold):
        # At the usual thresholds most nodes have no edge, so only the others are labelled.
        has_edge = np.zeros(n_nodes, bool)
        has_edge[first] = has_edge[second] = True
        nodes, indices = np.flatnonzero(has_edge), np.empty(n_nodes, np.int32)
        indices[nodes] = np.arange(len(nodes))
        sources = indices[first]
        labels = _label_nodes(sources, indices[second], len(nodes))[sources]
        maxima.append(np.zeros(n_draws, int))
        np.maximum.at(maxima[-1], first // (n_nodes // n_draws), np.bincount(labels)[labels])
    return np.concatenate(maxima)


def compute_tfnbs_scores(
    statistics: np.ndarray, endpoints: Endpoints, thresholds: np.ndarray
) -> np.ndarray:
    """Score each edge by the sum of extent^E x height^H x step over the heights that it exceeds.

    Parameters
    ----------
    statistics, endpoints
        As in `find_components`.
    thresholds : ndarray
        TFNBS_HEIGHTS on the scale of `statistics`.

    Returns
    -------
    ndarray of shape (n_edges,)
    """
    scores = np.zeros(len(statistics))
    for height, threshold in zip(TFNBS_HEIGHTS, thresholds, strict=True):
        if not (components := find_components(statistics, endpoints, threshold)).any():
            break
        extents = np.where(components > 0, np.bincount(components)[components], 0)
        scores += extents**TFNBS_EXTENT_POWER * height**TFNBS_HEIGHT_POWER * TFNBS_STEP
    return scores


def iter_max_tfnbs_scores(
    null: Exceedances, endpoints: Endpoints, thresholds: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield each draw's largest `compute_tfnbs_scores`, in batches.

    As the threshold falls, components only merge, so each level adds its new edges to the graph
    of the previous level's components. A region's score is that of its strongest edge.

    Parameters
    ----------
    null : Exceedances
        Collected with a floor of at most ``thresholds[0]``.
    endpoints, thresholds
        As in `compute_tfnbs_scores`.

    Yields
    ------
    ndarray of shape (n_batch,)
    """
    weights = TFNBS_HEIGHTS**TFNBS_HEIGHT_POWER * TFNBS_STEP
    for n_draws, first, second, magnitudes, n_nodes in _iter_graphs(null, endpoints, thresholds[0]):
        levels = (thresholds.searchsorted(magnitudes) - 1).astype(np.int8)
        by_level = np.split(np.argsort(levels, kind="stable"), np.bincount(levels).cumsum()[:-1])
        labels, extents, scores = np.arange(n_nodes), np.zeros(n_nodes), np.zeros(n_nodes)
        for level in reversed(range(len(by_level))):
            sources, targets = labels[first[by_level[level]]], labels[second[by_level[level]]]
            extents += np.bincount(sources, minlength=len(extents))
            merged = _label_nodes(sources, targets, len(extents))
            labels, extents = merged[labels], np.bincount(merged, extents)
            scores += (weights[level] * extents**TFNBS_EXTENT_POWER)[labels]
        yield scores.reshape(n_draws, -1).max(axis=1)


def _iter_graphs(
    exceedances: Exceedances, endpoints: Endpoints, threshold: float
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray, int]]:
    """Yield batches: the number of draws, edges' nodes and magnitudes, and the number of nodes."""
    n_regions = 1 + int(max(map(np.max, endpoints)))
    entries = np.flatnonzero(exceedances.magnitudes > threshold)
    graphs, total = exceedances.graphs[entries], len(exceedances.maxima)
    draws, step = graphs // 2, max(1, NODES_PER_BATCH // (2 * n_regions))
    for start in range(0, total, step):
        n_draws = min(step, total - start)
        batch = slice(*draws.searchsorted(np.array([start, start + step], draws.dtype)))
        offsets = (graphs[batch] - 2 * start) * n_regions
        first, second = (offsets + end[exceedances.edges[entries[batch]]] for end in endpoints)
        yield (
            n_draws,
            first,
            second,
            exceedances.magnitudes[entries[batch]],
            2 * n_draws * n_regions,
        )


def _label_nodes(first: np.ndarray, second: np.ndarray, n_nodes: int) -> np.ndarray:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    graph = csr_array((np.ones(len(first)), (first, second)), shape=(n_nodes, n_nodes))
    return connected_components(graph, directed=False)[1]
