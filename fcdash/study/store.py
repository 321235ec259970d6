"""A content-addressed directory of immutable arrays and JSON documents."""

import hashlib
import io
import json
import os
import weakref
from collections.abc import Buffer, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import orjson
from numpy.lib import format as npy

from fcdash.errors import InputError
from fcdash.runtime.files import create_temporary_directory, write_atomically

MAX_CONCURRENT_SYNCS = 8
NPY_PREFIX_BYTES = 10  # the magic string, the version and the length of the header


class StorageError(InputError):
    """Stored data could not be read or written, whatever the study's files and options."""


@dataclass(frozen=True)
class Store:
    directory: Path
    is_verified: bool = True  # each read checks the file's hash

    @classmethod
    def create_temporary(cls) -> Self:
        """Return a store that is deleted when it is garbage collected."""
        directory = create_temporary_directory()
        store = cls(directory.path)
        weakref.finalize(store, directory.__exit__)
        return store

    def skip_verification(self) -> Self:
        """Return this store for the import that has just written, and so hashed, all its files."""
        return replace(self, is_verified=False)

    def write_array(self, values: np.ndarray) -> str:
        """Store `values` as .npy, in single precision if that is lossless, and return the key."""
        values = np.ascontiguousarray(values, float)
        if _is_single_precision(values[:1]) and _is_single_precision(values):
            values = values.astype(np.float32)
        # The output of numpy.save, without copying the values.
        return self.write_bytes(values.data, ".npy", _build_header(values.shape, values.dtype.str))

    def write_json(self, value: Any) -> str:
        return self.write_bytes(orjson.dumps(value), ".json")

    def write_bytes(self, content: Buffer, suffix: str, header: bytes = b"") -> str:
        """Store `header` + `content` and return the key. A damaged copy is overwritten."""
        path = self.directory / (compute_key(content, header) + suffix)
        with report_write_errors(self.directory):
            try:
                with path.open("xb") as file:  # no one has the key before the write succeeds
                    file.writelines([header, content])
            except FileExistsError:
                if path.read_bytes() != (content := header + content):
                    write_atomically(path, content, durable=False)
        return path.name

    def read_array(self, key: str, name: str = "", *, copy: bool = True) -> np.ndarray:
        """Return the array of `key` in double precision; without `copy`, it may be read-only."""
        content = self.read_bytes(key, name)
        offset = content.index(b"\n", NPY_PREFIX_BYTES) + 1
        shape, is_fortran, dtype = _parse_header(content[:offset])
        values = np.frombuffer(content, dtype, offset=offset)
        return values.reshape(shape, order="F" if is_fortran else "C").astype(float, copy=copy)

    def read_json(self, key: str, name: str = "") -> Any:
        # orjson would reserve 12 times the size of the document, which may be a table of 500 MB.
        return json.loads(self.read_bytes(key, name))

    def read_bytes(self, key: str, name: str = "") -> bytes:
        """Return the content of `key`; errors call it `name`, a scan or a file."""
        path = self.directory / key
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            raise StorageError(
                f"The stored copy of {name or 'part of this study'} is no longer on disk: the "
                "study was changed or deleted. Open it again, or import its files again."
            ) from None
        if self.is_verified and compute_key(content) != path.stem:
            raise StorageError(
                f"The stored copy of {name or 'part of this study'} is damaged: {path} fails its "
                "checksum. Restore it from a backup, or import the original file again."
            )
        return content

    def sync_to_disk(self, keys: Iterable[str]) -> None:
        """Flush the files of `keys` concurrently, which is far faster than after each write."""

        def sync_file(key: str) -> None:
            with (self.directory / key).open("r+b") as file:
                os.fsync(file.fileno())

        with ThreadPoolExecutor(MAX_CONCURRENT_SYNCS) as pool:
            list(pool.map(sync_file, keys))

    def delete_unreferenced(self, referenced_keys: set[str]) -> None:
        for path in self.directory.iterdir():
            if path.name not in referenced_keys:
                path.unlink(missing_ok=True)


def compute_key(content: Buffer, header: bytes = b"") -> str:
    (digest := hashlib.sha256(header)).update(content)
    return digest.hexdigest()[:32]


@contextmanager
def report_write_errors(path: Path) -> Iterator[None]:
    """Convert an OSError, as from a full or read-only disk, to a StorageError that names `path`."""
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Could not write to {path}: {error.strerror or error}. Nothing was changed."
        ) from None


@lru_cache  # most scans share their shape
def _build_header(shape: tuple[int, ...], dtype: str) -> bytes:
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": dtype, "fortran_order": False, "shape": shape})
    return header.getvalue()


@lru_cache
def _parse_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    npy.read_magic(file := io.BytesIO(header))
    return npy.read_array_header_1_0(file)


def _is_single_precision(values: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        return bool(((values.astype(np.float32) == values) | np.isnan(values)).all())
