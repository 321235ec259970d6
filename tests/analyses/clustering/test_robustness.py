import numpy as np
import pandas as pd
import pytest

import fcdash
from benchmarks.density import simulate_four_groups
from tests.analyses.designs import make_table_study

GROUP = np.arange(60) % 4


def simulate_cohort(separation):
    return simulate_four_groups(np.random.default_rng(0), 60, separation)


@pytest.fixture(scope="module")
def study():
    return make_table_study(simulate_cohort(12), diagnosis=GROUP)


@pytest.fixture(scope="module")
def result(study):
    return fcdash.robustness(study, label="diagnosis", repeats=5)


def test_the_summary_is_read_from_the_sweep(result):
    sweep, summary = result.tables["sweep"], result.summary
    assert sweep.index.tolist() == list(range(100, -11, -1))
    assert sweep.loc[100, ["ari", "purity", "n_clusters"]].tolist() == [1, 1, 4]
    assert sweep.loc[-10, "ari"] < 0.1
    assert summary["tolerance_snr_db"] == sweep.index[sweep["ari"] < 0.9].max()
    assert summary["breaking_snr_max_db"] == sweep.index[sweep["ari_min"] < 1].max()
    assert summary["breaking_snr_db"] >= summary["tolerance_snr_db"]
    assert summary["one_group_tolerance_snr_db"] > summary["tolerance_snr_db"] + 10
    assert set(result.figures) == {"ari", "purity", "clusters"}


def test_the_slider_shows_the_first_run_of_the_sweep(study):
    breaking = fcdash.robustness(study, repeats=1).summary["breaking_snr_db"]
    assert fcdash.add_noise(study, snr=breaking + 1).summary["n_switched"] == 0
    level = fcdash.add_noise(study, snr=breaking)
    assert level.tables["clusters"].query("switched").index[0] in level.headline


def test_a_scan_between_two_groups_switches_first():
    values = simulate_cohort(14)
    values[7] = (values[GROUP == 0].mean(axis=0) + values[GROUP == 1].mean(axis=0)) / 2
    result = fcdash.robustness(
        make_table_study(values, diagnosis=GROUP), repeats=5, assign_outliers=True
    )
    assert result.tables["switching"].index[0] == "scan7"


@pytest.mark.parametrize(
    ("values", "settings", "sentence"),
    [
        (simulate_cohort(12)[:2], {}, "Too few scans"),
        (simulate_cohort(12), {"epsilon": 999}, "one group"),
        (simulate_cohort(12), {"epsilon": 1e-6}, "every scan an outlier"),
        (np.eye(4)[GROUP], {"epsilon": 1e-9}, "do not survive even the faintest noise"),
    ],
)
def test_without_clusters_both_snrs_are_null(values, settings, sentence):
    study = make_table_study(values, diagnosis=GROUP[: len(values)])
    result = fcdash.robustness(study, repeats=1, **settings)
    assert sentence in result.headline
    assert result.summary["tolerance_snr_db"] is result.summary["breaking_snr_db"] is None
    assert "ari" not in result.figures


def test_a_level_never_reached_is_reported_as_such():
    two = np.random.default_rng(0).normal(size=(2, 20_000))[np.arange(12) % 2]
    study = make_table_study(two, diagnosis=np.arange(12) % 2)
    result = fcdash.robustness(study, features="all", repeats=1, assign_outliers=True)
    assert result.summary["tolerance_snr_db"] is None
    assert "hold at every level" in result.headline
    assert "The tolerance SNR was not reached: it lies below −10 dB." in result.notes


def test_the_comparison_has_the_papers_three_tables():
    scans = [f"scan{number}" for number in range(60)]
    tables = {
        "near": pd.DataFrame(simulate_cohort(9), scans),
        "far": pd.DataFrame(simulate_cohort(30), scans),
    }
    participants = pd.DataFrame({"diagnosis": [*"abcd"] * 15}, scans)
    study = fcdash.load(tables=tables, participants=participants)
    result = fcdash.compare_robustness(study, measure="near", repeats=3)
    single = fcdash.robustness(study, measure="far", method="dbscan", repeats=3).summary
    assert result.summary["DBSCAN, far"]["tolerance_snr_db"] == single["tolerance_snr_db"]
    assert "on far" in result.headline
    assert result.tables["snr"].shape == (4, 3)
    assert result.tables["purity"].loc[("far", "OPTICS"), "Purity"] == 1
    separation = result.tables["separation"]["Separation index"]
    assert separation["far", "OPTICS"] > separation["near", "OPTICS"] > 1
    assert set(result.figures) == {"ari", "purity", "n_clusters"}


def test_ward_gets_the_noise_sweep_and_single_levels(study):
    settings = {"method": "ward", "k": 4, "label": "diagnosis"}
    sweep = fcdash.robustness(study, repeats=2, **settings).tables["sweep"]
    assert sweep.loc[100, ["ari", "purity", "n_clusters"]].tolist() == [1, 1, 4]
    assert sweep.loc[-10, "ari"] < 0.3
    assert fcdash.add_noise(study, snr=60, **settings).summary["n_switched"] == 0


@pytest.mark.parametrize(("epsilon", "phrase"), [(None, "chosen anew"), (4, "the same epsilon")])
def test_the_methods_text_says_whether_epsilon_follows_the_noise(study, epsilon, phrase):
    assert phrase in fcdash.robustness(study, repeats=1, epsilon=epsilon).methods[-1]
    assert phrase in fcdash.add_noise(study, epsilon=epsilon).methods[-1]


def test_noisy_clusters_keep_their_noiseless_numbers(study):
    for snr in range(14, 20):
        table = fcdash.add_noise(study, snr=snr, method="kmeans", k=4).table("clusters")
        assert (table["cluster"] == table["without_noise"]).mean() > 0.9
