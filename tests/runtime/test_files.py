import os
import subprocess
import sys

import pytest

from fcdash.runtime import files

HOLD_DIRECTORY = """
from fcdash.runtime.files import create_temporary_directory
with create_temporary_directory() as path:
    (path / "scan.npy").touch()
    print(path, flush=True)
    input()
"""


def test_a_failed_write_keeps_the_old_file(tmp_path):
    def fail_midway():
        with files.open_atomically(tmp_path / "file") as file:
            file.write(b"new")
            raise KeyboardInterrupt

    files.write_atomically(tmp_path / "file", b"old")
    with pytest.raises(KeyboardInterrupt):
        fail_midway()
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("file", b"old")]


def test_only_old_and_unused_paths_are_removed(tmp_path):
    for name in "old", "used", "new":
        (tmp_path / name / "content").mkdir(parents=True)
    for name in "old", "used":
        os.utime(tmp_path / name, (0, 0))
    files.remove_stale_paths(tmp_path.iterdir(), 60, lambda path: path.name == "used")
    assert {path.name for path in tmp_path.iterdir()} == {"used", "new"}


def test_a_temporary_directory_is_swept_only_after_its_process_is_killed(empty_workspace):
    command = [sys.executable, "-c", HOLD_DIRECTORY]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        files.sweep_temporary_directories()
        assert len(list(empty_workspace.rglob("scan.npy"))) == 1
        process.kill()
    with files.create_temporary_directory():
        assert not list(empty_workspace.rglob("scan.npy"))
    assert not list((empty_workspace / "tmp").iterdir())
