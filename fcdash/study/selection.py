"""From a Cohort to the Study that analyses see: filtered, complete, with duplicates flagged."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from fcdash.errors import InputError, Keyword
from fcdash.formatting import format_count, format_list
from fcdash.io.import_log import MAX_LISTED_NAMES, ImportLog
from fcdash.runtime.hashing import compute_hash
from fcdash.study.cohort import Cohort
from fcdash.study.feature_tables import impute_table
from fcdash.study.filters import filter_scans
from fcdash.study.matrices import MATRICES, RegionColumns, build_matrix_table
from fcdash.study.missing_regions import MissingDataTradeoff, select_missing_threshold
from fcdash.study.model import ImportSummary, Series, Study, Table
from fcdash.study.store import Store

MIN_DISTINCTIVE_FEATURES = 4  # with fewer, two people may have equal rows by chance


def build_study(cohort: Cohort) -> Study:
    log = cohort.log.copy()
    scan_table, options = filter_scans(cohort.scan_table, cohort.options, log)
    for name in cohort.scan_table.index.difference(scan_table.index):
        log.excluded.pop(name, None)
    names = [name for name in scan_table.index if name not in log.excluded]
    if not names:
        raise log.make_error("No usable scan is left.")

    regions, tradeoff, missing_counts = cohort.regions, None, {}
    series: dict[str, Series] = {}
    tables: dict[str, Table] = {}
    if cohort.scans:
        tradeoff = _exclude_missing(cohort, names, log)
        missing_counts = dict(zip(names, tradeoff.missing_counts.tolist(), strict=True))
        names = [name for name in names if name not in log.excluded]
        regions = regions[tradeoff.regions].reset_index(drop=True)
        columns = _find_region_columns(cohort, names, tradeoff.regions)
        if cohort.scans[names[0]].record.kind == "series":
            series = {name: _build_series(cohort, name, columns[name]) for name in names}
            _log_series_notes(cohort, names, tradeoff.regions, log)
        else:
            tables[MATRICES] = build_matrix_table(cohort, columns, regions["name"], log)
    for name, features in cohort.feature_tables.items():
        table = impute_table(name, features.values[features.values.index.isin(names)], log)
        if table.values.size:
            tables[name] = table
    if not series:
        names = _exclude_without_features(names, tables, log)

    duplicate_scans = _find_duplicate_scans(cohort, names, tables, log)
    scan_table, label = scan_table.loc[names], cohort.roles.label
    if label and (unlabelled_count := scan_table[label].isna().sum()):
        count = format_count(unlabelled_count, "scan")
        log.notes.append(f"{count} without {label} can be clustered, but not scored or tested.")
    files = {
        n: "" if scan.record.file == n else scan.record.file for n, scan in cohort.scans.items()
    }
    summary = ImportSummary(
        orientation=cohort.orientation,
        files=files,
        missing_region_counts=missing_counts,
        ignored_files=log.ignored,
        notes=tuple(dict.fromkeys(log.notes)),
        join=cohort.join,
        tradeoff=tradeoff,
        filtered=log.filtered,
        non_feature_columns=tuple(dict.fromkeys(log.non_feature_columns)),
    )
    return Study(
        name="",
        scans=scan_table,
        regions=regions,
        series=series,
        tables=tables,
        roles=cohort.roles,
        duplicate_scans=duplicate_scans,
        notes=log.format_notes(),
        exclusions=log.excluded,
        import_summary=summary,
        options=options,
        inputs=cohort.file_index.inputs,
        store=cohort.store,
        file_index=cohort.file_index,
    )


def _exclude_missing(cohort: Cohort, names: list[str], log: ImportLog) -> MissingDataTradeoff:
    missing_mask = np.ones((len(names), len(cohort.regions)), bool)
    for row, name in zip(missing_mask, names, strict=True):
        row[np.delete(cohort.region_indices[name], cohort.metadata[name].missing)] = False
    tradeoff = select_missing_threshold(missing_mask, cohort.options.max_missing)
    for name, is_kept, count in zip(names, tradeoff.scans, tradeoff.missing_counts, strict=True):
        if not is_kept:
            log.excluded[name] = format_count(count, "constant or missing region")
    if not tradeoff.scans.any() or tradeoff.regions.sum() < 2:
        raise InputError(
            t"{format_count(tradeoff.scans.sum(), 'scan')} and "
            t"{format_count(tradeoff.regions.sum(), 'region')} remain once constant and missing "
            t"regions are excluded. Change {Keyword('max_missing')}."
        )
    if len(excluded := cohort.regions["name"][~tradeoff.regions]):
        log.notes.append(
            f"Excluded {format_count(len(excluded), 'region')}, constant or missing in some "
            f"scans: {format_list(excluded, MAX_LISTED_NAMES)}."
        )
    return tradeoff


def _exclude_without_features(
    names: list[str], tables: Mapping[str, Table], log: ImportLog
) -> list[str]:
    covered = {name for table in tables.values() for name in table.values.index}
    log.excluded |= {name: "too many missing values" for name in names if name not in covered}
    if not covered:
        raise log.make_error("No table has usable features.")
    return [name for name in names if name in covered]


def _find_region_columns(cohort: Cohort, names: list[str], is_kept: np.ndarray) -> RegionColumns:
    by_array_id: dict[int, np.ndarray | None] = {}  # most scans share one array of indices
    for indices in map(cohort.region_indices.__getitem__, names):
        if id(indices) not in by_array_id:
            identity, columns = np.arange(len(indices)), np.zeros(len(is_kept), np.int16)
            columns[indices] = identity
            columns = columns[is_kept]
            by_array_id[id(indices)] = None if np.array_equal(columns, identity) else columns
    return {name: by_array_id[id(cohort.region_indices[name])] for name in names}


def _build_series(cohort: Cohort, name: str, columns: np.ndarray | None) -> Series:
    metadata, tr = cohort.metadata[name], cohort.scans[name].tr
    band, filters = cohort.bands[name]
    return Series(
        read=partial(
            read_series, cohort.store, metadata.values, name, metadata.transposed, columns
        ),
        key=compute_hash(metadata.values, metadata.transposed, columns, band, filters, tr),
        n_volumes=metadata.n_volumes,
        n_censored=metadata.n_censored,
        tr=tr,
        band=band,
        filters=filters,
    )


def read_series(
    store: Store, key: str, name: str, transposed: bool, columns: np.ndarray | None
) -> np.ndarray:
    """Return the stored scan `name` as volumes x regions."""
    values = store.read_array(key, name)
    values = values.T if transposed else values
    return np.ascontiguousarray(values if columns is None else values[:, columns])


def _log_series_notes(
    cohort: Cohort, names: list[str], is_kept: np.ndarray, log: ImportLog
) -> None:
    if counts := [count for name in names if (count := cohort.metadata[name].n_censored)]:
        log.notes.append(
            f"{format_count(sum(counts), 'volume')} in {format_count(len(counts), 'scan')} are "
            "censored (missing values, all zeros, motion or non-steady state) and enter no "
            "correlation."
        )
    if padded := [name for name in names if cohort.metadata[name].n_padding]:
        log.notes.append(f"The empty rows that end {format_list(padded)} are padding, not volumes.")
    region_names = cohort.regions["name"].to_numpy()
    duplicates = Counter(
        " = ".join(region_names[np.sort(indices)])
        for name in names
        for pair in cohort.metadata[name].copies
        if is_kept[indices := cohort.region_indices[name][list(pair)]].all()
    )
    if duplicates:
        pairs = (f"{pair} in {format_count(n, 'scan')}" for pair, n in duplicates.most_common())
        log.notes.append(f"Some regions are identical duplicates: {format_list(pairs)}.")


def _find_duplicate_scans(
    cohort: Cohort, names: list[str], tables: Mapping[str, Table], log: ImportLog
) -> tuple[tuple[str, ...], ...]:
    groups: dict[object, list[str]] = defaultdict(list)
    for name in names if cohort.scans else ():
        groups[cohort.metadata[name].fingerprint].append(name)
    for title, table in tables.items():
        if title != MATRICES and table.values.shape[1] >= MIN_DISTINCTIVE_FEATURES:
            for name, row_hash in pd.util.hash_pandas_object(table.values, index=False).items():
                groups[title, row_hash].append(str(name))
    duplicates = tuple(dict.fromkeys(tuple(group) for group in groups.values() if len(group) > 1))
    if duplicates:
        listing = format_list((" = ".join(group[:4]) for group in duplicates), MAX_LISTED_NAMES)
        log.notes.append(f"Some scans are identical duplicates, and share a fold: {listing}.")
    return duplicates
