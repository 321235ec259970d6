from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.stats import false_discovery_control, linregress, spearmanr, ttest_ind

import fcdash
from fcdash.analyses.states import compute
from fcdash.analyses.states.comparison import _compute_permutation_p, compare_metrics
from fcdash.datasets.simulations.switching import INFORMATIVE_STATES, simulate_ground_truth
from fcdash.features.sample import add_label, build_sample
from fcdash.features.states import windows
from fcdash.features.variables import Variable, encode_numbers
from fcdash.methods.connectivity.static import to_edges
from fcdash.methods.states import solutions
from fcdash.methods.states.solutions import match_centroids
from fcdash.methods.states.windows import compute_window_edges
from fcdash.runtime import cache
from fcdash.runtime.stages import defer_slow_calls
from tests.analyses.deferral import list_page_results
from tests.analyses.designs import make_table_study
from tests.analyses.states.studies import build_series_study, simulate_noise, simulate_switching


@pytest.fixture(scope="module")
def demo():
    return fcdash.states(fcdash.demo("switching"))


@pytest.fixture(scope="module")
def small_study():
    series, diagnosis = simulate_switching()
    return build_series_study(series, diagnosis=diagnosis)


def test_the_demo_recovers_its_states_and_which_of_them_differ(demo):
    truth, centroids = (
        to_edges(simulate_ground_truth().correlations),
        demo.tables["centroids"].to_numpy(),
    )
    order = match_centroids(truth, centroids)
    assert np.corrcoef(truth, centroids[order]).diagonal(5).min() > 0.9
    assert (demo.summary["n_scans"], demo.summary["elbow"]) == (314, 5)
    q = demo.tables["tests"].loc[[f"share {state + 1}" for state in order], "q"]
    assert tuple(np.flatnonzero(q <= 0.05)) == INFORMATIVE_STATES
    assert demo.summary["explained"] > 1.5 * demo.summary["surrogate_explained"]
    assert demo.findings[0].answer.startswith("They look so")
    assert set(demo.figures) == set(demo.figure_factories)


def test_sequences_are_sorted_by_group_and_matrices_are_group_means(demo):
    sequences, metrics = demo.tables["sequences"], demo.tables["metrics"]
    heatmap, controls, patients = demo.figure("sequences")["data"]
    assert (max(controls["y"]), min(patients["y"])) == (162, 163)
    patient_rows = heatmap["z"][patients["y"]]
    np.testing.assert_array_equal(
        patient_rows, sequences.loc[patients["customdata"]].to_numpy(float)
    )
    transitions = demo.figure("transition_matrix")["data"][0]["z"]
    assert transitions[0, 1] == pytest.approx(
        100 * metrics.loc[controls["customdata"], "from 1 to 2"].mean()
    )


def test_group_tests_equal_statsmodels_on_ranks(demo):
    tests = demo.tables["tests"]
    for metric in ("share 1", "dwell 3", "from 2 to 1"):
        data = demo.study.scans.assign(y=demo.tables["metrics"][metric].rank())
        fit = smf.ols("y ~ diagnosis + site + age.rank() + sex + mean_fd.rank()", data).fit()
        assert tests.at[metric, "p"] == pytest.approx(fit.pvalues["diagnosis[T.Patient]"])
    assert len(tests) == 1 + 5 + 5 + 20
    tested = tests.dropna(subset="p")
    np.testing.assert_allclose(tested["q"], false_discovery_control(tested["p"]))


