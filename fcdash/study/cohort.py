"""Every readable scan of a study, cleaned and described, before any filter selects among them."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fcdash.errors import InputError, Keyword, make_choice_error
from fcdash.formatting import format_list
from fcdash.io.cells import parse_repetition_time
from fcdash.io.import_log import ImportLog
from fcdash.io.limits import check_scan_count, check_scan_size
from fcdash.io.orientation import orient_scans
from fcdash.io.participants.columns import is_blank
from fcdash.io.participants.identifiers import contains_tokens
from fcdash.io.participants.table import Columns
from fcdash.io.records import FileIndex, Scan
from fcdash.io.scans import find_scans
from fcdash.io.vocabulary import REPETITION_TIME, ROLE_PATTERNS, find_name
from fcdash.runtime.hashing import compute_hash
from fcdash.runtime.settings import get_settings
from fcdash.study.bands import PassBand, assign_pass_bands
from fcdash.study.cleaning import ScanMetadata, build_cleaning_parameters, clean_scan
from fcdash.study.feature_tables import FeatureTable, build_session_paths, read_feature_tables
from fcdash.study.inputs import map_files
from fcdash.study.model import JoinSummary, Roles
from fcdash.study.options import Options
from fcdash.study.regions import align_regions, build_region_table, sort_by_atlas
from fcdash.study.scan_table import build_scan_table
from fcdash.study.store import Store
from fcdash.study.table_joins import join_participants


@dataclass(frozen=True, eq=False)
class Cohort:
    store: Store
    file_index: FileIndex
    options: Options
    log: ImportLog
    scan_table: pd.DataFrame  # a row per scan, excluded ones too
    roles: Roles
    join: JoinSummary | None
    regions: pd.DataFrame
    orientation: str  # a sentence, with the evidence
    feature_tables: dict[str, FeatureTable]
    # By scan name, for the usable time series or matrices:
    scans: dict[str, Scan]
    metadata: dict[str, ScanMetadata]
    region_indices: dict[str, np.ndarray]  # the row in `regions` of each of the scan's regions
    bands: dict[str, PassBand]
    metadata_cache: dict[str, ScanMetadata]  # by the hash of the CleaningParameters


def build_cohort(
    store: Store, index: FileIndex, options: Options, metadata_cache: Mapping[str, ScanMetadata]
) -> Cohort:
    """Apply `options` to the files. Scans in the `metadata_cache` are not read again."""
    log = ImportLog()
    scans = find_scans(store, index, options.match, log, allow_tasks="task" in options.where)
    paths = {name: "" if s.record.explicit_name else s.record.file for name, s in scans.items()}
    tables = read_feature_tables(store, index, options, paths, log)
    paths = paths or {str(name): "" for table in tables.values() for name in table.values.index}
    if not paths:
        raise _make_no_scans_error(index, log)
    check_scan_count(len(paths))

    join_paths = paths if scans else paths | build_session_paths(tables)
    columns, join = join_participants(store, index, scans, join_paths, options, log)
    _add_file_columns(store, columns, paths, scans, tables)
    scan_table, roles = build_scan_table(paths, columns, join, options, log)
    scans = _assign_repetition_times(scans, columns, options, log)
    has_scans = bool(scans)

    log.excluded |= dict.fromkeys(_resolve_exclusions(options.exclude, paths), "excluded by hand")
    scans, orientation = orient_scans(store, _drop_excluded(scans, log), options.orientation)
    _exclude_oversized(scans, log)
    region_names, region_indices = align_regions(store, _drop_excluded(scans, log), log)
    region_records = sort_by_atlas(index.select_records("regions"), scans)
    regions = build_region_table(store, region_records, region_names, log)
    if orientation and any(map(_has_inferred_orientation, scans.values())):
        log.notes.append(orientation)

    metadata, new_cache = _clean_scans(store, _drop_excluded(scans, log), options, metadata_cache)
    log.excluded |= {name: scan.problem for name, scan in metadata.items() if scan.problem}
    scans = _drop_excluded(scans, log)
    if has_scans and not scans:
        raise log.make_error("No scan can be used.")
    sites = scan_table[roles.site].fillna("").to_dict() if roles.site else {}
    return Cohort(
        store=store,
        file_index=index,
        options=options,
        log=log,
        scan_table=scan_table,
        roles=roles,
        join=join,
        regions=regions,
        orientation=orientation,
        feature_tables=tables,
        scans=scans,
        metadata=metadata,
        region_indices=region_indices,
        bands=assign_pass_bands(store, scans, metadata, sites, options),
        metadata_cache=new_cache,
    )


def _has_inferred_orientation(scan: Scan) -> bool:
    evidence = scan.record.evidence
    return scan.is_transposed if evidence == "default" else evidence not in ("names", "structure")


def _drop_excluded(scans: Mapping[str, Scan], log: ImportLog) -> dict[str, Scan]:
    return {name: scan for name, scan in scans.items() if name not in log.excluded}


def _make_no_scans_error(index: FileIndex, log: ImportLog) -> InputError:
    for record in index.select_records("participants", "regions", "confounds"):
        log.ignored[record.file] = f"a table of {record.kind}"
    error = log.make_error("No time series, matrices or feature tables were found.")
    if index.select_records("participants"):
        return InputError(t"{error} If its columns are features, pass it as {Keyword('tables')}.")
    return error


def _add_file_columns(
    store: Store,
    columns: Columns,
    names: Collection[str],
    scans: Mapping[str, Scan],
    tables: Mapping[str, FeatureTable],
) -> None:
    """Fill the blanks of `columns` from long tables, feature tables, sidecars and confounds."""
    additions: dict[str, dict[str, str]] = defaultdict(dict)
    has_motion = find_name(columns, ROLE_PATTERNS["motion"])
    for name, scan in scans.items():
        for column, cells in store.read_json(scan.record.text).items() if scan.record.text else ():
            additions[column][name] = cells[0]
        if scan.motion and not has_motion:
            additions["mean_fd"][name] = repr(scan.motion)
    for table in tables.values():
        for column, cells in table.metadata.items():
            additions[str(column)].update(cells.to_dict())
    for column, cell_by_scan in additions.items():
        columns[column] = [
            cell_by_scan.get(name, "") if is_blank(cell) else cell
            for name, cell in zip(names, columns.get(column, [""] * len(names)), strict=True)
        ]


def _assign_repetition_times(
    scans: Mapping[str, Scan], columns: Columns, options: Options, log: ImportLog
) -> dict[str, Scan]:
    column = find_name(columns, REPETITION_TIME) or ""
    cells = columns.get(column, [""] * len(scans))
    trs = {cell: parse_repetition_time(cell) for cell in dict.fromkeys(cells)}
    if scans and (invalid := [cell for cell, tr in trs.items() if not (tr or is_blank(cell))]):
        log.notes.append(
            f"In {column}, values that are not a duration of 0.02 to 30 s give no TR: "
            f"{format_list(map(repr, invalid))}."
        )
    return {
        name: replace(scan, tr=options.tr or scan.tr or trs[cell])
        for (name, scan), cell in zip(scans.items(), cells, strict=False)
    }


def _resolve_exclusions(exclude: tuple[str, ...], names: Collection[str]) -> list[str]:
    """Each entry of `exclude` is a scan's name, or a part of some scans' names."""
    excluded = []
    for entry in exclude:
        matches = [entry] if entry in names else [n for n in names if contains_tokens(n, entry)]
        # 1 is sub-01, and not everyone's run-1.
        matches = [name for name in matches if contains_tokens(name, f"sub {entry}")] or matches
        if not matches:
            raise make_choice_error("exclude", entry, names)
        excluded += matches
    return excluded


def _exclude_oversized(scans: Mapping[str, Scan], log: ImportLog) -> None:
    settings = get_settings()
    for name, scan in scans.items():
        try:
            check_scan_size(scan.volume_count, scan.region_count, settings)
        except InputError as error:
            log.excluded[name] = str(error)


def _clean_scans(
    store: Store, scans: Mapping[str, Scan], options: Options, cache: Mapping[str, ScanMetadata]
) -> tuple[dict[str, ScanMetadata], dict[str, ScanMetadata]]:
    """Return the scans' metadata by scan name, and by cache key."""
    parameters = {name: build_cleaning_parameters(scan, options) for name, scan in scans.items()}
    keys = {name: compute_hash(value) for name, value in parameters.items()}
    uncached = {key: (parameters[name], name) for name, key in keys.items() if key not in cache}
    sizes = [scans[name].byte_count for _, name in uncached.values()]
    is_denoised = options.detrend or options.high_pass or options.low_pass or options.confounds
    results = map_files(
        lambda item: clean_scan(store, *item),
        list(uncached.values()),
        "Checking scans",
        sizes,
        is_picklable=True,
        is_thread_safe=not is_denoised,  # denoising changes the warning filters
    )
    cleaned = dict(zip(uncached, results, strict=True))
    new_cache = {key: cleaned.get(key) or cache[key] for key in keys.values()}
    return {name: new_cache[key] for name, key in keys.items()}, new_cache
