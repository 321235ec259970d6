"""The search over k with its null, and HDBSCAN, against scikit-learn."""

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score

from benchmarks.density import simulate_four_groups
from benchmarks.harness import compare_speed
from fcdash.analyses.clustering.evidence import NULL_SET_COUNT, compute_structure
from fcdash.methods.clustering.density import HdbscanClusterer, compute_ordering
from fcdash.methods.clustering.distances import compute_distances
from fcdash.methods.clustering.pairwise import StoredDistances
from fcdash.methods.clustering.registry import build_clusterer, list_candidates
from fcdash.methods.validation.unimodal_null import fit_unimodal_null
from fcdash.runtime.stages import disable_cache


def benchmark_search(scan_count=400):
    points = simulate_four_groups(np.random.default_rng(0), scan_count, 5)
    candidates = list_candidates(build_clusterer("kmeans", k=2))

    def run_baseline():
        null = fit_unimodal_null(points)
        draws = [null.draw(np.random.default_rng([0, index])) for index in range(NULL_SET_COUNT)]
        models = [KMeans(k, n_init=10, random_state=0) for k in range(2, 9)]
        return [
            [calinski_harabasz_score(x, m.fit_predict(x)) for m in models] for x in [points, *draws]
        ]

    def check_equal(structure, scores):
        observed, null_means = np.array(scores[0]), np.mean(scores[1:], axis=0)
        np.testing.assert_allclose(structure.statistics, observed, rtol=0.02)
        np.testing.assert_allclose(structure.null_statistics.mean(axis=0), null_means, rtol=0.01)

    return compare_speed(
        f"Search over k with its null, {scan_count} scans, against a loop on `KMeans`",
        disable_cache()(lambda: compute_structure(points, np.arange(scan_count), candidates, 0)),
        run_baseline,
        goal=10,
        check=check_equal,
    )


def benchmark_hdbscan(scan_count):
    points = simulate_four_groups(np.random.default_rng(0), scan_count)
    distances = compute_distances(points)
    ordering = compute_ordering(StoredDistances(distances[None]), 20)

    def check_equal(clustering, expected):
        assert adjusted_rand_score(expected, clustering.labels) > 0.99

    return compare_speed(
        f"HDBSCAN, {scan_count:,} scans, from the cached spanning tree, against scikit-learn's",
        lambda: HdbscanClusterer().extract_clusters(points, ordering),
        lambda: HDBSCAN(20, metric="precomputed", copy=True).fit_predict(distances),
        goal=10,
        check=check_equal,
    )


def measure_rows():
    yield benchmark_search()
    yield from map(benchmark_hdbscan, (400, 2000))