def test_rare_transitions_raise_few_false_alarms_in_unequal_groups():
    rng = np.random.default_rng(0)
    study, label = (
        build_series_study(simulate_noise(0, 100, 30, 3)),
        Variable("x", ["a", "b"], np.arange(100) // 85),
    )
    sample, alarms = replace(build_sample(study), label=label), []
    for _ in range(100):
        values = rng.lognormal(0, 1.5, (100, 20)) * (rng.random((100, 20)) < 0.3)
        metrics = pd.DataFrame(values, study.scans.index).add_prefix("from 99 to ")
        alarms.append((compare_metrics(sample, metrics).table["q"] <= 0.05).any())
    assert np.mean(alarms) <= 0.1


def test_a_rare_state_permutes_a_continuous_label_between_whole_people():
    people = np.arange(36) // 3
    study = make_table_study(person=people)
    sample = replace(build_sample(study), label=encode_numbers("score", people.astype(float)))
    metrics = pd.DataFrame({"share 1": (people == 11) * 0.5}, sample.scans)
    p = _compute_permutation_p(sample, sample.label, metrics.rank().to_numpy())
    assert p == pytest.approx([2 / 12], abs=0.02)  # that person gets the highest or lowest score


def test_moving_k_needs_no_slow_work(demo):
    with defer_slow_calls():
        six_states = fcdash.states(demo.study, k=6)
    before, after = (result.tables["centroids"].to_numpy() for result in (demo, six_states))
    assert np.corrcoef(before, after[:5]).diagonal(5).min() > 0.9


def test_stationary_noise_looks_like_its_surrogates():
    result = fcdash.states(build_series_study(simulate_noise(0, 30, 150, 20)))
    summary = result.summary
    assert result.findings[0].answer.startswith("Perhaps not")
    assert summary["explained"] == pytest.approx(summary["surrogate_explained"], rel=0.1)
    assert summary["transition_rate"] == pytest.approx(
        summary["surrogate_transition_rate"], rel=0.1
    )


def test_a_static_difference_is_not_taken_for_a_dynamic_one():
    n_significant = n_beyond = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        mixing = np.eye(10) + 0.25 * rng.normal(size=(80, 10, 10))
        mixing[1::2] += 0.15 * rng.normal(size=(10, 10))
        study = build_series_study(
            simulate_noise(seed, 80, 120, 10) @ mixing, diagnosis=["a", "b"] * 40
        )
        summary = fcdash.states(study).summary
        n_significant += summary["n_significant"] > 0
        n_beyond += summary["n_beyond_surrogates"] > 0
    assert n_significant == 10
    assert n_beyond <= 1


def test_abides_states_explain_as_much_as_those_of_its_surrogates(abide):
    scans = abide.scans.iloc[::3][["DX_GROUP", "SITE_ID"]]
    study = fcdash.load({scan: abide.series[scan].read()[:, ::10] for scan in scans.index}, scans)
    summary = fcdash.states(study).summary
    assert summary["explained"] == pytest.approx(summary["surrogate_explained"], rel=0.1)
    assert summary["n_beyond_surrogates"] == 0


def test_switching_in_one_group_alone_is_beyond_the_surrogates():
    series = simulate_noise(0, 40, 200, 6)
    sign = np.where(np.arange(200) // 50 % 2, 1, -1)[:, None]
    # Coupling that flips its sign cancels in the static correlations.
    series[1::2, :, :3] = 0.6 * series[1::2, :, :3] + 0.8 * sign * series[1::2, :, 3:]
    result = fcdash.states(build_series_study(series, diagnosis=["steady", "switching"] * 20), k=3)
    assert result.summary["n_beyond_surrogates"] >= 3
    assert "of them beyond what surrogates show" in result.headline
    assert result.findings[-1].answer.startswith("Yes")


@pytest.mark.parametrize("distance", ["euclidean", "cityblock"])
def test_unequal_lengths_and_censored_volumes(distance):
    series = list(simulate_switching(4)[0])
    series[0], series[1] = series[0][:100], series[1][:35]
    series[2][60:70] = np.nan
    result = fcdash.states(build_series_study(series), k=3, distance=distance, leave_out="scan007")
    metrics, sequences = result.tables["metrics"], result.tables["sequences"]
    # A window needs 18 of its 22 volumes: 23 of them overlap the gap by five or more.
    assert metrics["windows"].tolist() == [79, 137 - 23, 137, 137, 137, 137]
    assert sequences.count(axis=1).tolist() == metrics["windows"].tolist()
    np.testing.assert_allclose(metrics.filter(like="share").sum(axis=1), 1)
    notes = " ".join(result.notes)
    assert "under 20 usable windows: scan001" in notes
    assert "Skipped 23 windows" in notes
    assert "by choice: scan007" in notes
    assert "sequences" in result.figures


def test_subsampled_fitting_is_reported_and_agrees_with_the_full_fit(small_study, monkeypatch):
    exact = fcdash.states(small_study)
    monkeypatch.setattr(windows, "MAX_SAMPLE_BYTES", 40 * 35 * 91 * 4)
    subsampled = fcdash.states(small_study, seed=1)
    assert (exact.summary["window_step"], subsampled.summary["window_step"]) == (1, 4)
    assert "fitted on one window in 4" in subsampled.notes[-2]
    assert "estimated from one window in 3" in subsampled.notes[-1]  # not the fitted ones alone
    assert "1 in 4 fitted" in subsampled.highlights[1].beside
    assert subsampled.tables["metrics"]["windows"].eq(137).all()
    assert subsampled.summary["explained"] == pytest.approx(exact.summary["explained"], rel=0.01)


@pytest.mark.parametrize(
    ("limit", "is_stated"), [(40 * 137 * 91, False), (40 * 137 * 91 - 1, True)]
)
def test_the_methods_text_says_when_k_means_stops_short(small_study, monkeypatch, limit, is_stated):
    monkeypatch.setattr(solutions, "MAX_EXACT_VALUES", limit)
    monkeypatch.setattr(solutions, "fit_means_in_span", Mock(wraps=solutions.fit_means_in_span))
    result = fcdash.states(small_study, seed=2 + is_stated)
    assert solutions.fit_means_in_span.called == is_stated
    assert ("short of a fixed point" in " ".join(result.methods)) == is_stated


def test_the_methods_text_names_the_permutation_test_only_with_a_rare_state(small_study):
    series = simulate_noise(0, 24, 60, 6)
    assert "permutations" not in " ".join(fcdash.states(small_study, k=2).methods)
    for values in series[:5]:
        values += 3 * values[:, :1]
    study = build_series_study(series, diagnosis=["a", "b"] * 12)
    result = fcdash.states(study, k=2)
    assert result.tables["metrics"].filter(like="share").gt(0).sum().min() == 5
    assert "3 to 9 scans entered was also tested by 4,999 permutations" in " ".join(result.methods)


def test_a_large_study_gives_the_same_tables_whichever_k_came_first(monkeypatch):
    monkeypatch.setattr(windows, "MAX_SAMPLE_BYTES", 2e6)
    series, diagnosis = simulate_switching(6, n_regions=46)
    study = build_series_study(series, diagnosis=diagnosis)
    first = fcdash.states(study, k=3)
    cache.clear_memory()
    monkeypatch.setattr(cache, "read_disk", lambda key: cache.MISSING)
    fcdash.states(study, k=4)
    second = fcdash.states(study, k=3)
    for name in "sequences", "surrogate_metrics", "tests", "elbow":
        pd.testing.assert_frame_equal(second.tables[name], first.tables[name], rtol=1e-4)


def test_scans_of_any_baseline_scale_and_censoring_are_joined_without_effect():
    series = simulate_switching(3, n_regions=7)[0]
    series = [(x + 1e4) * 10.0 ** (3 * index - 6) for index, x in enumerate(series)]
    series[1][30:36] = np.nan
    study = build_series_study([x[: 150 - 9 * index] for index, x in enumerate(series)])
    scans = windows.find_windowed_scans(study, windows.WindowParameters())
    expected = [
        compute_window_edges(scan.read(), starts, scans.window)
        for scan, starts in zip(scans.series, scans.starts, strict=True)
    ]
    np.testing.assert_allclose(scans.sample_windows().windows, np.vstack(expected), atol=1e-4)


def test_a_page_previews_some_scans_in_their_own_and_then_the_final_states(monkeypatch):
    monkeypatch.setattr(compute, "PREVIEW_SCAN_COUNT", 2)
    series, diagnosis = simulate_switching(6, n_regions=7)
    study = build_series_study(series, diagnosis=diagnosis)
    results = list_page_results(lambda: fcdash.states(study, k=3, seed=5))
    first, preview, final = (results[index].tables for index in (0, -2, -1))
    subset = fcdash.states(study, k=3, seed=5, leave_out=[*study.scans.index.delete(np.s_[::6])])
    pd.testing.assert_frame_equal(first["centroids"], subset.tables["centroids"])
    assert "tests" in final.keys() - preview.keys()
    pd.testing.assert_frame_equal(preview["centroids"], final["centroids"])
    pd.testing.assert_frame_equal(preview["sequences"], final["sequences"].iloc[::6])


@pytest.mark.parametrize(("first_scan", "is_significant"), [(0, True), (5, False)])
def test_a_state_that_six_scans_enter_is_tested_by_permutation(first_scan, is_significant):
    study = build_series_study(simulate_noise(0, 96, 25, 3), diagnosis=["a"] * 6 + ["b"] * 90)
    sample = add_label(study, build_sample(study), "diagnosis")
    share = np.roll(np.r_[np.linspace(0.4, 0.6, 6), np.zeros(90)], first_scan)
    p = compare_metrics(sample, pd.DataFrame({"share 1": share}, sample.scans)).table["p"].item()
    # One of the six in the small group has a hypergeometric probability of 0.33.
    assert p < 0.001 if is_significant else 0.05 < p < 0.4


def test_a_label_that_is_the_site_is_not_tested():
    series, diagnosis = simulate_switching()
    result = fcdash.states(
        build_series_study(series, diagnosis=diagnosis, site=np.repeat(["A", "B"], 20))
    )
    assert "cannot be tested" in result.headline
    assert result.summary["n_significant"] == 0


def test_states_are_found_in_too_few_scans_to_test():
    result = fcdash.states(build_series_study(simulate_noise(0, 2), diagnosis=["a", "b"]))
    assert "cannot be tested: too few scans" in result.headline
    assert len(result.tables["centroids"]) == 5


def test_state_metrics_are_a_measure_of_the_other_analyses(small_study):
    features = fcdash.connectivity(small_study, measure="states", n_states=3).tables["features"]
    metrics = fcdash.states(small_study, k=3).tables["metrics"]
    np.testing.assert_allclose(features["share 2"], metrics["share 2"])
    np.testing.assert_allclose(22 * features["dwell 3"], metrics["dwell 3"].fillna(0))
    for analysis in (fcdash.density, fcdash.hierarchy):
        assert len(analysis(small_study, measure="states").tables["clusters"]) == 40


@pytest.mark.parametrize("analysis", ["classify", "compare_classifiers"])
def test_classifiers_refuse_metrics_that_have_seen_the_test_scans(small_study, analysis):
    with pytest.raises(fcdash.InputError, match="classify_states"):
        getattr(fcdash, analysis)(small_study, measure="states")


def test_long_windows_and_feature_tables_raise(small_study):
    with pytest.raises(fcdash.InputError, match="longest scan has 158 volumes"):
        fcdash.states(small_study, window=150)
    with pytest.raises(fcdash.InputError, match="need time series"):
        fcdash.states(
            fcdash.load(tables={"thickness": pd.DataFrame(simulate_noise(0)[0]).rename(str)})
        )


def test_abide_with_two_scan_lengths(abide):
    names = abide.scans.index
    result = fcdash.states(abide, k=3, leave_out=names.difference(names[::50]))
    assert result.tables["centroids"].shape == (3, 19_900)
    lengths = [abide.series[scan].n_volumes for scan in names[::50]]
    assert len(set(lengths)) > 1
    assert (result.tables["metrics"]["windows"] + 21).tolist() == lengths


def test_stages_with_regions_in_rows(real_data):
    study = fcdash.load(real_data / "stages" / "timeseries.zip")
    result = fcdash.states(study, k=2, leave_out=study.scans.index[2:])
    assert result.tables["centroids"].shape == (2, 332 * 331 // 2)
    assert result.tables["metrics"]["windows"].tolist() == [234 - 21] * 2


def test_tests_use_an_equal_number_of_windows():
    series = [
        scan[: 60 if index % 2 else 120] for index, scan in enumerate(simulate_noise(0, 24, 120, 6))
    ]
    result = fcdash.states(build_series_study(series, diagnosis=["long", "short"] * 12), k=2)
    first_windows = result.tables["sequences"].iloc[:, : 60 - 21].astype(int)
    shares = first_windows.eq(1).mean(axis=1)
    row = result.tables["tests"].loc["share 1"]
    assert row["mean long"] == pytest.approx(shares.iloc[::2].mean())
    assert row["p"] == pytest.approx(
        ttest_ind(shares.rank().iloc[::2], shares.rank().iloc[1::2]).pvalue
    )
    assert "first 38 steps" in " ".join(result.methods)
    assert result.tables["metrics"]["diagnosis"].tolist() == ["long", "short"] * 12


def test_a_continuous_label_gets_a_slope():
    series, diagnosis = simulate_switching()
    score = np.random.default_rng(0).normal(diagnosis == "Patient", 0.3)
    result = fcdash.states(build_series_study(series, score=score), label="score", k=3)
    shares, row = result.tables["metrics"]["share 1"], result.tables["tests"].loc["share 1"]
    assert row["spearman_r"] == pytest.approx(spearmanr(shares, score).statistic)
    assert row["p"] == pytest.approx(linregress(score, shares.rank()).pvalue)
    assert {"share", "sequences", "transition_matrix"} <= set(result.figures)
