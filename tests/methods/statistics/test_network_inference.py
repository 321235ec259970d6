import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fcdash.methods.statistics import network_inference as nbs

ENDPOINTS = np.triu_indices(14, 1)
STATISTICS = 1.6 * np.random.default_rng(0).standard_normal((12, 91))
STATISTICS[3] = 0


def compute_networkx_extents(statistics, threshold):
    """Return the number of edges in each edge's component."""
    extents = np.zeros(len(statistics), int)
    for sign in -1, 1:
        graph = nx.Graph()
        for edge in np.flatnonzero(sign * statistics > threshold):
            graph.add_edge(ENDPOINTS[0][edge], ENDPOINTS[1][edge], index=edge)
        for nodes in nx.connected_components(graph):
            edges = [index for *_, index in graph.subgraph(nodes).edges(data="index")]
            extents[edges] = len(edges)
    return extents


@pytest.fixture
def null(monkeypatch):
    monkeypatch.setattr(nbs, "NODES_PER_BATCH", 5 * 28)  # five draws per batch
    return nbs.collect_exceedances(np.split(STATISTICS, [7]), floor=2)


@pytest.mark.parametrize("threshold", [2, 3.1, 9])
def test_components_and_their_maxima_equal_networkx(null, threshold):
    expected = np.array([compute_networkx_extents(row, threshold) for row in STATISTICS])
    assert_array_equal(nbs.compute_max_extents(null, ENDPOINTS, threshold), expected.max(axis=1))
    components = nbs.find_components(STATISTICS[0], ENDPOINTS, threshold)
    sizes = np.bincount(components)
    assert_array_equal(np.where(components, sizes[components], 0), expected[0])
    assert (np.diff(sizes[1:]) <= 0).all()
    assert_array_equal(null.maxima, np.abs(STATISTICS).max(axis=1))


def test_threshold_free_scores_equal_their_definition(null):
    heights = np.arange(20, 80) / 10
    expected = [
        sum(np.sqrt(compute_networkx_extents(row, h)) * h**2.5 * 0.1 for h in heights)
        for row in STATISTICS
    ]
    scores = nbs.compute_tfnbs_scores(STATISTICS[0], ENDPOINTS, nbs.TFNBS_HEIGHTS)
    assert_allclose(scores, expected[0])
    maxima = np.concatenate(list(nbs.iter_max_tfnbs_scores(null, ENDPOINTS, nbs.TFNBS_HEIGHTS)))
    assert_allclose(maxima, np.max(expected, axis=1))


def test_p_counts_ties_and_the_observed_value():
    p = nbs.compute_fwer_p(np.array([0, 2, 3, 9]), np.array([0, 2, 2, 5]))
    assert p.tolist() == [1, 0.8, 0.4, 0.2]
