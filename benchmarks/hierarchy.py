"""The speed of the tree and its ARI null, and that null's false alarm rate."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.metrics import adjusted_rand_score

import fcdash
from benchmarks.harness import Row, compare_speed
from fcdash.methods.clustering.distances import compute_distances
from fcdash.methods.clustering.linkage import build_tree, compute_ari_curves
from fcdash.methods.statistics.permutations import permute_codes


def load_on_harmony(real_data):
    directory = Path(real_data) / "onharmony"
    return fcdash.load(
        tables=directory / "thickness_dkt.tsv",
        participants=directory / "scans.tsv",
        person="participant_id",
        site="scanner",
    )


def measure_false_alarm_rates(study, runs, k=5):
    """Return how often a random person-level label passes the restricted and free nulls."""
    rng = np.random.default_rng(0)
    person, people = pd.factorize(study.scans[study.roles.person])
    outcomes = []
    for seed in range(runs):
        group = rng.permutation(np.resize(["a", "b"], len(people)))[person]
        labelled = replace(study, scans=study.scans.assign(group=group))
        result = fcdash.hierarchy(
            labelled, label="group", compare="group", k=k, as_published=True, seed=seed
        )
        cut = result.table("ari").set_index("k").loc[k]
        outcomes.append((cut["significant"], cut["ari"] > cut["null_99_free"]))
    return np.mean(outcomes, axis=0)


def time_ari_null(n_scans, n_groups):
    rng = np.random.default_rng(0)
    points = rng.standard_normal((n_scans, 20))
    tree, cuts = (
        build_tree(compute_distances(points)),
        cut_tree(linkage(points, "ward"), range(2, 21)).T,
    )
    labels = np.arange(n_scans) % n_groups

    def permute_labels():
        return permute_codes(labels, 1000, np.random.default_rng(1))

    return compare_speed(
        f"ARI null, 19 cuts x 1,000 permutations, {n_scans:,} scans in {n_groups} groups",
        lambda: compute_ari_curves(tree, permute_labels(), 20),
        lambda: [[adjusted_rand_score(row, cut) for cut in cuts] for row in permute_labels()],
        goal=500,
        check=lambda actual, expected: np.testing.assert_allclose(actual, expected, atol=1e-12),
    )


def time_ward(n_scans):
    edges = np.random.default_rng(0).standard_normal((n_scans, 19_900))
    return compare_speed(
        f"Ward tree, {n_scans:,} scans x 19,900 edges, against SciPy",
        lambda: build_tree(compute_distances(edges)).merges,
        lambda: linkage(edges, "ward"),
        goal=3,
        check=np.testing.assert_allclose,
    )


def measure_rows():
    yield time_ari_null(27, 4)
    yield time_ari_null(1500, 4)
    yield time_ward(132)
    yield time_ward(1000)
    if real_data := os.environ.get("FCDASH_REAL_DATA"):
        restricted, unrestricted = measure_false_alarm_rates(load_on_harmony(real_data), runs=1000)
        work = (
            "Random label on ON-Harmony's people passes the null, against unrestricted permutations"
        )
        yield Row(
            work,
            f"{restricted:.1%}",
            f"{unrestricted:.1%}",
            goal="about 1%",
            met=restricted <= 0.02,
        )
