"""Read a source with the reader of its pipeline, or else of its file format."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from fcdash.errors import InputError
from fcdash.io.layouts import LAYOUTS, find_layout
from fcdash.io.layouts.base import has_pattern
from fcdash.io.readers import READERS, UNREAD_SUFFIX, Reader
from fcdash.io.readers.images import read_nifti
from fcdash.io.readers.matlab import open_matlab, parse_matlab
from fcdash.io.readers.objects import parse_object
from fcdash.io.readers.tables import read_text
from fcdash.io.records import ParsedFile, Role
from fcdash.io.sources import Source

MAX_SIDECAR_BYTES = 8 << 20
UNSUPPORTED_FORMATS = {
    ".fcdash": "an exported study opens as a study of its own; pass it by itself",
    ".zip": "an archive inside an archive is not opened; unpack it first",
    **dict.fromkeys((".gz", ".tgz", ".tar", ".7z", ".rar", ".bz2", ".xz"), "unpack it, or use zip"),
    **dict.fromkeys((".xls", ".ods", ".sav", ".rds"), "save it as CSV or .xlsx"),
    **dict.fromkeys((".pkl", ".pickle"), "pickles are unsafe to open; save arrays as .npy"),
}
IGNORED_NAME = re.compile(
    r"^(readme|licen[cs]e|changes|changelog|citation|notes)"
    r"|centerofmass|_(coverage|outliers|design|reho|alff|qc|events|physio|scans)$"
)
IGNORED_PATH = "|".join(layout.ignored_pattern for layout in LAYOUTS if layout.ignored_pattern)
AUXILIARY_NAME = re.compile(
    r"confounds|participants|phenotyp|(dseg|_motion|_outliers|_scans|sessions)$"
)


def read_source(source: Source, role: Role) -> Iterator[ParsedFile]:
    """Yield the content of `source`. An error becomes a "failed" item, so other files load."""
    try:
        for parsed in _parse_source(source, role):
            for refined in _refine_file(parsed):
                if refined.kind == "series" and role == "tables":
                    raise InputError(
                        "a feature table needs a header, and a column of IDs such as participant_id"
                    )
                yield _apply_convention(refined, source)
    except InputError as error:
        yield ParsedFile("failed", note=str(error).rstrip("."))
    except PermissionError:
        yield ParsedFile("failed", note="permission denied")
    except MemoryError:
        yield ParsedFile("failed", note="it is too large for the available memory")
    except Exception as error:  # each format's library raises its own errors for a damaged file
        cause = (str(error) or type(error).__name__).splitlines()[0][:120].rstrip(".")
        note = f"it is damaged, truncated or not a {source.suffix} file ({cause})"
        yield ParsedFile("failed", note=note)


def is_read_whole(source: Source, role: Role) -> bool:
    """Return whether all of `source` is read, and so counts towards the size limit."""
    return _select_reader(source, role) not in (None, read_nifti)


def may_be_scan(source: Source) -> bool:
    """Return whether the name suggests a scan, so that too many are refused before any is read."""
    is_readable = _select_reader(source, "series") not in (None, _read_sidecar, read_nifti)
    return is_readable and not AUXILIARY_NAME.search(source.stem.casefold())


def _parse_source(source: Source, role: Role) -> Iterable[ParsedFile]:
    if source.error:
        raise InputError(source.error)
    if source.data is not None:
        return parse_object(source.data, role)
    if source.is_result:
        return [ParsedFile("ignored", note="results that fcdash wrote")]
    if source.suffix in UNSUPPORTED_FORMATS and not has_pattern(source.name, IGNORED_PATH):
        raise InputError(UNSUPPORTED_FORMATS[source.suffix])
    if (reader := _select_reader(source, role)) is None:
        return [ParsedFile("ignored", note="not a scan, judging by its name")]
    if source.size == 0 and reader is not read_nifti:
        raise InputError("it is empty")
    return reader(source, role)


def _select_reader(source: Source, role: Role) -> Reader | None:
    # A file that the user selected is read whatever its name.
    is_selected = role != "series" or (
        source.is_explicit and not UNREAD_SUFFIX.search(source.suffix)
    )
    if source.is_result or (not is_selected and has_pattern(source.name, IGNORED_PATH)):
        return None
    if role in ("series", "tables"):
        for layout in LAYOUTS:
            for pattern, read_file in layout.readers:
                if has_pattern(source.name, pattern):
                    return lambda source, role: read_file(source)
    reader = (READERS | {".mat": _read_matlab, ".json": _read_sidecar}).get(source.suffix)
    if is_selected:
        return reader or read_text
    return None if IGNORED_NAME.search(source.stem.casefold()) else reader


def _read_matlab(source: Source, role: Role) -> Iterable[ParsedFile]:
    """Pipelines are recognised by a MATLAB file's variables, whatever its name."""
    file = open_matlab(source)
    for layout in LAYOUTS:
        if layout.parse_matlab and (parsed_files := layout.parse_matlab(file)):
            return [replace(parsed, pipeline=layout.name) for parsed in parsed_files]
    return parse_matlab(file)


def _read_sidecar(source: Source, role: Role) -> Iterator[ParsedFile]:
    content = json.loads(source.read()) if source.size < MAX_SIDECAR_BYTES else {}
    fields: dict[str, Any] = {}
    for layout in LAYOUTS:
        if layout.parse_sidecar and isinstance(content, dict):
            fields |= {key: value for key, value in layout.parse_sidecar(content).items() if value}
    if fields:
        yield ParsedFile("sidecar", **fields)
    else:
        yield ParsedFile("ignored", note="a JSON file without a repetition time")


def _refine_file(parsed: ParsedFile) -> list[ParsedFile]:
    for layout in LAYOUTS:
        if layout.refine and (parsed_files := layout.refine(parsed)):
            return [replace(refined, pipeline=layout.name) for refined in parsed_files]
    return [parsed]


def _apply_convention(parsed: ParsedFile, source: Source) -> ParsedFile:
    """Orient a series without labels as its pipeline, or the .1D format, does."""
    if parsed.kind != "series" or parsed.axis_order:
        return parsed
    if layout := find_layout(source.name, parsed.pipeline):
        return replace(parsed, axis_order=layout.axis_order, evidence="convention")
    if source.suffix == ".1d":
        return replace(parsed, axis_order="time_rows", evidence="convention")
    return parsed
