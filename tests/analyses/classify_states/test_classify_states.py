import numpy as np
import pytest

import fcdash
from fcdash.analyses.classify_states import compute
from fcdash.datasets.simulations.switching import INFORMATIVE_STATES, simulate_ground_truth
from fcdash.methods.connectivity.static import to_edges
from fcdash.methods.states.solutions import match_centroids
from tests.analyses.deferral import list_page_results
from tests.analyses.states.studies import build_series_study, simulate_noise, simulate_switching

TWO_GROUPS = ["Control", "Patient"] * 20


def test_the_search_prefers_the_informative_states():
    result = fcdash.classify_states(fcdash.demo("switching"), orders=5, repeats=2)
    truth = to_edges(simulate_ground_truth().correlations)
    centroids = result.tables["centroids"].loc[5]
    for group, frequencies in result.tables["chosen"].groupby("group")["chosen"]:
        planted = frequencies.to_numpy()[match_centroids(truth, centroids.loc[group].to_numpy())]
        assert planted[list(INFORMATIVE_STATES)].min() >= 0.8
        assert np.delete(planted, INFORMATIVE_STATES).mean() <= 0.6
    assert result.summary["accuracy_subset"] > result.summary["accuracy_all_states"] > 0.7
    assert set(result.figures) == set(result.figure_factories)


def test_on_noise_the_default_is_at_chance_and_the_non_nested_selection_is_not():
    runs = [
        fcdash.classify_states(
            build_series_study(simulate_noise(seed), diagnosis=TWO_GROUPS),
            orders=4,
            repeats=1,
            state_metrics=True,
        )
        for seed in range(8)
    ]
    means = sum(run.tables["orders"].select_dtypes("number").loc[4] for run in runs) / len(runs)
    nested = means[["static", "all states", "best subset", "state metrics"]]
    np.testing.assert_allclose(nested, 0.5, atol=0.07)
    assert (means.filter(like="as published") > 0.7).all()


def test_three_groups_and_which_search_ran():
    series = simulate_noise(0, 18)
    for group in range(3):
        series[group::3, :, 2 * group] += 3 * series[group::3, :, 2 * group + 1]
    study = build_series_study(series, diagnosis=["a", "b", "c"] * 6)
    result = fcdash.classify_states(study, orders="10,2", folds=3, repeats=1)
    assert result.summary["search"] == {"2": "exhaustive", "10": "greedy"}
    assert result.summary["accuracy_subset"] > 0.8
    assert "eliminating one state at a time (order 10)" in " ".join(result.methods)
    assert len(result.figure("sizes")["data"][0]["x"]) == 28


def test_repeated_scans_do_not_leak_identity():
    rng = np.random.default_rng(0)
    series = simulate_noise(0, 80) @ rng.normal(size=(40, 12, 12)).repeat(2, axis=0)
    people = np.arange(40).repeat(2).astype(str)
    study = build_series_study(series, diagnosis=np.repeat(TWO_GROUPS, 2), participant=people)
    assert study.roles.person == "participant"
    summary = fcdash.classify_states(study, orders=3, repeats=2).summary
    assert max(summary[f"accuracy_{name}"] for name in ("static", "all_states", "subset")) < 0.7


def test_a_rare_random_label_is_no_finding():
    study = build_series_study(simulate_noise(0, 66), diagnosis=["Patient"] * 6 + ["Control"] * 60)
    result = fcdash.classify_states(study, orders=2, repeats=2)
    assert not result.summary["above_chance"]
    assert "good" not in [finding.tone for finding in result.findings]
    for name in "static", "all_states", "subset":
        assert result.summary[f"balanced_accuracy_{name}"] == pytest.approx(0.5, abs=0.2)


def test_site_is_removed_where_it_predicts_the_label():
    series, sites = simulate_noise(0, 60), np.repeat(["A", "B"], 30)
    series[:30, :, 0] += 3 * series[:30, :, 1]
    study = build_series_study(
        series, diagnosis=np.repeat(list("abab"), [26, 4, 4, 26]), site=sites
    )
    adjusted, plain = (
        fcdash.classify_states(study, orders=2, repeats=2, covariates=names).summary
        for names in (None, "none")
    )
    assert adjusted["adjusted_for"] == ["site"]
    assert adjusted["balanced_accuracy_subset"] < 0.65 < plain["balanced_accuracy_subset"]


def test_one_site_at_a_time():
    series, diagnosis = simulate_switching()
    study = build_series_study(series, diagnosis=diagnosis, site=["A", "B", "C", "D"] * 10)
    result = fcdash.classify_states(study, orders=2, folds="site")
    assert result.tables["scores"].query("features == 'best subset'")["repeat"].tolist() == [1]
    assert "left out one site" in " ".join(result.methods)


def test_a_label_that_is_the_site_is_flagged():
    study = build_series_study(
        simulate_noise(0, 12), diagnosis=TWO_GROUPS[:12], site=["A", "B"] * 6
    )
    result = fcdash.classify_states(study, orders=2, folds=3, repeats=1)
    assert "this may be the scanner" in result.headline


def test_labels_that_cannot_be_searched():
    study = build_series_study(
        simulate_noise(0, 21), many=list("abcdefg") * 3, rare=["a"] * 18 + ["b"] * 3
    )
    with pytest.raises(fcdash.InputError, match="at most 6"):
        fcdash.classify_states(study, label="many")
    with pytest.raises(fcdash.InputError, match="two participants of each class"):
        fcdash.classify_states(study, label="rare", folds=2)


def test_stages_with_labels_that_vary_within_people(real_data, monkeypatch):
    monkeypatch.setattr(compute, "SAMPLE_BYTES", 2e7)
    study = fcdash.load(real_data / "stages" / "timeseries.zip")
    later = study.scans.index[study.scans["subject"] > "sub-008"]
    result = fcdash.classify_states(study, label="session", orders=2, repeats=1, leave_out=later)
    assert result.summary["n_scans"] == 16
    assert result.tables["scores"]["accuracy"].between(0, 1).all()
    assert result.tables["centroids"].shape == (4, 332 * 331 // 2)


def test_abide(abide):
    names = abide.scans.index
    result = fcdash.classify_states(
        abide, orders=2, folds=3, repeats=1, leave_out=names.difference(names[::17])
    )
    assert result.summary["n_scans"] == 18
    assert result.tables["centroids"].shape == (4, 19_900)
    order = result.tables["orders"].loc[2]
    assert order["as published"] >= max(order["best subset"], order["all states"])


def test_a_confound_that_is_often_missing_gives_complete_cases():
    motion = np.tile([0.1, 0.3], 20) + np.linspace(0, 0.05, 40)
    motion[:10] = np.nan
    study = build_series_study(simulate_noise(0), diagnosis=TWO_GROUPS, mean_fd=motion)
    result = fcdash.classify_states(study, orders=2, repeats=1)
    assert result.sample.covariate_names == ["mean_fd"]
    assert "Only 30 of 40 scans have complete covariates" in result.headline


def test_a_page_shows_the_static_accuracy_while_it_searches():
    study = build_series_study(simulate_noise(11), diagnosis=TWO_GROUPS)
    first, *_, final = list_page_results(lambda: fcdash.classify_states(study, orders=2, repeats=3))
    accuracy = final.summary["balanced_accuracy_static"]
    _, means = first.figure("accuracy")["data"]
    assert means["y"] == pytest.approx([accuracy])
    assert not first.tables
    assert final.tables["scores"].query("features == 'static'")["repeat"].tolist() == [1, 2, 3]
