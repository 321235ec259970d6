import hashlib

import numpy as np
import pytest

import fcdash
from fcdash.errors import InputError
from fcdash.io.records import AmbiguousInputError
from fcdash.study.load import load
from tests.study.files import label_regions, simulate_scan, write_files


def load_named_files(directory, names, **options):
    return load(
        write_files(
            directory, {name: label_regions(simulate_scan(i)) for i, name in enumerate(names)}
        ),
        **options,
    )


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["x/a.csv", "y/b.csv"], ["a", "b"]),
        (["s01/func/timeseries.csv", "s02/func/timeseries.csv"], ["s01", "s02"]),
        (["pre/a.csv", "pre/b.csv", "post/a.csv"], ["post_a", "pre_a", "pre_b"]),
        (["a.csv", "a.tsv"], ["a", "a (2)"]),
    ],
)
def test_scan_names(tmp_path, files, names):
    assert list(load_named_files(tmp_path, files).scans.index) == names


@pytest.mark.parametrize(
    "patterns",
    [
        ["sub-{}_atlas-Schaefer100_timeseries.tsv", "sub-{}_atlas-Schaefer1000_timeseries.tsv"],
        ["sub-{}_atlas-A_desc-gsr_timeseries.tsv", "sub-{}_atlas-A_timeseries.tsv"],
        ["cpac/filt_global/{}_rois_aal.csv", "cpac/nofilt_global/{}_rois_aal.csv"],
        ["s{}.csv", "s{}_filtered.csv"],
        ["ROISignals_FunImgARCW/ROISignals_{}.txt", "ROISignals_FunImgARCWF/ROISignals_{}.txt"],
        ["sub-{}_seg-Gordon_timeseries.tsv", "sub-{}_seg-GordonSub_timeseries.tsv"],
    ],
)
def test_each_suggested_pattern_selects_one_variant(tmp_path, patterns):
    with pytest.raises(AmbiguousInputError, match="several atlases") as raised:
        load_named_files(tmp_path, [pattern.format(n) for pattern in patterns for n in (1, 2)])
    selections = [
        set(load(tmp_path, match=match).import_summary.files.values())
        for match in raised.value.choices
    ]
    assert [len(files) for files in selections] == [2, 2] and not selections[0] & selections[1]


def test_a_pattern_that_matches_nothing(tmp_path):
    with pytest.raises(InputError, match=r"No scan's path matches 'zzz'"):
        load_named_files(tmp_path, ["a.csv"], match="zzz")


def test_inputs_are_recorded_with_their_hashes(tmp_path):
    (input_file,) = load_named_files(tmp_path, ["a.csv"]).inputs
    assert input_file.sha256 == hashlib.sha256((tmp_path / "a.csv").read_bytes()).hexdigest()
    assert (input_file.name, input_file.path) == (f"{tmp_path.name}/a.csv", str(tmp_path))


def test_files_that_name_no_variant_can_be_selected(tmp_path):
    files = {
        "one/x.csv": label_regions(simulate_scan()),
        "two/y_1.tsv": label_regions(simulate_scan(1)),
    }
    write_files(tmp_path, files | {"three/s_atlas-aal.csv": label_regions(simulate_scan(2, 50, 9))})
    with pytest.raises(AmbiguousInputError) as raised:
        load(tmp_path)
    selections = [list(load(tmp_path, match=choice).series) for choice in raised.value.choices]
    assert sorted(selections) == [["s_atlas-aal"], ["x"], ["y_1"]]


@pytest.mark.parametrize("output", ["site_a", "site_a/results", "."])
def test_only_result_files_are_skipped(tmp_path, output):
    files = [f"site_{site}/{site}{number}.csv" for site in "ab" for number in range(3)]
    study = load_named_files(tmp_path, files)
    fcdash.connectivity(study).save(tmp_path / output)
    reloaded = load(tmp_path)
    assert list(reloaded.scans.index) == list(study.scans.index)
    assert not reloaded.tables and not reloaded.exclusions


def test_hidden_files_are_skipped(tmp_path):
    files = ["a.csv", "._a.csv", "~$a.csv", ".git/b.csv", "__MACOSX/c.csv"]
    assert list(load_named_files(tmp_path, files).scans.index) == ["a"]


def test_match_reports_why_its_files_failed(tmp_path):
    write_files(tmp_path, {"tracts.txt": np.random.default_rng(0).random((6, 6)) * (1 - np.eye(6))})
    with pytest.raises(InputError, match=r"tracts\.txt: .* not symmetric"):
        load_named_files(tmp_path, ["bold.csv"], match="tracts")


def test_a_concatenation_under_any_name_counts_once(tmp_path):
    runs = {"a_first.txt": simulate_scan(0), "a_second.txt": simulate_scan(1, volumes=50)}
    study = load(write_files(tmp_path, runs | {"a_all.txt": np.vstack(list(runs.values()))}))
    assert list(study.series) == ["a_first", "a_second"]


def test_copies_in_directories_named_after_their_format_count_once(tmp_path):
    write_files(tmp_path, {"csv/a.csv": simulate_scan(), "tsv/a.tsv": simulate_scan()})
    assert list(load(tmp_path).series) == ["a"]
