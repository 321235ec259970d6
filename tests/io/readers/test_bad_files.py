"""An invalid file is reported with its cause, quickly, and the other files still load."""

import errno
import io
import os
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from fcdash.errors import InputError
from fcdash.study.load import load
from tests.study.files import has_note, label_regions, simulate_scan, write_files, write_zip

VALID_FILES = {f"good{seed}.csv": label_regions(simulate_scan(seed)) for seed in range(3)}
TEXT = label_regions(simulate_scan(9)).to_csv(index=False)
LINES = TEXT.splitlines(keepends=True)


def serialize(save, *args):
    content = io.BytesIO()
    save(content, *args)
    return content.getvalue()


INVALID_FILES = {
    "empty.csv": ("", "it is empty"),
    "header.csv": (LINES[0], "no rows"),
    "binary.csv": (np.random.default_rng(0).bytes(4000), "binary"),
    "cut.csv": (TEXT[:-20], "truncated"),
    "ragged.csv": ("".join([*LINES[:7], "1,2\n", *LINES[7:]]), "line 8 has 2 values"),
    "long_first.csv": ("".join(["1.5," * 8 + "2\n", *LINES[1:]]), "line 1 has 9 values"),
    "word.csv": ("".join([*LINES[:3], "1,2,oops,4,5,6\n", *LINES[3:]]), "line 4 has 'oops'"),
    "true.csv": ("".join([*LINES[:3], "1,2,true,4,5,6\n", *LINES[3:]]), "line 4 has 'true'"),
    "list.csv": ("".join([*LINES[:3], "1,2,[3],4,5,6\n", *LINES[3:]]), "line 4 has '[3]'"),
    "short.csv": ("".join(LINES[:4]), "too short"),
    "flat.csv": (label_regions(np.zeros((40, 6))), "fewer than two of its regions vary"),
    "narrow.csv": (simulate_scan(regions=5), "5 unnamed regions"),
    "other.csv": (
        label_regions(simulate_scan()).add_prefix("Other "),
        "not those of the other scans",
    ),
    "two.csv": (
        label_regions(simulate_scan()).assign(code=[7] * 20 + [9] * 20),
        "'code' holds repeated labels",
    ),
    "cut.npy": (serialize(np.save, simulate_scan())[:-99], "truncated"),
    "objects.npy": (serialize(np.save, np.array([{}, {}])), "Python objects"),
    "vector.npy": (serialize(np.save, np.arange(9.0)), "shape is (9,)"),
    "complex.npy": (serialize(np.save, simulate_scan() * 1j), "real numbers"),
    "cut.mat": (serialize(savemat, {"x": simulate_scan()})[:300], "truncated"),
    "text.xlsx": (TEXT, "not a .xlsx file"),
    "text.nii": (TEXT, "not a .nii file"),
    "cut.zip": (b"PK\x03\x04" + b"0" * 50, "damaged"),
    "all.tar": (b"0" * 50, "unpack it"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_an_invalid_file_is_excluded_with_its_cause(tmp_path, name):
    content, cause = INVALID_FILES[name]
    study = load(write_files(tmp_path, VALID_FILES | {name: content}))
    assert list(study.scans.index) == ["good0", "good1", "good2"]
    assert has_note(study, name.partition(".")[0], cause), study.notes


def test_nothing_usable_is_an_error_with_the_causes(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv: it is empty"):
        load(write_files(tmp_path, {"a.csv": ""}))
    with pytest.raises(InputError, match="no file or directory named 'nowhere'"):
        load("nowhere")


def test_a_participants_table_without_rows_is_refused(tmp_path):
    write_files(tmp_path, {"people.csv": "participant_id,age\n"})
    with pytest.raises(InputError, match=r"people\.csv .* no rows"):
        load({"a": simulate_scan()}, tmp_path / "people.csv")


def test_names_in_an_archive_are_only_labels(tmp_path):
    inner = write_zip(tmp_path / "inner.zip", VALID_FILES).read_bytes()
    names = {
        "../up.csv": VALID_FILES["good0.csv"],
        "/root.csv": VALID_FILES["good1.csv"],
        "inner.zip": inner,
    }
    (tmp_path / "in").mkdir()
    study = load(write_zip(tmp_path / "in/all.zip", names))
    assert sorted(study.scans.index) == ["root", "up"]
    assert has_note(study, "inner.zip", "archive inside an archive")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["all.zip", "in", "inner.zip"]


@pytest.mark.parametrize(
    ("setting", "values", "cause"),
    [
        ("REGIONS", simulate_scan(volumes=30, regions=60), "limit of 50 regions"),
        ("REGIONS", simulate_scan(volumes=70, regions=60), "limit of 50 regions"),
        ("VOLUMES", simulate_scan(volumes=60), "limit of 50 volumes"),
    ],
)
def test_limits_on_a_scan(tmp_path, monkeypatch, setting, values, cause):
    monkeypatch.setenv(f"FCDASH_MAX_{setting}", "50")
    study = load(write_files(tmp_path, VALID_FILES | {"big.csv": label_regions(values)}))
    assert len(study.scans) == 3 and has_note(study, "big", cause, f"FCDASH_MAX_{setting}")


@pytest.mark.parametrize(
    ("owner", "function", "name"), [(os, "scandir", "site"), (Path, "open", "site/a.csv")]
)
def test_a_path_without_read_permission_is_named(tmp_path, monkeypatch, owner, function, name):
    write_files(tmp_path, VALID_FILES | {"site/a.csv": TEXT})
    original = getattr(owner, function)

    def deny_access(path, *args, **kwargs):  # chmod does not restrict root
        if str(path).rstrip(os.sep) == str(tmp_path / name):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return original(path, *args, **kwargs)

    monkeypatch.setattr(owner, function, deny_access)
    study = load(tmp_path)
    assert len(study.scans) == 3
    assert study.exclusions == {f"{tmp_path.name}/{name}": "permission denied"}


@pytest.mark.parametrize("is_zipped", [False, True])
def test_an_import_past_the_size_limit_is_refused_whole(tmp_path, monkeypatch, is_zipped):
    write_files(tmp_path, VALID_FILES | {"report.html": "x" * 100_000})
    monkeypatch.setenv("FCDASH_MAX_UNPACKED_GB", "0.00001")
    assert len(load(tmp_path).scans) == 3
    files = {f"more{number}.csv": TEXT for number in range(5)}
    write_zip(tmp_path / "more.zip", files) if is_zipped else write_files(tmp_path, files)
    with pytest.raises(InputError, match="FCDASH_MAX_UNPACKED_GB"):
        load(tmp_path)


@pytest.mark.parametrize("kind", ["series", "matrices", "table", "stacked tables"])
def test_a_study_past_the_scan_limit_is_refused(tmp_path, monkeypatch, kind):
    table = label_regions(simulate_scan(volumes=3)).assign(scan=list("abc"))
    inputs = {
        "series": {"series": write_files(tmp_path / "scans", VALID_FILES)},
        "matrices": {"series": np.stack([np.corrcoef(simulate_scan(i).T) for i in range(3)])},
        "table": {"tables": {"t": table}},
        "stacked tables": {
            "tables": write_files(tmp_path / "sites", {"a/t.csv": table[:2], "b/t.csv": table[2:]})
        },
    }[kind]
    monkeypatch.setenv("FCDASH_MAX_SCANS", "3")
    assert len(load(**inputs).scans) == 3
    monkeypatch.setenv("FCDASH_MAX_SCANS", "2")
    with pytest.raises(InputError, match="limit of 2 in a study"):
        load(**inputs)


def measure_peak_memory(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def make_npy_header(shape):
    return serialize(
        np.lib.format.write_array_header_1_0,
        {"shape": shape, "descr": "<f8", "fortran_order": False},
    )


@pytest.mark.parametrize(
    ("name", "start", "unit", "cause"),
    [
        ("tall.csv", b"", b"1.5,2.25,3.5,4,5,6\n", "20,000 volumes"),
        ("wide.csv", b"", b"1.5,", "20,000 volumes"),
        ("zeros.csv", b"", b"\0", "binary"),
        ("huge.npy", make_npy_header((50_000, 40_000)), b"\0", "1,200 regions"),
    ],
    ids=["tall", "wide", "zeros", "npy"],
)
def test_an_oversized_file_is_refused_without_being_loaded(tmp_path, name, start, unit, cause):
    path = write_zip(tmp_path / "all.zip", VALID_FILES)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(name, start + unit * (40_000_000 // len(unit)))
    study, peak = measure_peak_memory(lambda: load(path))
    assert len(study.scans) == 3 and has_note(study, name, cause), study.notes
    assert peak < 20e6


def test_memory_does_not_grow_with_the_scans(tmp_path):
    def measure_import(n_scans):
        directory = tmp_path / str(n_scans)
        directory.mkdir()
        for seed in range(n_scans):
            np.save(directory / f"{seed}.npy", simulate_scan(seed, 400, 100))
        return measure_peak_memory(lambda: load(directory))[1]

    assert measure_import(80) - measure_import(16) < 2 * simulate_scan(0, 400, 100).nbytes
