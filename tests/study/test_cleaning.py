import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nilearn.signal import clean
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import CubicSpline
from scipy.signal import butter, sosfiltfilt

import fcdash
from fcdash.errors import InputError
from fcdash.study.load import load
from fcdash.study.missing_regions import select_missing_threshold
from tests.study.files import has_note, label_regions, read_single_scan, simulate_scan, write_files


def simulate_scans(n, **zeroed_regions):
    arrays = {f"s{seed}": simulate_scan(seed) for seed in range(n)}
    for name, regions in zeroed_regions.items():
        arrays[name][:, regions] = 0
    return arrays


def test_a_few_scans_with_missing_regions_are_excluded():
    study = load(simulate_scans(20, s3=[1]))
    assert (len(study.scans), len(study.regions)) == (19, 6) and has_note(study, "s3", "1 constant")


def test_a_region_missing_in_many_scans_is_excluded():
    arrays = simulate_scans(10, s1=[2], s2=[2], s3=[2], s4=[0, 1, 3])
    study = load(arrays)
    assert list(study.exclusions) == ["s4"] and study.regions["name"].tolist() == list("12456")
    assert_array_equal(study.series["s0"].read(), np.delete(arrays["s0"], 2, axis=1))
    assert (
        len(load(arrays, max_missing=0).scans) == 6
        and len(load(arrays, max_missing=3).regions) == 2
    )


def test_where_is_applied_before_regions_are_excluded():
    arrays = simulate_scans(6, s3=[1], s4=[1], s5=[1])
    sites = pd.DataFrame({"site": list("aaabbb")}, list(arrays))
    assert len(load(arrays, sites).regions) == 5
    assert len(load(arrays, sites, where={"site": "a"}).regions) == 6


@given(st.integers(0, 999), st.floats(0.02, 0.3))
def test_the_threshold_keeps_the_most_cells(seed, rate):
    missing = np.random.default_rng(seed).random((15, 12)) < rate
    tradeoff = select_missing_threshold(missing)
    common = missing[:, missing.mean(axis=0) <= 0.5]
    kept = (common[common.sum(axis=1) <= threshold] for threshold in range(13))
    best = max(len(rows) * (~rows.any(axis=0)).sum() for rows in kept)
    assert tradeoff.scans.sum() * tradeoff.regions.sum() == best
    assert not missing[np.ix_(tradeoff.scans, tradeoff.regions)].any()


def test_permuted_named_columns_change_no_result(tmp_path):
    frames = {f"{seed}.csv": label_regions(simulate_scan(seed)) for seed in range(4)}
    permuted = {
        name: frame.sample(frac=1, axis=1, random_state=i)
        for i, (name, frame) in enumerate(frames.items())
    }
    edges = [
        fcdash.connectivity(load(write_files(tmp_path / directory, files))).tables["features"]
        for directory, files in (("a", frames), ("b", permuted | {"0.csv": frames["0.csv"]}))
    ]
    pd.testing.assert_frame_equal(*edges)


def test_duplicates_are_flagged_and_stay_finite():
    arrays = simulate_scans(4)
    arrays["s0"][:, 4] = arrays["s0"][:, 1]
    study = load(
        {name: label_regions(x) for name, x in arrays.items()}
        | {"copy": label_regions(arrays["s2"]).iloc[:, ::-1]}
    )
    assert study.duplicate_scans == (("s2", "copy"),) and has_note(
        study, "Area B = Area E in 1 scan"
    )
    assert np.isfinite(fcdash.connectivity(study).tables["features"].to_numpy()).all()
    assert np.isfinite(fcdash.quality(study).tables["quality"]["similarity"]).all()


def test_isolated_missing_values_and_zeroed_volumes_are_censored():
    values = simulate_scan()
    values[3, 1], values[8, 2], values[20] = np.nan, np.inf, 0
    study = load({"a": values})
    assert np.flatnonzero(np.isnan(read_single_scan(study)).all(axis=1)).tolist() == [3, 8, 20]
    assert has_note(study, "3 volumes in 1 scan")


def test_a_scan_with_over_a_third_censored_is_excluded():
    arrays = simulate_scans(2)
    arrays["s0"][:14], arrays["s1"][:13] = np.nan, np.nan
    assert load(arrays).exclusions == {"s0": "35% of its volumes are censored or missing"}


HIGH_MOTION_VOLUMES = [0, 17, 18, 60, 99]


def write_with_confounds(directory, values):
    rng = np.random.default_rng(0)
    confounds = pd.DataFrame(rng.normal(size=(100, 3)), columns=["trans_x", "trans_y", "csf"])
    confounds["framewise_displacement"] = np.where(
        np.isin(range(100), HIGH_MOTION_VOLUMES), 0.9, 0.1
    )
    written = confounds.copy()
    written.loc[0, "trans_y"], confounds.loc[0, "trans_y"] = np.nan, confounds.loc[1, "trans_y"]
    stem = "sub-1_task-rest"
    write_files(
        directory,
        {
            f"{stem}_timeseries.tsv": label_regions(values),
            f"{stem}_desc-confounds_timeseries.tsv": written,
        },
    )
    return confounds


