"""The epsilon plot and OPTICS against scikit-learn."""

import numpy as np
from sklearn.cluster import DBSCAN, OPTICS

from benchmarks.harness import compare_speed
from fcdash.methods.clustering.density import (
    compute_epsilon_plot,
    compute_ordering,
    get_default_min_samples,
)
from fcdash.methods.clustering.distances import compute_distances
from fcdash.methods.clustering.pairwise import StoredDistances, build_pairwise_distances


def simulate_four_groups(rng, scan_count=132, separation=7):
    """Four groups in five dimensions, their centres `separation` SDs apart."""
    return rng.normal(size=(scan_count, 5)) + np.eye(5)[
        np.arange(scan_count) % 4
    ] * separation / np.sqrt(2)


def benchmark_epsilon_plot(scan_count):
    distances, min_samples = (
        compute_distances(simulate_four_groups(np.random.default_rng(scan_count), scan_count)),
        get_default_min_samples(scan_count),
    )
    stored = StoredDistances(distances[None])
    limit = compute_epsilon_plot(compute_ordering(stored, min_samples)).edges[-1]
    grid = (np.arange(200) + 0.5) * limit / 200

    def run_baseline():
        models = (
            DBSCAN(epsilon, min_samples=min_samples, metric="precomputed") for epsilon in grid
        )
        return [model.fit_predict(distances).max() + 1 for model in models]

    def check_equal(plot, counts):
        assert plot.counts[np.searchsorted(plot.edges, grid, "right") - 1].tolist() == counts

    return compare_speed(
        f"Epsilon plot, {scan_count:,} scans, against 200 `DBSCAN` fits",
        lambda: compute_epsilon_plot(compute_ordering(stored, min_samples)),
        run_baseline,
        goal=100,
        check=check_equal,
    )


def benchmark_optics(scan_count):
    points, min_samples = (
        simulate_four_groups(np.random.default_rng(scan_count), scan_count),
        get_default_min_samples(scan_count),
    )

    def check_equal(actual, expected):
        np.testing.assert_array_equal(actual.order, expected.ordering_)
        np.testing.assert_allclose(actual.reachability, expected.reachability_)

    def run_baseline():
        # Given a precomputed matrix, scikit-learn is no faster, and far slower at 5,000 scans.
        return OPTICS(min_samples=min_samples).fit(points)

    distances = StoredDistances(compute_distances(points)[None])
    for variant, actual in {
        "from cached distances": lambda: compute_ordering(distances, min_samples),
        "distances included": lambda: compute_ordering(
            build_pairwise_distances(points[None]), min_samples
        ),
    }.items():
        work = f"OPTICS, {scan_count:,} scans, {variant}, against `sklearn.cluster.OPTICS`"
        yield compare_speed(work, actual, run_baseline, goal=30, check=check_equal)


def measure_rows():
    yield from map(benchmark_epsilon_plot, (132, 1000))
    for scan_count in 132, 1000, 5000:
        yield from benchmark_optics(scan_count)
