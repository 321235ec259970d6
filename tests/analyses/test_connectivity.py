from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from nilearn.connectome import ConnectivityMeasure
from numpy.testing import assert_allclose
from scipy.signal import butter, sosfiltfilt

import fcdash
from fcdash.errors import InputError
from fcdash.features.measures import compute_connectivity
from fcdash.features.parameters import MeasureParameters
from fcdash.methods.connectivity import dynamic, fractal
from fcdash.methods.connectivity.static import to_edges
from fcdash.runtime.stages import defer_slow_calls

REGIONS = pd.DataFrame({"name": list("abcde"), "network": list("XYXYX")})
GROUPS = np.array(["ill", "well"] * 6)


def simulate_noise(seed, n_volumes=80):
    return np.random.default_rng(seed).standard_normal((n_volumes, len(REGIONS)))


SCANS = {f"s{seed:02}": simulate_noise(seed) for seed in range(len(GROUPS))}
R = np.array([np.corrcoef(scan.T) for scan in SCANS.values()])


@pytest.fixture(scope="module")
def study():
    people = pd.DataFrame({"diagnosis": GROUPS, "site": ["A"] * 6 + ["B"] * 6}, list(SCANS))
    return fcdash.load(SCANS, participants=people, regions=REGIONS, tr=2)


def make_per_scan(measure):
    return lambda scans: [measure(scan) for scan in scans]


def make_nilearn_measure(kind):
    return lambda scans: to_edges(ConnectivityMeasure(kind=kind).fit_transform(scans))


EXPECTED = {
    "pearson": lambda _: to_edges(R),
    "dynamic": make_per_scan(
        lambda scan: dynamic.compute_windowed_variance(scan, dynamic.find_windows(scan, 25))
    ),
    "fractal": make_per_scan(lambda scan: fractal.compute_fractal(scan, wavelet="haar")),
    "nonfractal": make_per_scan(lambda scan: fractal.compute_nonfractal(scan, wavelet="haar")),
    "partial": make_nilearn_measure("partial correlation"),
    "tangent": make_nilearn_measure("tangent"),
}


@pytest.mark.parametrize("measure", EXPECTED)
def test_features_are_each_scans_edges_before_fisher_z(study, measure):
    result = fcdash.connectivity(study, measure=measure, window=25, wavelet="haar", group="ill")
    features = result.tables["features"]
    assert (result.summary["n_scans"], result.summary["n_regions"]) == (12, 5)
    assert features.index.tolist() == list(SCANS)
    assert features.columns[:5].tolist() == ["a ~ b", "a ~ c", "a ~ d", "a ~ e", "b ~ c"]
    assert_allclose(features, EXPECTED[measure](list(SCANS.values())), atol=1e-5)
    assert {"matrix", "connectogram", "distribution", "course"} <= set(result.figures)


@pytest.mark.parametrize("measure", EXPECTED)
def test_every_measure_serves_other_analyses(study, measure):
    for analysis in (fcdash.density, fcdash.contrast):
        assert analysis(study, measure=measure).summary["n_scans"] == 12


def test_a_setting_of_one_measure_leaves_the_others_cached(study):
    fcdash.connectivity(study, measure="nonfractal")
    with defer_slow_calls():  # anything not cached would raise
        assert fcdash.connectivity(study, measure="nonfractal", window=17).summary["n_scans"] == 12


def compute_mean_r(group):
    return np.tanh(np.arctanh(to_edges(R)[group == GROUPS]).mean(axis=0))


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        ({"group": "well"}, compute_mean_r("well")),
        ({"show": "difference"}, compute_mean_r("ill") - compute_mean_r("well")),
        ({"show": "difference", "minus": "ill"}, compute_mean_r("well") - compute_mean_r("ill")),
        ({"show": "scan", "one_scan": "s03"}, to_edges(R[3])),
    ],
)
def test_matrix_shows_the_requested_values_in_network_order(study, view, expected):
    heatmap = fcdash.connectivity(study, **view).figure("matrix")["data"][0]
    assert heatmap["x"] == list("acebd")
    assert_allclose(
        to_edges(
            pd.DataFrame(heatmap["z"], heatmap["y"], heatmap["x"])
            .sort_index()
            .sort_index(axis=1)
            .to_numpy()
        ),
        expected,
    )


