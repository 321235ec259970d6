"""What a pipeline's module declares."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from fcdash.io.import_log import ImportLog
from fcdash.io.readers.matlab import MatlabFile
from fcdash.io.records import AxisOrder, FileRecord, ParsedFile
from fcdash.io.sources import Source

type FileReader = Callable[[Source], Iterable[ParsedFile]]


@dataclass(frozen=True)
class Layout:
    """The rules for one pipeline's output. Patterns are searched in lower-case paths.

    Attributes
    ----------
    name : str
        The pipeline, as the import notes name it.
    pattern : str
        Identifies its scans.
    axis_order : AxisOrder
        How it orients time series.
    ignored_pattern : str
        Identifies the files that it writes beside scans and that are of no use.
    variant_pattern : str
        The parts of a path that distinguish its variants of one scan.
    position_pattern : str
        Captures the number in a scan's name that is a position in a list, not an ID.
    first_position : int
        The number of that list's first entry.
    readers : tuple of (str, callable)
        A pattern and a reader for each of its own file formats.
    parse_matlab : callable, optional
        Returns the scans of a MATLAB file, or an empty list if the pipeline did not write it.
    parse_sidecar : callable, optional
        Returns the ParsedFile fields that its keys in a JSON sidecar give.
    refine : callable, optional
        Returns what any parsed file becomes if its content is this pipeline's, or else None.
    drop_copies : callable, optional
        Returns its records without those that repeat an acquisition, which it logs.
    """

    name: str
    pattern: str = ""
    axis_order: AxisOrder = "time_rows"
    ignored_pattern: str = ""
    variant_pattern: str = ""
    position_pattern: str = ""
    first_position: int = 1
    readers: tuple[tuple[str, FileReader], ...] = ()
    parse_matlab: Callable[[MatlabFile], list[ParsedFile]] | None = None
    parse_sidecar: Callable[[dict[str, Any]], dict[str, Any]] | None = None
    refine: Callable[[ParsedFile], list[ParsedFile] | None] | None = None
    drop_copies: Callable[[list[FileRecord], ImportLog], list[FileRecord]] | None = None


def drop_records(
    records: list[FileRecord], is_copy: Callable[[FileRecord], Any], reason: str, log: ImportLog
) -> list[FileRecord]:
    """Return the `records` that are not copies, and log the others with `reason`."""
    log.ignored |= {record.file: reason for record in records if is_copy(record)}
    return [record for record in records if not is_copy(record)]


def drop_unless_alone(
    records: list[FileRecord], pattern: str, reason: str, log: ImportLog
) -> list[FileRecord]:
    """Drop the records whose path has `pattern`, unless there are no others of their kind."""
    kinds = {record.kind for record in records if not has_pattern(record.file, pattern)}
    return drop_records(
        records, lambda r: r.kind in kinds and has_pattern(r.file, pattern), reason, log
    )


_compile_pattern = cache(re.compile)  # half the time of the lookup in re.search


def has_pattern(path: str, pattern: str) -> bool:
    return bool(pattern and _compile_pattern(pattern).search(path.casefold()))
