import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import logm
from sklearn.covariance import ledoit_wolf

import fcdash
from fcdash.errors import ParameterError
from fcdash.features.measures import get_feature_names
from fcdash.features.parameters import FeatureParameters
from fcdash.features.pipeline import build_pipeline, fit_pipeline
from fcdash.features.preparation import select_features
from fcdash.methods.connectivity.segments import select_volume_count, split_valid_volumes

REGIONS = pd.DataFrame({"name": list("abcdef"), "network": ["Visual", "Default"] * 3})


def make_series(*lengths):
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(6, 6))
    return {f"scan{i}": rng.normal(size=(length, 6)) @ mixing for i, length in enumerate(lengths)}


def compute_features(study, **keywords):
    return select_features(study, FeatureParameters(**keywords))


def test_log_euclidean_equals_scipy():
    series = make_series(80, 90)
    expected = logm((np.corrcoef(series["scan1"].T) + np.eye(6)) / 2)[np.triu_indices(6, 1)]
    features = compute_features(fcdash.load(series), measure="log_euclidean")
    assert_allclose(features.values[1], expected, atol=1e-6)


def test_log_euclidean_on_abide(abide_series):
    study = fcdash.load({"scan": abide_series("NYU_0050952")}, orientation="time_rows")
    value = compute_features(study, measure="log_euclidean").values[0, 0]
    assert value == pytest.approx(-0.00896, abs=5e-6)


def test_a_longer_scan_averages_segments_of_the_common_count():
    def compute_partial(segment):
        precision = np.linalg.inv(ledoit_wolf(segment)[0])
        return -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])

    series = make_series(80, 120)
    series["scan1"][10:20] = np.nan
    valid = np.delete(series["scan1"], np.s_[10:20], axis=0)
    features = compute_features(fcdash.load(series), measure="partial")
    expected = (compute_partial(valid[:80]) + compute_partial(valid[30:])) / 2
    assert features.n_volumes == 80
    assert features.values[1, 0] == pytest.approx(np.arctanh(expected), abs=1e-6)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [([150] * 19 + [60], 150), ([150] * 19 + [110], 110), ([300] * 14 + [100] * 6, 100)],
)
def test_only_a_few_far_shorter_scans_are_excluded(counts, expected):
    assert select_volume_count(np.array(counts)) == expected


@given(st.integers(10, 400), st.integers(10, 400))
def test_segments_have_equal_length_and_cover_the_scan(first, second):
    length, total = sorted([first, second])
    segments = split_valid_volumes(np.arange(total, dtype=float)[:, None], length)
    assert {len(segment) for segment in segments} == {length}
    assert total - len(np.unique(segments)) <= 0.05 * length


@pytest.mark.parametrize("measure", ["partial", "tangent", "dynamic"])
def test_more_or_censored_volumes_of_the_same_signal_change_nothing(measure):
    short, other = make_series(80, 80).values()
    censored = np.insert(short, [20] * 6 + [50] * 8, np.nan, axis=0)
    expected, *others = (
        compute_features(fcdash.load({"first": first, "second": other}), measure=measure).values
        for first in (short, np.tile(short, (3, 1)), censored)
    )
    assert_allclose(others, [expected, expected], atol=1e-4)
    assert np.abs(expected[0] - expected[1]).max() > 1e-3


def test_network_level_averages_fisher_z():
    series = make_series(80, 90)
    study = fcdash.load(series, regions=REGIONS)
    features = compute_features(study, level="network")
    z = np.arctanh(np.corrcoef(series["scan0"].T) - np.eye(6))
    expected = {
        "Default ~ Default": z[1::2, 1::2].sum() / 6,
        "Default ~ Visual": z[1::2, ::2].mean(),
        "Visual ~ Visual": z[::2, ::2].sum() / 6,
    }
    names = get_feature_names(study, "pearson", features.columns, "network")
    assert dict(zip(names, features.values[0], strict=True)) == pytest.approx(expected, abs=1e-6)


def test_graph_features_of_a_subset_are_named_after_its_regions():
    study = fcdash.load(make_series(80, 90), regions=REGIONS)
    features = compute_features(study, level="graph", only_regions=list("bcdef"))
    names = get_feature_names(study, "pearson", features.columns, "graph")
    assert [name[-1] for name in names[:5]] == list("bcdef")
    assert len(names) == features.values.shape[1] == 3 * 5 + 3
    assert "mean_connectivity" in features.sample.default_covariates


@pytest.mark.parametrize("level", ["network", "graph"])
@pytest.mark.parametrize("volume_counts", [(80, 80, 80), (80, 130, 200)])
def test_the_fold_pipeline_reaches_the_same_level(level, volume_counts):
    study = fcdash.load(make_series(*volume_counts), regions=REGIONS)
    parameters = FeatureParameters(measure="tangent", level=level)
    features = select_features(study, parameters)
    values, pipeline = build_pipeline(study, parameters, features)
    assert_allclose(fit_pipeline(pipeline, values, features.sample), features.values, atol=1e-6)


def test_network_level_needs_networks():
    with pytest.raises(ParameterError) as error:
        compute_features(fcdash.load(make_series(80, 90)), level="network")
    assert error.value.parameter == "level"


def test_a_setting_of_another_measure_is_noted():
    features = compute_features(fcdash.load(make_series(80, 90)), wavelet="haar")
    assert [note.split()[0] for note in features.notes] == ["wavelet"]


def test_graph_measures_do_not_depend_on_scan_length():
    first, second, third = make_series(80, 80, 80).values()
    apart, joined = (
        compute_features(fcdash.load({"a": a, "b": b}, regions=REGIONS), level="graph").values
        for a, b in [(first, second), (np.vstack([first, second]), third)]
    )
    assert_allclose(joined[0], apart.mean(axis=0), atol=1e-5)
