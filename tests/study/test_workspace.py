import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fcdash
from fcdash.datasets.demos import create_demo
from fcdash.errors import InputError
from fcdash.runtime.progress import listen_to_progress
from fcdash.study import changes, cohort, uploads, workspace
from fcdash.study.load import load
from tests.study.files import label_regions, simulate_scan, write_files

pytestmark = pytest.mark.usefixtures("empty_workspace")
PARTICIPANTS = pd.DataFrame({"id": ["s0", "s1", "s2", "s3"], "dx": list("aabb")})


@pytest.fixture
def scan_directory(tmp_path):
    scans = {f"s{seed}.csv": label_regions(simulate_scan(seed)) for seed in range(3)}
    return write_files(tmp_path / "mine", scans | {"participants.csv": PARTICIPANTS})


def list_stored_files(home):
    return sorted(path for path in (home / "studies").rglob("*") if path.is_file())


def run_python(code, *args):
    imports = "import os, sys; from fcdash.study import revisions, workspace; "
    return subprocess.run([sys.executable, "-c", imports + code, *map(str, args)]).returncode


def test_a_stored_study_equals_a_loaded_one_and_outlives_its_files(scan_directory):
    study_id, expected = workspace.create_study(scan_directory), load(scan_directory)
    for file in scan_directory.iterdir():
        file.unlink()
    study = workspace.open_study(study_id)
    assert study.key == expected.key and study is workspace.open_study(study_id)
    assert_array_equal(study.series["s1"].read(), simulate_scan(1))
    assert [input_file.sha256 for input_file in study.inputs] == [
        input_file.sha256 for input_file in expected.inputs
    ]
    assert list(workspace.open_study(study_id, {"dx": "b"}).series) == ["s2"]


def test_single_precision_takes_half_the_disk_and_reads_back_equal(empty_workspace):
    single, double = simulate_scan(0, 400, 50).astype(np.float32), simulate_scan(1, 400, 50)
    double[0] = 1
    study = workspace.open_study(workspace.create_study({"single": single, "double": double}))
    for name, values in {"single": single, "double": double}.items():
        assert study.series[name].read().dtype == float
        assert_array_equal(study.series[name].read(), values)
    stored = sum(file.stat().st_size for file in empty_workspace.rglob("studies/*/data/*.npy"))
    assert stored < 1.01 * (single.nbytes + double.nbytes)


def test_list_rename_and_delete(scan_directory, empty_workspace):
    first, second = (
        workspace.create_study(scan_directory),
        workspace.create_study(scan_directory, name="Pilot"),
    )
    workspace.rename_study(first, " <b>Main</b> ")
    listing = [
        (metadata.id, metadata.name, metadata.n_scans) for metadata in workspace.list_studies()
    ]
    assert listing == [(second, "Pilot", 3), (first, "<b>Main</b>", 3)]
    for study_id in (first, second):
        workspace.delete_study(study_id)
    assert not list_stored_files(empty_workspace)
    for study_id in (first, "../locks"):
        with pytest.raises(InputError, match="not in the workspace"):
            workspace.open_study(study_id)


def test_adding_a_scan_cleans_only_that_scan(scan_directory, tmp_path, monkeypatch):
    study_id = workspace.create_study(scan_directory)
    before = workspace.open_study(study_id)
    calls, clean_scan = [], cohort.clean_scan
    monkeypatch.setattr(cohort, "clean_scan", lambda *args: calls.append(args) or clean_scan(*args))
    workspace.add_files(
        study_id, write_files(tmp_path / "late", {"s3.csv": label_regions(simulate_scan(3))})
    )
    after = workspace.open_study(study_id)
    assert len(calls) == 1 and after.scans["dx"].tolist() == list("aabb")
    assert after.series["s0"].key == before.series["s0"].key


def test_replaced_table_is_deleted_with_the_history(scan_directory, empty_workspace):
    study_id = workspace.create_study(
        scan_directory, PARTICIPANTS.assign(secret="private"), label="secret"
    )
    workspace.add_files(study_id, participants=PARTICIPANTS.assign(dx=list("xyzz")))
    assert workspace.open_study(study_id).scans["dx"].tolist() == list("xyz")
    changes.clear_history(study_id)
    assert not any(b"private" in file.read_bytes() for file in list_stored_files(empty_workspace))


def test_ambiguity_is_resolved_without_a_second_upload(tmp_path):
    values = np.random.default_rng(0).normal(size=(20, 30))
    study_id = workspace.create_study(write_files(tmp_path / "mine", {"a.txt": values}))
    assert workspace.read_metadata(study_id).ambiguous_option == "orientation"
    with pytest.raises(InputError, match="is ambiguous"):
        workspace.open_study(study_id)
    workspace.set_options(study_id, orientation="region_rows")
    assert_array_equal(workspace.open_study(study_id).series["a"].read(), values.T)


