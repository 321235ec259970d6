"""Graph measures of connectivity matrices (Rubinov and Sporns 2010; Chan et al. 2014).

Strength and segregation use every positive weight. The other measures use binary graphs of the
strongest edges, and are averaged over DENSITIES.
"""

import math
from itertools import pairwise, permutations

import numpy as np

from fcdash.methods.connectivity.static import count_regions, get_edge_regions

DENSITIES = (0.05, 0.10, 0.15, 0.20, 0.25, 0.30)
NODE_MEASURES = ("Strength", "Clustering coefficient", "Participation coefficient")
GLOBAL_MEASURES = ("Global efficiency", "Modularity", "System segregation")
STRENGTH, CLUSTERING, PARTICIPATION = NODE_MEASURES
EFFICIENCY, MODULARITY, SEGREGATION = GLOBAL_MEASURES


def compute_graph_measures(
    edges: np.ndarray, networks: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Compute each scan's graph measures.

    Parameters
    ----------
    edges : ndarray of shape (n_scans, n_edges)
        Edge weights; Fisher z for correlations.
    networks : int ndarray of shape (n_regions,), optional
        Each region's network. Regions coded -1 form one network. Participation, modularity and
        segregation require at least two networks.

    Returns
    -------
    dict of ndarray
        NODE_MEASURES of shape (n_scans, n_regions), and GLOBAL_MEASURES of shape (n_scans,).
    """
    n_regions = count_regions(edges.shape[1])
    first, second = get_edge_regions(n_regions)
    codes = np.zeros(n_regions, int) if networks is None else np.unique_inverse(networks)[1]
    is_within = codes[first] == codes[second]
    scans = [_compute_scan_measures(weights, codes, is_within) for weights in edges]
    names = [name for name in NODE_MEASURES + GLOBAL_MEASURES if name in scans[0]]
    return {name: np.array([scan[name] for scan in scans]) for name in names}


def _compute_scan_measures(
    weights: np.ndarray, networks: np.ndarray, is_within: np.ndarray
) -> dict:
    n_regions, positive = len(networks), np.maximum(weights, 0)
    first, second = get_edge_regions(n_regions)
    strength = np.bincount(first, positive, n_regions) + np.bincount(second, positive, n_regions)
    edge_counts = np.maximum(1, np.round(np.multiply(DENSITIES, len(weights)))).astype(int)
    strongest = _find_strongest(weights, edge_counts[-1])
    first, second = first[strongest], second[strongest]

    # Each graph adds the next strongest edges to the one before it.
    adjacency = np.eye(n_regions, 64 * math.ceil(n_regions / 64), dtype=bool)
    links = np.zeros((len(DENSITIES), n_regions, networks.max() + 1))  # to each network
    closed_triplets, efficiencies = np.empty(links.shape[:2]), []
    for index, (start, stop) in enumerate(pairwise([0, *edge_counts])):
        for sources, targets in permutations([first[start:stop], second[start:stop]]):
            adjacency[sources, targets] = True
            np.add.at(links[index].ravel(), sources * links.shape[2] + networks[targets], 1.0)
        masks = np.packbits(adjacency, axis=1, bitorder="little").view(np.uint64)
        closed_triplets[index] = _count_closed_triplets(masks, first[:stop], second[:stop])
        efficiencies.append(_compute_efficiency(masks))
    links = links.cumsum(axis=0)
    degrees = np.einsum("drn->dr", links)
    measures = {
        STRENGTH: strength,
        CLUSTERING: np.mean(closed_triplets / (degrees * (degrees - 1)).clip(1), axis=0),
        EFFICIENCY: np.mean(efficiencies),
    }
    if not networks.any():
        return measures
    concentration = np.einsum("drn,drn->dr", links, links) / degrees.clip(1) ** 2
    measures[PARTICIPATION] = np.where(degrees > 0, 1 - concentration, 0).mean(axis=0)
    within_fractions = is_within[strongest].cumsum()[edge_counts - 1] / edge_counts
    degree_fractions = links.sum(axis=1) / (2 * edge_counts[:, None])
    measures[MODULARITY] = np.mean(within_fractions - (degree_fractions**2).sum(axis=1))
    within = positive[is_within].sum() / max(1, is_within.sum())
    measures[SEGREGATION] = 1 - positive[~is_within].mean() / within if within > 0 else 0.0
    return measures


def _find_strongest(weights: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of the `count` largest weights, in descending order of weight."""
    indices = np.flatnonzero(weights >= np.partition(weights, -count)[-count])
    return indices[np.argsort(-weights[indices])[:count]]


def _count_closed_triplets(masks: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return twice each region's triangles; its mask has a bit for itself and each neighbour."""
    shared = np.bitwise_count(masks.take(first, axis=0) & masks.take(second, axis=0))
    counts = sum(shared.T, np.full(len(shared), -2.0))  # less the two ends of the edge
    return np.bincount(first, counts, len(masks)) + np.bincount(second, counts, len(masks))


def _compute_efficiency(masks: np.ndarray) -> float:
    """Return the mean inverse distance, by a breadth-first search from every region at once.

    A table holds the neighbours of every subset of each eight regions (the method of Four
    Russians), so a step takes one look-up for each byte of a set of regions.
    """
    n_regions, n_words = masks.shape
    n_bytes = math.ceil(n_regions / 8)
    padded = np.zeros((8 * n_bytes, n_words), np.uint64)
    padded[:n_regions] = masks
    table = np.empty((256, n_bytes * n_words), np.uint64)
    table[0] = 0
    for bit in range(8):
        np.bitwise_or(table[: 1 << bit], padded[bit::8].ravel(), out=table[1 << bit : 2 << bit])

    table, byte_indices = table.reshape(-1, n_words), np.arange(n_bytes)[:, None]
    reached, total, pair_count = masks, 0.0, n_regions
    for distance in range(1, n_regions):
        previous_count, pair_count = pair_count, int(np.bitwise_count(reached).sum())
        total += (pair_count - previous_count) / distance
        if pair_count in (previous_count, n_regions**2):
            break
        rows = np.multiply(reached.view(np.uint8).T[:n_bytes], n_bytes, dtype=np.intp, order="C")
        rows += byte_indices
        reached = np.bitwise_or.reduce(table.take(rows, axis=0))
    return total / (n_regions * (n_regions - 1))
