import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from fcdash.io.records import AmbiguousInputError
from fcdash.study.load import load
from tests.study.files import has_note, label_regions, read_single_scan, simulate_scan, write_files


def simulate_noise(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def simulate_white_networks(seed, volumes, regions):
    """Networks of neighbours, so that the region axis is the smoother one."""
    return simulate_noise(seed, volumes, regions // 5).repeat(5, axis=1) + simulate_noise(
        seed + 99, volumes, regions
    )


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    "scans",
    [
        [simulate_scan(seed, 30, 30) for seed in range(4)],
        [simulate_scan(seed, 30, 50) for seed in range(4)],
        [simulate_white_networks(seed, 40, 40) for seed in range(4)],
        [simulate_noise(seed, 20 + seed, 30) for seed in range(3)],
        [simulate_scan(0, 30, 50)],
        [simulate_noise(0, 30, 50) + 100 * simulate_noise(1, 50)],
    ],
    ids=["square", "more regions", "white in time", "lengths differ", "smooth", "baselines"],
)
def test_both_orientations_are_detected(tmp_path, scans, transposed):
    study = load(
        write_files(tmp_path, {f"{i}.txt": x.T if transposed else x for i, x in enumerate(scans)})
    )
    assert_array_equal(study.series["0"].read(), scans[0])
    assert has_note(study, "Rows are regions" if transposed else "Rows are volumes")


@pytest.mark.parametrize(
    "values",
    [
        simulate_noise(0, 60, 20),
        9 * simulate_noise(0, 60, 2).repeat(10, axis=1) + 5 * simulate_noise(1, 60, 20),
    ],
)
def test_orientation_without_evidence_is_ambiguous(tmp_path, values):
    write_files(tmp_path, {"a.txt": values})
    with pytest.raises(AmbiguousInputError, match=r"a\.txt is ambiguous: 60 volumes of 20 regions"):
        load(tmp_path)
    assert_array_equal(read_single_scan(load(tmp_path, orientation="region_rows")), values.T)


def test_a_few_smooth_regions_need_no_option(tmp_path):
    assert_array_equal(
        read_single_scan(load(write_files(tmp_path, {"a.txt": simulate_scan(0, 60, 6)}))),
        simulate_scan(0, 60, 6),
    )


def test_a_file_with_a_header_orients_the_others(tmp_path):
    files = {"a.csv": label_regions(simulate_noise(0, 30, 20)), "b.csv": simulate_noise(1, 20, 50)}
    assert_array_equal(load(write_files(tmp_path, files)).series["b"].read(), files["b.csv"].T)


@pytest.mark.parametrize("transposed", [False, True])
def test_the_signals_override_a_generic_header(tmp_path, transposed):
    scans = [simulate_scan(seed, 40, 30) for seed in range(4)]
    frames = [pd.DataFrame(x.T if transposed else x).add_prefix("data") for x in scans]
    study = load(write_files(tmp_path, {f"s{i}.csv": frame for i, frame in enumerate(frames)}))
    assert_array_equal(study.series["s0"].read(), scans[0])


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("suffix", [".npy", ".mat"])
def test_a_stack_has_its_scans_at_either_end(tmp_path, axis, suffix):
    stack = np.stack([simulate_scan(seed, 60, 20) for seed in range(12)], axis)
    np.save(tmp_path / "all.npy", stack)
    savemat(tmp_path / "all.mat", {"data": stack})
    study = load(tmp_path / f"all{suffix}")
    assert_array_equal(
        [series.read() for series in study.series.values()], np.moveaxis(stack, axis, 0)
    )


def test_one_transposed_file(tmp_path):
    files = {f"{seed}.txt": simulate_scan(seed, 60, 20) for seed in range(4)} | {
        "4.txt": simulate_scan(4, 60, 20).T
    }
    assert_array_equal(
        load(write_files(tmp_path, files)).series["4"].read(), simulate_scan(4, 60, 20)
    )


def test_a_file_that_lacks_a_region_does_not_transpose_the_study(tmp_path):
    files = {f"{seed}.txt": simulate_scan(seed, 30, 50) for seed in range(4)} | {
        "4.txt": simulate_scan(4, 30, 49)
    }
    study = load(write_files(tmp_path, files))
    assert len(study.regions) == 50 and list(study.exclusions) == ["4"]


def test_two_widths_without_a_majority_are_refused_by_name(tmp_path):
    write_files(tmp_path, {"a.1D": simulate_scan(0, 40, 6), "b.1D": simulate_scan(0, 50, 7)})
    with pytest.raises(AmbiguousInputError, match="6 in a; 7 in b") as raised:
        load(tmp_path)
    assert raised.value.choices == ("a.1D", "b.1D")


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize(
    "scans",
    [
        [simulate_scan(seed, 60, 12) for seed in range(4)],
        [simulate_noise(seed, 30 + seed, 12) for seed in range(4)],
    ],
    ids=["pattern", "lengths"],
)
def test_arrays_that_are_clearly_transposed_are_read_so(scans, convert):
    arrays = {f"s{index}": convert(values.T) for index, values in enumerate(scans)}
    study = load(arrays)
    assert_array_equal(study.series["s1"].read(), scans[1])
    assert has_note(study, "Rows are regions")


def test_arrays_without_evidence_are_volumes_by_regions():
    arrays = {f"s{seed}": simulate_noise(seed, 12, 60) for seed in range(4)}
    assert len(load(arrays).regions) == 60


def test_drifts_that_repeat_are_not_taken_for_regions(tmp_path):
    scans = {f"s{seed}.txt": simulate_noise(seed, 160, 100).cumsum(axis=0) for seed in range(8)}
    assert len(load(scans).regions) == 100
    assert len(load(write_files(tmp_path, scans)).regions) == 100
