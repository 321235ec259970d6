"""MATLAB files of any version."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import IO, Any

from fcdash.errors import InputError
from fcdash.io.limits import check_array_size
from fcdash.io.readers.arrays import parse_array
from fcdash.io.records import ParsedFile
from fcdash.io.sources import Source
from fcdash.runtime.memory import check_available_memory

SERIES_VARIABLES = ("tc", "timeseries", "time_series", "ts")
NUMERIC = ("double", "single", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32")
SCAN_AXIS = -1  # where MATLAB users stack scans


class MatlabFile(ABC):
    """The variables of a file, each with its shape and MATLAB class, read on request."""

    shapes: dict[str, tuple[int, ...]]
    classes: dict[str, str]

    @abstractmethod
    def read(self, name: str) -> Any:
        """Return an array, a string, or for a cell array a list of these."""

    def list_matrices(self) -> list[str]:
        return [
            name
            for name, shape in self.shapes.items()
            if self.classes[name] in NUMERIC and sum(length > 1 for length in shape) in (2, 3)
        ]


def open_matlab(source: Source) -> MatlabFile:
    from scipy.io.matlab import matfile_version

    check_available_memory(4 * source.size, "This file", "Save one file per scan.")
    content = io.BytesIO(source.read())
    return _Hdf5File(content) if matfile_version(content)[0] == 2 else _ClassicFile(content)


def parse_matlab(file: MatlabFile) -> Iterator[ParsedFile]:
    """Yield the scans in the variable with a customary name, or in the only matrix or cell."""
    matrices = file.list_matrices()
    cells = [name for name, matlab_class in file.classes.items() if matlab_class == "cell"]
    customary = [name for group in (matrices, cells) for name in SERIES_VARIABLES if name in group]
    candidates = customary[:1] or matrices or cells
    if not candidates:
        raise InputError("it holds no matrix")
    if len(candidates) > 1:
        raise InputError(
            f"it holds several matrices ({', '.join(candidates[:8])}); save the series alone, "
            "or name it timeseries"
        )
    return parse_variable(file, candidates[0])


def parse_variable(file: MatlabFile, name: str, **fields: Any) -> Iterator[ParsedFile]:
    """Yield the scans in the variable `name`, each with these ParsedFile `fields`."""
    check_array_size(file.shapes[name])
    if file.classes[name] == "cell":
        for number, values in enumerate(file.read(name), 1):
            yield from parse_array(values, SCAN_AXIS, part=str(number), **fields)
    else:
        yield from parse_array(file.read(name), SCAN_AXIS, **fields)


class _ClassicFile(MatlabFile):
    def __init__(self, content: IO[bytes]) -> None:
        from scipy.io import whosmat

        self.content = content
        variables = whosmat(content)
        self.shapes = {name: shape for name, shape, _ in variables}
        self.classes = {name: matlab_class for name, _, matlab_class in variables}

    def read(self, name: str) -> Any:
        from scipy.io import loadmat

        value = loadmat(self.content, variable_names=[name])[name]
        if self.classes[name] != "cell":
            return "".join(value.ravel()) if self.classes[name] == "char" else value
        return ["".join(cell) if cell.dtype.kind == "U" else cell for cell in value.ravel("F")]


class _Hdf5File(MatlabFile):
    """MATLAB 7.3, which stores every array with its axes reversed."""

    def __init__(self, content: IO[bytes]) -> None:
        try:
            import h5py
        except ModuleNotFoundError:
            raise InputError(
                "MATLAB 7.3 files need h5py, which has no build for this Python; install fcdash "
                "under Python 3.14, or save the file in MATLAB with the option -v7"
            ) from None

        self.file = h5py.File(content)
        datasets = {
            name: self.file[name]
            for name in self.file
            if isinstance(self.file.get(name, getlink=True), h5py.HardLink)
            if isinstance(self.file[name], h5py.Dataset)
        }
        self.shapes = {name: dataset.shape[::-1] for name, dataset in datasets.items()}
        self.classes = {name: _get_matlab_class(dataset) for name, dataset in datasets.items()}

    def read(self, name: Any) -> Any:
        dataset = self.file[name]
        if dataset.external or dataset.is_virtual:
            raise InputError("it refers to data in other files")
        check_available_memory(16 * dataset.size, "This array", "Save one file per scan.")
        match _get_matlab_class(dataset):
            case "cell":
                return [self.read(reference) for reference in dataset[()].ravel()]
            case "char":
                return "".join(map(chr, dataset[()].ravel()))
        return dataset[()].T


def _get_matlab_class(dataset: Any) -> str:
    matlab_class = dataset.attrs.get("MATLAB_class", "double")
    return matlab_class.decode() if isinstance(matlab_class, bytes) else matlab_class
