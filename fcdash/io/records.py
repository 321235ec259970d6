"""The types of an import: a ParsedFile in memory, its FileRecord on disk, and the Scan."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from string.templatelib import Template
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from fcdash.errors import InputError
from fcdash.io.limits import check_scan_count

READER_VERSION = 2  # version 1 read files without the pipelines' layouts

Role = Literal["series", "participants", "tables", "regions"]  # "series" takes any kind of file
Kind = Literal[
    "series", "matrix", "features", "participants", "regions", "confounds", "outliers",
    "sidecar", "ignored", "failed",
]  # fmt: skip
AxisOrder = Literal["time_rows", "region_rows"]
Orientation = Literal["auto", "time_rows", "region_rows"]
# For an axis order, strongest first. "default" is that of an array passed in Python.
Evidence = Literal["structure", "names", "default", "convention"]


class TemporalFilter(NamedTuple):
    low_hz: float  # 0 for a low-pass filter
    high_hz: float | None  # None for a high-pass filter
    order: int = 0  # of a zero-phase Butterworth filter; 0 for any other kind


class AmbiguousInputError(InputError):
    """The files can be read in several ways; `option` selects one of the `choices`."""

    def __init__(
        self, message: str | Template, option: str = "", choices: Iterable[str] = ()
    ) -> None:
        super().__init__(message)
        self.option, self.choices = option, tuple(choices)

    def __reduce__(self) -> tuple:
        return AmbiguousInputError, ("",), vars(self)


class ContentStore(Protocol):
    """Reads the arrays and JSON documents that a FileRecord refers to by key."""

    def read_array(self, key: str, name: str = "") -> np.ndarray: ...

    def read_json(self, key: str) -> Any: ...


@dataclass(frozen=True)
class ParsedFile:
    """The content of a file, or of one of its several scans, whatever its format."""

    kind: Kind
    values: np.ndarray | None = None  # two-dimensional, oriented as in the file
    columns: list[str] | None = None
    rows: list[str] | None = None
    text: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the non-numeric columns
    part: str = ""  # distinguishes the scans of one file
    axis_order: AxisOrder | None = None
    evidence: Evidence | None = None
    tr: float | None = None  # seconds
    motion: float | None = None  # mean framewise displacement, mm
    filter: TemporalFilter | None = None
    censored: tuple[int, ...] = ()  # the volumes that a confounds or outliers file marks
    dummy_volume_count: int = 0  # the initial volumes that the pipeline removed
    is_fisher_z: bool = False
    pipeline: str = ""  # the Layout that recognised the content
    note: str = ""  # an assumption, or why the file is ignored or failed


class FileRecord(BaseModel):
    """A stored ParsedFile: `values`, `columns`, `rows` and `text` are keys into the store."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    file: str
    role: Role
    kind: Kind
    explicit_name: str = Field("", alias="called")
    part: str = ""
    values: str = ""
    shape: tuple[int, int] = (0, 0)
    columns: str = ""
    rows: str = ""
    text: str = ""
    axis_order: AxisOrder | None = Field(None, alias="layout")
    evidence: Evidence | None = None
    tr: float | None = None
    motion: float | None = None
    filter: TemporalFilter | None = None
    censored: tuple[int, ...] = ()
    dummy_volume_count: int = 0
    is_fisher_z: bool = False
    pipeline: str = ""
    reader_version: int = 1
    corner_checksums: tuple[int, int] = (0, 0)  # of a series, to recognise its concatenations
    note: str = ""


@dataclass(frozen=True)
class InputFile:
    """A file that was read, for a recipe to name and verify."""

    role: str  # the argument of `load`
    name: str
    sha256: str  # empty for a Python object
    path: str = ""  # the file, directory or archive passed to `load`; empty for an upload


class FileIndex(BaseModel):
    """Everything that was read from a study's files, before any option is applied."""

    model_config = ConfigDict(frozen=True)

    items: tuple[FileRecord, ...] = ()
    inputs: tuple[InputFile, ...] = ()

    @property
    def predates_layouts(self) -> bool:
        """Whether reader version 1 read every file. Such a study keeps all of its scans."""
        return all(record.reader_version == 1 for record in self.items)

    def select_records(self, *kinds: Kind) -> list[FileRecord]:
        return [record for record in self.items if record.kind in kinds]

    def list_stored_keys(self) -> set[str]:
        keys = ((record.values, record.columns, record.rows, record.text) for record in self.items)
        return set().union(*keys) - {""}

    def merge_index(self, added: FileIndex) -> FileIndex:
        """Return this index with `added`, whose readable files replace those of the same name.

        A table passed as `participants` or `regions` replaces every table of that kind.
        """
        readable = [record for record in added.items if record.kind != "failed"]
        replaced_files = {record.file for record in readable}
        replaced_kinds = {r.kind for r in readable if r.role in ("participants", "regions")}
        added_files = {record.file for record in added.items}
        kept = [
            record
            for record in self.items
            if record.file not in replaced_files and record.kind not in replaced_kinds
            if not (record.kind == "failed" and record.file in added_files)
        ]
        names = {name for record in kept for name in (record.file, get_archive_name(record.file))}
        inputs = [input_file for input_file in self.inputs if input_file.name in names]
        merged = FileIndex(
            items=(*kept, *added.items), inputs=tuple(dict.fromkeys([*inputs, *added.inputs]))
        )
        check_scan_count(len(merged.select_records("series", "matrix")))
        return merged


@dataclass(frozen=True)
class Scan:
    """One acquisition: its record, and what the files beside it say about it."""

    record: FileRecord
    axis_order: AxisOrder | None = None
    tr: float | None = None  # seconds
    motion: float | None = None  # mean framewise displacement, mm
    filter: TemporalFilter | None = None  # applied by the pipeline
    confounds: FileRecord | None = None
    outliers: FileRecord | None = None
    dummy_volume_count: int = 0

    @property
    def is_transposed(self) -> bool:
        return self.axis_order == "region_rows"

    @property
    def volume_count(self) -> int:
        return self.record.shape[1 if self.is_transposed else 0]

    @property
    def region_count(self) -> int:
        return self.record.shape[0 if self.is_transposed else 1]

    @property
    def byte_count(self) -> int:
        """The size of its values in double precision."""
        return 8 * self.volume_count * self.region_count

    @property
    def region_names_key(self) -> str:
        return self.record.rows if self.is_transposed else self.record.columns


def get_archive_name(file: str) -> str:
    """Return the path of the zip that contains `file`, or else `file`."""
    index = file.lower().find(".zip/")
    return file[: index + len(".zip")] if index >= 0 else file