def test_chosen_networks_and_scans_limit_the_table_and_the_matrix(study):
    result = fcdash.connectivity(study, networks="X", leave_out="s00")
    assert_allclose(result.tables["features"], to_edges(R[1:, ::2, ::2]))
    assert result.figure("matrix")["data"][0]["x"] == list("ace")


def test_harmonised_features_have_equal_site_means(study):
    z = np.arctanh(fcdash.connectivity(study, harmonise="regress").tables["features"])
    assert_allclose(z[:6].mean(), z[6:].mean(), atol=1e-12)


def test_edge_name_matches_in_either_order(study):
    result = fcdash.connectivity(study, edge="d ~ b", one_scan="s02", window=30)
    ill = result.figure("distribution")["data"][1]
    assert_allclose(ill["y"], R[GROUPS == "ill", 1, 3])
    course = result.figure("course")["data"][0]["y"]
    assert course[30] == pytest.approx(np.corrcoef(SCANS["s02"][:30].T)[1, 3])


def test_adaptive_windows_are_counted(study):
    lengths = np.concatenate(
        [dynamic.compute_adaptive_lengths(scan, 10, 20) for scan in SCANS.values()]
    )
    result = fcdash.connectivity(study, measure="dynamic", max_window=20)
    assert result.summary["share_at_max_window"] == pytest.approx(np.mean(lengths == 20))
    assert result.figures["windows"].data[0].y[5] == pytest.approx(np.mean(lengths == 15))


@pytest.mark.parametrize("measure", ["dynamic", "nonfractal"])
def test_scan_too_short_for_a_measure_is_excluded(measure):
    result = fcdash.connectivity(
        fcdash.load(SCANS | {"brief": simulate_noise(99, 15)}), measure=measure
    )
    assert result.summary["n_scans"] == 12
    assert list(result.sample.exclusions) == ["brief"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"measure": "dynamic", "window": 70}, "Every scan is too short"),
        ({"min_window": 30, "max_window": 20}, "min_window cannot be 30"),
        ({"edge": "a ~ z"}, "edge cannot be 'a ~ z'"),
        ({"minus": "typo"}, "minus cannot be 'typo'"),
        ({"group": "il"}, "Did you mean 'ill'"),
        ({"show": "scan", "one_scan": "s99"}, "one_scan cannot be 's99'"),
    ],
)
def test_invalid_parameters_are_rejected(study, settings, message):
    with pytest.raises(InputError, match=message):
        fcdash.connectivity(study, **settings)


def test_the_rounding_error_of_a_tangent_mean_is_not_drawn(study):
    with pytest.raises(InputError, match="average to zero"):
        fcdash.connectivity(study, measure="tangent").figure("matrix")


def test_measures_side_by_side_are_the_single_matrices(study):
    result = fcdash.compare_measures(study, measures="partial,pearson,tangent")
    panels = result.figures["matrices"].data
    assert len(panels) == 2
    assert_allclose(panels[1].z, fcdash.connectivity(study).figure("matrix")["data"][0]["z"])
    assert any("Tangent is not drawn" in note for note in result.notes)


def test_long_memory_reports_each_scans_d(study):
    result = fcdash.long_memory(study, region="c", one_scan="s01")
    memories = [fractal.estimate_memory(scan) for scan in SCANS.values()]
    assert_allclose(result.tables["memory"], [memory.d for memory in memories])
    ill = np.mean([memory.variance[:, 2] for memory in memories[::2]], axis=0)
    assert_allclose(result.figures["wavelet_variance"].data[0].y, ill)
    band = result.figures["spectrum"].layout.shapes[0]
    assert (band.x0, band.x1) == (0, 0.25)


def test_long_memory_gives_both_counts_when_it_tests_complete_cases():
    columns = {"diagnosis": ["a", "b"] * 6, "age": [*range(20, 29), None, None, None]}
    result = fcdash.long_memory(fcdash.load(SCANS, pd.DataFrame(columns, list(SCANS))))
    assert result.headline.endswith("Only 9 of 12 scans have complete covariates.")


