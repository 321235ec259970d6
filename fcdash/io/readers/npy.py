"""NumPy's .npy and .npz."""

import zipfile
from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.lib import format as npy

from fcdash.errors import InputError
from fcdash.io.limits import check_array_size
from fcdash.io.readers.arrays import parse_array
from fcdash.io.records import ParsedFile, Role
from fcdash.io.sources import Source


def read_numpy(source: Source, role: Role) -> Iterator[ParsedFile]:
    with source.open() as file:
        if source.suffix == ".npy":
            yield from parse_array(_read_array(file))
            return
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
            # A repetition time or a list of names may be saved beside the scans.
            matrices = [name for name in names if len(_read_header(archive.open(name))[0]) > 1]
            names = matrices or names
            for name in names:
                part = name.removesuffix(".npy") if len(names) > 1 else ""
                yield from parse_array(_read_array(archive.open(name)), part=part)


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if npy.read_magic(file) == (1, 0):
        return npy.read_array_header_1_0(file)
    return npy.read_array_header_2_0(file)


def _read_array(file: IO[bytes]) -> np.ndarray:
    shape, _, dtype = _read_header(file)
    if dtype.hasobject:
        raise InputError("it holds Python objects, which are unsafe to open; save plain arrays")
    check_array_size(shape)
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