def test_cleaning_can_be_undone(scan_directory):
    study_id = workspace.create_study(scan_directory, detrend=True)
    assert not np.allclose(workspace.open_study(study_id).series["s0"].read(), simulate_scan(0))
    workspace.set_options(study_id, detrend=False)
    assert_array_equal(workspace.open_study(study_id).series["s0"].read(), simulate_scan(0))


def test_a_change_that_fails_changes_nothing(scan_directory, empty_workspace, monkeypatch):
    study_id = workspace.create_study(scan_directory)
    stored, study = list_stored_files(empty_workspace), workspace.open_study(study_id)

    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def interrupt(label, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(InputError, match="No ID"):
        workspace.set_options(study_id, id_column="dx")
    with pytest.raises(InputError, match="repetition time"):
        workspace.set_options(study_id, low_pass=0.1)
    with listen_to_progress(interrupt), pytest.raises(KeyboardInterrupt):
        workspace.add_files(study_id, {"s3": simulate_scan(3), "s4": simulate_scan(4)})
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    for apply_change in (
        lambda: workspace.add_files(study_id, {"s3": simulate_scan(3)}),
        lambda: workspace.set_options(study_id, detrend=True),
        lambda: workspace.create_study(scan_directory),
    ):
        with pytest.raises(InputError, match="No space left"):
            apply_change()
    assert list_stored_files(empty_workspace) == stored and workspace.open_study(study_id) is study


def test_killed_import_in_another_process_is_swept(scan_directory, empty_workspace):
    study_id = workspace.create_study(scan_directory)
    assert workspace.open_study(study_id).series["s0"].tr is None
    code = (
        "workspace.set_options(sys.argv[1], tr=2); "
        "revisions.build_cohort = lambda *_: os._exit(9); workspace.create_study(sys.argv[2])"
    )
    assert run_python(code, study_id, scan_directory) == 9
    assert workspace.open_study(study_id).series["s0"].tr == 2
    assert [metadata.id for metadata in workspace.list_studies()] == [study_id]
    workspace.create_study(scan_directory)
    assert len(list((empty_workspace / "studies").iterdir())) == 2


def test_concurrent_changes_are_all_kept(scan_directory):
    study_id = workspace.create_study(scan_directory)

    def apply_change(seed):
        workspace.add_files(study_id, {f"new{seed}": simulate_scan(seed)})
        return len(workspace.open_study(study_id).scans)

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(apply_change, range(10, 18))) == 11


def test_another_format_is_listed_but_not_misread(scan_directory, empty_workspace):
    study_id = workspace.create_study(scan_directory)
    path = empty_workspace / "studies" / study_id / "study.json"
    path.write_text(path.read_text().replace(f'"format": {workspace.FORMAT}', '"format": 99'))
    assert "another version" in workspace.list_studies()[0].problem
    with pytest.raises(InputError, match="another version"):
        workspace.set_options(study_id, tr=2)


def test_demo_is_created_once_and_marked_simulated():
    assert create_demo("memory") == create_demo("memory")
    assert workspace.open_study("demo-memory").simulated


def test_damaged_array_is_named_and_repaired_by_adding_the_file(scan_directory, empty_workspace):
    study_id = workspace.create_study(scan_directory)
    (record,) = (r for r in workspace.read_file_index(study_id).items if r.file.endswith("s1.csv"))
    (path,) = empty_workspace.rglob(record.values)
    content = path.read_bytes()
    path.write_bytes(content[:512] + bytes(256) + content[768:])
    study = workspace.open_study(study_id)
    for read_scan in study.series["s1"].read, lambda: study.save(scan_directory / "export"):
        with pytest.raises(InputError, match=r"s1.* is damaged"):
            read_scan()
    workspace.add_files(study_id, scan_directory)
    assert_array_equal(workspace.open_study(study_id).series["s1"].read(), simulate_scan(1))


def test_deleted_study_leaves_no_data_in_the_workspace(empty_workspace):
    series = {f"Confidential{seed}": simulate_scan(seed) for seed in range(12)}
    study_id = workspace.create_study(series)
    fcdash.hierarchy(fcdash.open_study(study_id))
    assert list(empty_workspace.rglob("*.npz"))
    workspace.delete_study(study_id)
    paths = [path for path in empty_workspace.rglob("*") if path.is_file()]
    assert not [path for path in paths if path.suffix in (".npy", ".npz")]
    assert not [path for path in paths if b"Confidential" in path.read_bytes()]


def test_read_only_workspace_gives_a_message(scan_directory, monkeypatch):
    study_id = workspace.create_study(scan_directory)

    def raise_read_only(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    for function in "open", "unlink", "mkdir":
        monkeypatch.setattr(os, function, raise_read_only)
    for apply_change in (
        lambda: workspace.rename_study(study_id, "New name"),
        lambda: workspace.set_options(study_id, tr=2),
        lambda: workspace.delete_study(study_id),
        lambda: workspace.create_study(scan_directory),
        lambda: uploads.begin_upload([("a.csv", 10)]),
    ):
        with pytest.raises(InputError, match="Read-only file system"):
            apply_change()
    assert len(workspace.open_study(study_id).scans) == 3
