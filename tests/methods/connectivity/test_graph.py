import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.contrast import compute_networkx_measures
from fcdash.methods.connectivity.graph import compute_graph_measures


@pytest.mark.parametrize("n_regions", [8, 25, 64, 70])
def test_measures_equal_networkx(n_regions):
    rng = np.random.default_rng(n_regions)
    networks = np.arange(n_regions) % 3 - 1
    first, second = np.triu_indices(n_regions, 1)
    edges = rng.normal(0, 0.2, (3, len(first))) + 0.3 * (networks[first] == networks[second])
    edges[2] -= 0.2 * np.abs(first - second) - 0.6  # a chain, whose paths are long
    measures = compute_graph_measures(edges, networks)
    for scan, weights in enumerate(edges):
        expected = compute_networkx_measures(weights, networks)
        for name, values in zip(measures, expected, strict=True):
            assert_allclose(measures[name][scan], values, atol=1e-12, err_msg=name)


@pytest.mark.parametrize("networks", [None, np.full(5, -1)])
def test_measures_of_networks_require_two_networks(networks):
    measures = compute_graph_measures(np.arange(20.0).reshape(2, 10), networks)
    assert list(measures) == ["Strength", "Clustering coefficient", "Global efficiency"]


def test_tied_weights_give_graphs_of_the_stated_densities():
    weights = np.zeros((1, 45))
    weights[0, -1] = 1  # 30% of the edges of 10 regions are 14, far from the complete graph
    assert compute_graph_measures(weights)["Global efficiency"].item() < 0.5