def test_long_memory_rejects_an_unknown_region(study):
    with pytest.raises(InputError, match="region cannot be 'typo'"):
        fcdash.long_memory(study, region="typo")


def test_abide_has_few_regions_at_a_bound_once_its_band_is_found(abide):
    result = fcdash.long_memory(abide)
    assert result.summary["n_scans"] == 300
    at_bound = result.tables["memory"].isin(fractal.D_RANGE).mean(axis=1)
    assert at_bound.groupby(abide.scans["SITE_ID"]).mean().max() < 0.05


@pytest.mark.parametrize("measure", ["thickness", "states"])
def test_features_that_are_not_edges_have_a_table_but_no_matrix(measure):
    thickness = pd.DataFrame(simulate_noise(0, len(SCANS)), list(SCANS), list("vwxyz"))
    study = fcdash.load(SCANS, tables={"thickness": thickness})
    result = fcdash.connectivity(study, measure=measure)
    assert len(result.tables["features"]) == 12
    assert list(result.figures) == ["distribution"]


def test_the_window_figure_needs_no_second_search(monkeypatch):
    search = Mock(wraps=dynamic.compute_adaptive_lengths)
    monkeypatch.setattr(dynamic, "compute_adaptive_lengths", search)
    result = fcdash.connectivity(fcdash.load(SCANS), measure="dynamic", max_window=21)
    assert result.figure("windows")["data"]
    assert search.call_count == len(SCANS)


def test_window_counts_are_those_of_each_scans_windows(study):
    lengths = [dynamic.find_windows(scan, max_length=23).lengths for scan in SCANS.values()]
    counts = compute_connectivity(
        study, MeasureParameters(measure="dynamic", max_window=23)
    ).window_counts
    assert counts.tolist() == np.bincount(np.concatenate(lengths), minlength=24).tolist()


@pytest.mark.parametrize(("d", "has_site_column"), [(0.0, True), (0.3, False), (0.7, True)])
def test_d_is_recovered_at_a_filtered_minority_site_with_the_same_tr(d, has_site_column):
    series = fractal.add_long_memory(
        np.random.default_rng(0).normal(size=(400, 9 * 120)), np.full(9 * 120, d)
    )
    scans = np.split(series[200:], 9, axis=1)
    sections = butter(2, (0.01, 0.08), "band", fs=0.5, output="sos")
    scans[:3] = [
        sosfiltfilt(sections, x, axis=0, padtype="constant", padlen=199) for x in scans[:3]
    ]
    arrays = {f"s{index}": scan for index, scan in enumerate(scans)}
    sites = pd.DataFrame({"site": list("aaabbbbbb")}, list(arrays)) if has_site_column else None
    memory = fcdash.long_memory(fcdash.load(arrays, sites, tr=2)).tables["memory"].to_numpy()
    assert [memory[:3].mean(), memory[3:].mean()] == pytest.approx([d, d], abs=0.07)


def test_measures_side_by_side_use_the_scans_that_all_of_them_have():
    study = fcdash.load(SCANS | {"s00": SCANS["s00"][:30]}, regions=REGIONS, tr=2)
    for show in "mean", "scan":
        options = {"measures": "pearson,partial", "show": show}
        result = fcdash.compare_measures(study, **options)
        expected = fcdash.compare_measures(study, leave_out="s00", **options)
        assert result.headline == expected.headline
        assert_allclose(result.table("likeness"), expected.table("likeness"))
        assert sum("s00" in note for note in result.notes) == 2


def test_tangent_graph_measures_are_not_centred(study):
    result = fcdash.connectivity(study, measure="tangent", level="graph")
    assert "Median" in [highlight.name for highlight in result.highlights]


def test_a_continuous_study_label_is_refused_only_where_groups_are_needed():
    people = pd.DataFrame({"score": np.linspace(0.5, 9, len(SCANS))}, list(SCANS))
    study = fcdash.load(SCANS, participants=people, regions=REGIONS, tr=2, label="score")
    result = fcdash.connectivity(study)
    assert "the mean of 12 scans" in result.headline
    assert result.figure("distribution")["data"]
    with pytest.raises(InputError, match="continuous"):
        fcdash.connectivity(study, show="difference")
