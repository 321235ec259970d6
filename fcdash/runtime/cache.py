"""The result cache, in memory and on disk. A corrupt entry is treated as a cache miss."""

import logging
import shutil
import sqlite3
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import diskcache
import numpy as np
from cachetools import LRUCache
from diskcache.core import MODE_BINARY

from fcdash.runtime import codec
from fcdash.runtime.files import open_atomically, remove_stale_paths
from fcdash.runtime.hashing import compute_hash
from fcdash.runtime.settings import get_settings

MISSING = object()
MAX_MEMORY_BYTES = 1_000_000_000
MIN_ENTRY_BYTES = 1_000_000  # charged for each entry, since only its arrays are measured
PARTIAL_FILE_TTL_SECONDS = 3600

_memory = LRUCache[str, tuple[Any, int]](MAX_MEMORY_BYTES, getsizeof=itemgetter(1))
_memory_lock = threading.Lock()
_owner: ContextVar[str] = ContextVar("owner", default="")


@contextmanager
def use_owner(study_id: str) -> Iterator[None]:
    """Attribute the disk entries and jobs created in the block to a stored study."""
    with _owner.set(study_id):
        yield


def get_owner() -> str:
    """Return the study ID of the enclosing `use_owner` block, or an empty string."""
    return _owner.get()


class NpzDisk(diskcache.Disk):
    """Stores each entry as <owner tag>+<key>+<random>.npz, and never unpickles one."""

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        if mode != MODE_BINARY:
            raise ValueError(f"unsupported storage mode {mode}")
        return super().fetch(mode, filename, value, read)

    def store(self, value: Any, read: bool, key: Any = None) -> tuple[int, int, str, None]:
        name = f"{_compute_owner_tag(get_owner())}+{key}+{uuid.uuid4().hex[:8]}.npz"
        with open_atomically(Path(self._directory) / name, durable=False) as file:
            codec.encode_value(value, file)
            return file.tell(), MODE_BINARY, name, None


def read_memory(key: str) -> Any:
    """Return the value for `key`, or MISSING."""
    with _memory_lock:
        return _memory.get(key, (MISSING, 0))[0]


def write_memory(key: str, value: Any) -> None:
    """Store `value`, and make its arrays read-only since later callers share them."""
    arrays: list[np.ndarray] = []
    codec.flatten_value(value, arrays)
    for array in arrays:
        array.flags.writeable = False
    size_bytes = max(sum(array.nbytes for array in arrays), MIN_ENTRY_BYTES)
    with _memory_lock:
        _memory[key] = value, min(size_bytes, int(_memory.maxsize))


def trim_memory(max_bytes: int) -> None:
    """Evict the least recently used entries until the rest fit in `max_bytes`."""
    with _memory_lock:
        while _memory.currsize > max_bytes:
            _memory.popitem()


def clear_memory() -> None:
    with _memory_lock:
        _memory.clear()


def read_disk(key: str) -> Any:
    """Return the value for `key`, or MISSING."""
    try:
        file = _run_on_disk(lambda disk: disk.get(key, read=True, retry=True))
        if file is None:
            return MISSING
        with file:
            return codec.decode_value(file)
    except Exception as error:
        logging.getLogger(__name__).warning("Recomputing an unreadable cache entry: %s", error)
        return MISSING


def write_disk(key: str, value: Any) -> None:
    """Store `value`; raise OSError if the workspace is full or read-only."""

    def insert_entry(disk: diskcache.Cache) -> None:
        disk.cull(retry=True)  # culling afterwards could evict the new entry before it is read
        disk.set(key, value, retry=True)

    _run_on_disk(insert_entry)


def evict_study(study_id: str) -> None:
    """Delete every entry that may derive from the study: its own, and those with no owner."""
    clear_memory()
    tags = _compute_owner_tag(study_id), _compute_owner_tag("")
    paths = [
        path
        for path in (get_settings().home / "cache").glob("*.npz*")
        if "+" not in path.name or path.name.lstrip(".").startswith(tags)
    ]
    remove_stale_paths(paths)
    keys = [path.name.split("+")[1] for path in paths if path.match("*+*.npz")]
    with suppress(OSError):  # index rows hold no data, but count towards the size limit
        _run_on_disk(lambda disk: [disk.delete(key, retry=True) for key in keys])


def _compute_owner_tag(study_id: str) -> str:
    return compute_hash(study_id)[:12]


def _run_on_disk[T](operation: Callable[[diskcache.Cache], T], retry: bool = True) -> T:
    settings = get_settings()
    directory = settings.home / "cache"
    try:
        # Close the connection each time: an open one would keep using a deleted database.
        with _open_cache(directory, int(settings.cache_gb * 1e9)) as disk:
            return operation(disk)
    except (sqlite3.Error, FileNotFoundError) as error:
        _open_cache.cache_clear()
        if not retry:
            raise OSError(f"the cache failed ({error})") from error
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            shutil.rmtree(directory, ignore_errors=True)
        return _run_on_disk(operation, retry=False)


@lru_cache(maxsize=1)
def _open_cache(directory: Path, size_limit: int) -> diskcache.Cache:
    partial_files = get_settings().get_directory(directory.name).glob(".*.part")
    remove_stale_paths(partial_files, PARTIAL_FILE_TTL_SECONDS)
    # No WAL or mmap: they fail on network file systems, and a corrupt mapped file causes SIGBUS.
    return diskcache.Cache(
        directory,
        disk=NpzDisk,
        size_limit=size_limit,
        cull_limit=0,
        sqlite_journal_mode="delete",
        sqlite_mmap_size=0,
        sqlite_synchronous=0,
    )
