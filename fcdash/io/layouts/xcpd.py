"""XCP-D: https://xcp-d.readthedocs.io/en/latest/outputs.html"""

from collections.abc import Iterator, Set
from typing import Any

import numpy as np

from fcdash.errors import InputError
from fcdash.io.cells import parse_positive_number
from fcdash.io.import_log import ImportLog
from fcdash.io.layouts.base import Layout, drop_records
from fcdash.io.readers.delimited import decode_text, parse_sheet
from fcdash.io.readers.grid import detect_header, find_text_columns, read_grid
from fcdash.io.records import FileRecord, ParsedFile, TemporalFilter
from fcdash.io.sources import Source, get_directory
from fcdash.io.vocabulary import find_name_indices, parse_bids_entities

OUTLIERS_FILE = r"sub-[^/]*_outliers\.tsv$"
CONCATENATED_ENTITIES = {"run", "dir"}


def read_outliers(source: Source) -> Iterator[ParsedFile]:
    """Read a row per acquired volume, which is 1 if the volume is censored."""
    sheet = parse_sheet(decode_text(source.read()))
    header = detect_header(sheet)
    table = read_grid(sheet, header, find_text_columns(sheet, header))
    assert table.values is not None
    # Further columns select the volumes of the fixed-length matrices.
    columns = find_name_indices(table.columns or (), "framewisedisplacement")
    flags = table.values[:, columns or (0,)]
    if not np.isin(flags, (0, 1)).all():
        raise InputError("it holds values other than 0 and 1, so it marks no outliers")
    yield ParsedFile("outliers", flags, censored=tuple(np.flatnonzero(flags).tolist()))


def parse_sidecar(fields: dict[str, Any]) -> dict[str, Any]:
    match fields.get("SoftwareFilters"):
        case {"Bandpass filter": dict(settings)}:
            low, high = settings.get("High-pass cutoff (Hz)"), settings.get("Low-pass cutoff (Hz)")
        case {"High-pass filter": dict(settings)}:
            low, high = settings.get("cutoff (Hz)"), None
        case {"Low-pass filter": dict(settings)}:
            low, high = None, settings.get("cutoff (Hz)")
        case _:
            return {}
    order = int(parse_positive_number(settings.get("Filter order")) or 0)
    low, high = parse_positive_number(low) or 0, parse_positive_number(high)
    return {"filter": TemporalFilter(low, high, order)}


def drop_copies(records: list[FileRecord], log: ImportLog) -> list[FileRecord]:
    """Keep the .tsv of a scan that is also in CIFTI, and runs rather than their concatenation."""
    cifti_trs = {_get_key(r): r.tr for r in records if r.file.endswith(".nii")}
    text_keys = {_get_key(r) for r in records if not r.file.endswith(".nii")}
    records = drop_records(
        records,
        lambda record: record.file.endswith(".nii") and _get_key(record) in text_keys,
        "the same scan in another format",
        log,
    )
    run_keys = {_get_key(r, CONCATENATED_ENTITIES) for r in records if _is_single_run(r)}
    records = drop_records(
        records,
        lambda record: not _is_single_run(record) and _get_key(record) in run_keys,
        "the concatenation of runs that are read separately",
        log,
    )
    return [r.model_copy(update={"tr": r.tr or cifti_trs.get(_get_key(r))}) for r in records]


def _is_single_run(record: FileRecord) -> bool:
    return not CONCATENATED_ENTITIES.isdisjoint(parse_bids_entities(record.file))


def _get_key(record: FileRecord, omitted: Set[str] = frozenset()) -> tuple:
    """Identify a scan apart from its format; only CIFTI files have the den entity."""
    entities = parse_bids_entities(record.file).items()
    kept = frozenset(item for item in entities if item[0] != "den" and item[0] not in omitted)
    return get_directory(record.file), record.kind, kept


LAYOUT = Layout(
    "XCP-D",
    r"sub-[^/]*(stat-(mean_timeseries|pearsoncorrelation)|_conmat\.|_timeseries\.ptseries)"
    r"|xcp[_-]?d.*sub-[^/]*_timeseries\.tsv$",
    ignored_pattern=r"sub-[^/]*(stat-(coverage|reho|alff)[^/]*|_morph\.tsv)$",
    variant_pattern=r"xcp[_-]?d",
    readers=((OUTLIERS_FILE, read_outliers),),
    parse_sidecar=parse_sidecar,
    drop_copies=drop_copies,
)
