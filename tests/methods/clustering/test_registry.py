import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from benchmarks.density import simulate_four_groups
from fcdash.errors import ParameterError
from fcdash.methods.clustering.base import Batch, cluster_points
from fcdash.methods.clustering.registry import CLUSTERERS, build_clusterer
from fcdash.runtime.hashing import compute_hash


def test_an_unknown_method_is_an_error():
    with pytest.raises(ParameterError) as raised:
        build_clusterer("spectral")
    assert (raised.value.parameter, raised.value.value) == ("method", "spectral")


def test_every_method_has_its_own_cache_key():
    keys = {compute_hash(build_clusterer(method, k=4)) for method in CLUSTERERS}
    assert len(keys) == len(CLUSTERERS)


@pytest.mark.parametrize("method", CLUSTERERS)
def test_every_method_recovers_separated_groups_in_a_batch(method):
    points = [simulate_four_groups(np.random.default_rng(seed), 132, 12) for seed in range(3)]
    for clustering in build_clusterer(method, k=4).cluster_batch(Batch(np.array(points))):
        assert adjusted_rand_score(np.arange(132) % 4, clustering.labels) > 0.97


@pytest.mark.parametrize("linkage", ["ward", "average", "complete"])
def test_hierarchical_clusters_equal_scikit_learn(linkage):
    points = np.random.default_rng(0).normal(size=(60, 4))
    labels = cluster_points(points, build_clusterer("ward", k=5, linkage=linkage)).labels
    expected = AgglomerativeClustering(5, linkage=linkage).fit_predict(points)
    assert adjusted_rand_score(expected, labels) == 1
