"""R-CLAN against the same loop on scikit-learn, and the time that a verdict takes."""

import numpy as np
import pandas as pd
from sklearn.cluster import OPTICS
from sklearn.metrics import adjusted_rand_score

import fcdash
from benchmarks.density import simulate_four_groups
from benchmarks.harness import Row, compare_speed, format_duration, time_best_run
from fcdash.methods.clustering.base import cluster_points
from fcdash.methods.clustering.density import OpticsClusterer, get_default_min_samples
from fcdash.methods.validation.noise import SNR_LEVELS_DB, build_signal, run_noise_sweep

SEED = 0, 0


def benchmark_noise_sweep(scan_count):
    points, min_samples = (
        simulate_four_groups(np.random.default_rng(scan_count), scan_count),
        get_default_min_samples(scan_count),
    )
    signal = build_signal(points)
    # scikit-learn has no automatic cut, so it is handed each level's for free.
    cuts = [
        cluster_points(signal.add_noise(level, SEED), OpticsClusterer()).epsilon
        for level in SNR_LEVELS_DB
    ]

    def run_baseline():
        runs = []
        for level, cut in zip(SNR_LEVELS_DB, cuts, strict=True):
            model = OPTICS(min_samples=min_samples, cluster_method="dbscan", eps=cut + 1e-12)
            labels = model.fit_predict(signal.add_noise(level, SEED))
            runs.append(np.where(np.bincount(labels + 1)[labels + 1] < min_samples, -1, labels))
        return [adjusted_rand_score(runs[0], labels) for labels in runs]

    return compare_speed(
        f"R-CLAN, {len(SNR_LEVELS_DB)} levels, {scan_count:,} scans, against a loop on `OPTICS`",
        lambda: (
            run_noise_sweep(
                build_signal(points), OpticsClusterer(), np.arange(scan_count) % 4, SEED
            ).ari
        ),
        run_baseline,
        goal=30,
        check=lambda actual, expected: np.testing.assert_allclose(actual, expected, atol=1e-12),
    )


def benchmark_verdict(scan_count, method, goal=None):
    rng, scans = (
        np.random.default_rng(scan_count),
        [f"scan{number}" for number in range(scan_count)],
    )
    columns = {
        "diagnosis": np.array([*"abcd"])[np.arange(scan_count) % 4],
        "site": rng.choice([*"xyz"], scan_count),
        "sex": rng.choice([*"FM"], scan_count),
        "age": rng.normal(70, 6, scan_count),
        "mean_fd": rng.lognormal(-2, 0.4, scan_count),
    }
    table = pd.DataFrame(simulate_four_groups(rng, scan_count), scans)
    study = fcdash.load(tables={"table": table}, participants=pd.DataFrame(columns, scans))
    seeds = iter(range(99))  # a new seed each time, so that nothing comes from the cache
    seconds, result = time_best_run(lambda: fcdash.verdict(study, method=method, seed=next(seeds)))
    assert result.summary["structure_p"] <= 0.05
    work = f"Verdict, {method}, {scan_count:,} scans"
    if goal is None:
        return Row(work, format_duration(seconds))
    return Row(work, format_duration(seconds), goal=f"{goal} s", met=seconds <= goal)


def measure_rows():
    yield from map(benchmark_noise_sweep, (132, 500))
    yield from (benchmark_verdict(132, method, goal=2) for method in ("optics", "dbscan", "ward"))
    yield from (benchmark_verdict(scan_count, "optics") for scan_count in (500, 2000))
