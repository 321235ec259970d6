"""Atomic writes, temporary directories, and removal of what terminated processes leave behind."""

import os
import shutil
import tempfile
import time
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from filelock import BaseFileLock, FileLock, Timeout

from fcdash.runtime.settings import get_settings

TEMPORARY_PREFIX = ".fcdash-tmp-"


@contextmanager
def open_atomically(path: Path, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """Open a file that replaces `path` if the block succeeds, and is deleted otherwise.

    With `durable`, the content is flushed to the disk before the replacement.
    """
    partial_path = path.with_name(f".{path.name[:60]}.{uuid.uuid4().hex[:12]}.part")
    try:
        with partial_path.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | memoryview, *, durable: bool = True) -> None:
    """Write `content` so that readers of `path` see either the old content or the new."""
    with open_atomically(path, durable=durable) as file:
        file.write(content)


def remove_stale_paths(
    paths: Iterable[Path],
    max_age_seconds: float = 0,
    is_in_use: Callable[[Path], bool] = lambda path: False,
) -> None:
    """Delete the files and directories that are over `max_age_seconds` old and not in use."""
    for path in paths:
        with suppress(OSError):  # another process may be deleting it too
            age_seconds = max(time.time() - path.stat().st_mtime, 0)
            if age_seconds >= max_age_seconds and not is_in_use(path):
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


def is_locked(lock_path: Path) -> bool:
    """Return whether a running process holds the file lock at `lock_path`."""
    try:
        with FileLock(lock_path, blocking=False):
            return False
    except Timeout:
        return True


class TemporaryDirectory:
    """A private directory, deleted on leaving its block, on garbage collection or at exit.

    Its process holds a file lock, by which `sweep_temporary_directories` recognizes it as in use.
    """

    def __init__(self, parent: Path) -> None:
        self.path = parent / f"{TEMPORARY_PREFIX}{uuid.uuid4().hex}"
        lock = FileLock(_get_lock_path(self.path), thread_local=False)
        lock.acquire()
        self.delete = weakref.finalize(self, _delete_directory, self.path, lock, os.getpid())
        self.path.mkdir(mode=0o700)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.delete()


def create_temporary_directory(parent: Path | None = None) -> TemporaryDirectory:
    """Create a temporary directory in `parent`, by default the workspace's `tmp`."""
    if parent is None:
        try:
            return create_temporary_directory(get_settings().get_directory("tmp"))
        except OSError:  # scripts also run with a read-only home directory, as in containers
            parent = Path(tempfile.gettempdir())
    sweep_temporary_directories(parent)
    return TemporaryDirectory(parent)


def sweep_temporary_directories(parent: Path | None = None) -> None:
    """Delete the temporary directories of terminated processes, by default in the workspace."""
    parent = parent or get_settings().home / "tmp"
    for directory in parent.glob(f"{TEMPORARY_PREFIX}*/"):
        lock_path = _get_lock_path(directory)
        with suppress(OSError):  # it may belong to another user
            if not is_locked(lock_path):
                remove_stale_paths([directory, lock_path])


def _get_lock_path(directory: Path) -> Path:
    return directory.with_name(f"{directory.name}.lock")


def _delete_directory(directory: Path, lock: BaseFileLock, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # a forked child inherits the finalizer
        shutil.rmtree(directory, ignore_errors=True)
        lock.release()
        remove_stale_paths([_get_lock_path(directory)])