@pytest.mark.parametrize(
    "cleaning",
    [
        {},
        {"detrend": True},
        {"confounds": ["csf"]},
        {"low_pass": 0.1, "high_pass": 0.01, "detrend": True},
    ],
)
def test_spikes_in_censored_volumes_change_no_result(tmp_path, cleaning):
    values = simulate_scan(volumes=100)
    spiked = values.copy()
    spiked[HIGH_MOTION_VOLUMES] += 1e4
    results = []
    for directory, written in (("a", values), ("b", spiked)):
        write_with_confounds(tmp_path / directory, written)
        results.append(
            read_single_scan(load(tmp_path / directory, censor_fd=0.5, tr=2, **cleaning))
        )
    assert_array_equal(*results)
    assert np.flatnonzero(np.isnan(results[0][:, 0])).tolist() == HIGH_MOTION_VOLUMES


def test_cleaning_equals_nilearn(tmp_path):
    values = simulate_scan(volumes=100)
    confounds = write_with_confounds(tmp_path, values)
    common = {"detrend": True, "low_pass": 0.1, "high_pass": 0.01}
    for first in (0, 4):
        study = load(tmp_path, tr=2, drop_first=first, confounds="trans_*", **common)
        regressors = confounds[["trans_x", "trans_y"]].to_numpy()[first:]
        expected = clean(values[first:], t_r=2, standardize=None, confounds=regressors, **common)
        assert_allclose(read_single_scan(study), expected, atol=1e-9)


def test_detrending_keeps_the_real_time_axis():
    values = simulate_scan(volumes=100)
    values[20:45] = np.nan
    drifting = values + np.arange(100)[:, None]
    assert_allclose(
        *(read_single_scan(load({"a": x}, detrend=True)) for x in (values, drifting)), atol=1e-9
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"low_pass": 0.1}, "needs the repetition time"),
        ({"low_pass": 0.3, "tr": 2}, "below 0.25 Hz"),
        ({"low_pass": 1e-6, "tr": 2}, "at least 0.031 Hz wide"),
        ({"censor_fd": 0.5}, "no confounds file"),
        ({"band": (0.01, 0.1)}, "needs the repetition time"),
    ],
)
def test_cleaning_errors_name_the_missing_input(options, message):
    with pytest.raises(InputError, match=message):
        load(simulate_scans(2), **options)


def test_scans_with_one_tr_share_their_median_band():
    simulate_noise = np.random.default_rng(0).normal(size=(4, 200, 30))
    arrays = {
        f"s{i}": clean(x, t_r=2, low_pass=high)
        for i, (x, high) in enumerate(zip(simulate_noise, (0.08, 0.1, 0.12, None), strict=True))
    }
    study = load(arrays, pd.DataFrame({"TR": [2, 2, 2, 3]}, list(arrays)))
    bands = [series.band for series in study.series.values()]
    assert bands[0] == bands[1] == bands[2] and bands[3] == (0, 0.5)
    assert bands[0][1] / 2 == pytest.approx(0.1, abs=0.015)
    selections = load(arrays, tr=2, band=(0.01, 0.08)).series["s0"]
    assert selections.band == (0.02, 0.16) and selections.key != study.series["s0"].key


def test_a_series_is_serialized_without_its_values():
    series = load({"a": simulate_scan(volumes=500, regions=50)}).series["a"]
    serialized = pickle.dumps(series)
    assert len(serialized) < 1000
    assert_array_equal(pickle.loads(serialized).read(), simulate_scan(volumes=500, regions=50))


def test_censoring_with_a_filter_equals_interpolating_first(tmp_path):
    values = simulate_scan(volumes=100)
    confounds = write_with_confounds(tmp_path, values)
    study = load(tmp_path, tr=2, censor_fd=0.5, low_pass=0.1, high_pass=0.01, confounds="csf")
    kept = np.setdiff1d(range(100), HIGH_MOTION_VOLUMES)
    signals = CubicSpline(kept, np.column_stack([values, confounds["csf"]])[kept])(range(1, 99))
    sections = butter(5, [0.01, 0.1], "bandpass", output="sos", fs=0.5)
    filtered = sosfiltfilt(sections, signals, axis=0)[kept - 1]
    series, regressor = filtered[:, :-1], filtered[:, -1:] - filtered[:, -1].mean()
    expected = series - regressor @ np.linalg.lstsq(regressor, series)[0]
    assert_allclose(read_single_scan(study)[kept], expected, atol=1e-8)


@pytest.mark.parametrize("has_site_column", [True, False])
def test_a_filtered_minority_site_keeps_its_band(has_site_column):
    noise = np.random.default_rng(0).normal(size=(9, 200, 30))
    sections = butter(2, 0.16, output="sos", fs=1)
    arrays = {
        f"s{i}": sosfiltfilt(sections, x, axis=0) if i < 3 else x for i, x in enumerate(noise)
    }
    sites = pd.DataFrame({"site": list("aaabbbbbb")}, list(arrays)) if has_site_column else None
    series = load(arrays, sites, tr=2).series
    (fitted,) = series["s0"].filters
    assert (
        fitted.high == pytest.approx(0.16, abs=0.02) and 0.1 < series["s0"].band[1] <= fitted.high
    )
    assert (series["s8"].band, series["s8"].filters) == ((0, 0.5), ())


@pytest.mark.parametrize("padding", [0, np.nan])
def test_padding_is_not_volumes(padding):
    stack = np.full((3, 90, 6), padding, float)
    scans = [simulate_scan(seed, length) for seed, length in enumerate([30, 60, 90])]
    for padded, values in zip(stack, scans, strict=True):
        padded[: len(values)] = values
    study = load(stack)
    for series, values in zip(study.series.values(), scans, strict=True):
        assert_array_equal(series.read(), values)
    assert has_note(study, "scan1 and scan2", "padding")
