"""Feature tables: sites and hemispheres joined, features told from metadata, gaps imputed."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fcdash.errors import InputError
from fcdash.formatting import format_count, format_list
from fcdash.io import vocabulary
from fcdash.io.import_log import MAX_LISTED_NAMES, ImportLog
from fcdash.io.limits import check_scan_count
from fcdash.io.participants.columns import is_blank, match_column_name
from fcdash.io.participants.identifiers import ScanNameIndex, tokenize_label
from fcdash.io.participants.matching import match_rows
from fcdash.io.participants.table import list_keys
from fcdash.io.readers.tables import MAX_SCORE
from fcdash.io.records import FileIndex, FileRecord
from fcdash.io.sources import split_filename
from fcdash.io.vocabulary import ROLE_PATTERNS, deduplicate_names, find_name, matches_name
from fcdash.study.missing_regions import MAX_MISSING_FRACTION
from fcdash.study.model import Table
from fcdash.study.options import Options
from fcdash.study.store import StorageError, Store

HEMISPHERE = re.compile(
    r"^(lh|rh|left|right)[._-]|[._-](lh|rh|left|right|hemi-[LR])(?![a-z])", re.IGNORECASE
)
KEY_COLUMNS = f"{vocabulary.WITHIN_PERSON}|{ROLE_PATTERNS['site']}"  # these extend a repeated ID
MAX_SCORE_FRACTION = 1 / 3  # with more integer columns than this, they are features
MIN_EXTENDED_ID_FRACTION = 3 / 4  # with fewer in the scan names, rows match by their key columns
MIN_AFFIX_FRACTION = 1 / 4  # columns that share a prefix or suffix with this many are features


@dataclass(frozen=True)
class FeatureTable:
    values: pd.DataFrame  # may have missing values
    metadata: pd.DataFrame  # the other columns, as text
    id_column: str | None = None  # of `metadata`, if its IDs repeat and the index extends them


def read_feature_tables(
    store: Store, index: FileIndex, options: Options, paths: Mapping[str, str], log: ImportLog
) -> dict[str, FeatureTable]:
    """Return the tables by name, indexed by the scans in `paths`, or else as the first table."""
    if not (records := index.select_records("features")):
        return {}
    check_scan_count(max(record.shape[0] for record in records))
    participant_columns = [
        set(store.read_json(record.text, record.file))
        for record in index.select_records("participants")
    ]
    options = _resolve_feature_options(store, records, options)
    tables: dict[str, FeatureTable] = {}
    for name, parts in _group_by_table(records).items():
        try:
            keys = _find_shared_keys(store, parts)
            part_tables = [
                _read_table(store, record, keys, participant_columns, options, log)
                for record in parts
            ]
            table = _combine_parts(name, parts, part_tables, log)
            if paths:
                table = _reindex_by_scans(name, table, paths, log)
            elif tables:
                table = _adopt_ids(name, table, next(iter(tables.values())).values.index)
            tables[name] = table
        except InputError as error:
            if parts[0].role == "tables" or isinstance(error, StorageError):
                raise
            log.excluded |= {record.file: str(error).rstrip(".") for record in parts}
    return tables


def build_session_paths(tables: Mapping[str, FeatureTable]) -> dict[str, str]:
    """Return a path such as ses-2_run-1 for each row whose ID does not include its session."""
    entities: dict[str, dict[str, str]] = defaultdict(dict)
    for table in tables.values():
        for key, pattern in ("ses", ROLE_PATTERNS["session"]), ("run", "run|runid"):
            if not table.id_column and (column := find_name(table.metadata, pattern)):
                for scan, cell in table.metadata[column].items():
                    if not is_blank(cell):
                        entities[str(scan)].setdefault(key, "".join(tokenize_label(cell)))
    return {scan: "_".join(map("-".join, pairs.items())) for scan, pairs in entities.items()}


def _resolve_feature_options(store: Store, records: list[FileRecord], options: Options) -> Options:
    """Return `options` with its lists of columns spelled as the tables do."""
    columns = dict.fromkeys(name for record in records for name in _read_columns(store, record))
    columns |= dict.fromkeys(name for record in records for name in store.read_json(record.text))
    changes = {
        option: [match_column_name(name, columns, option) for name in getattr(options, option)]
        for option in ("not_features", "also_features")
    }
    return options.replace_fields(**changes)


def _group_by_table(records: list[FileRecord]) -> dict[str, list[FileRecord]]:
    stems = [split_filename(record.file)[0] for record in records]
    counts = Counter(HEMISPHERE.sub("", stem) for stem in stems)
    groups = defaultdict(list)
    for record, stem in zip(records, stems, strict=True):
        bilateral_stem = HEMISPHERE.sub("", stem)
        name = record.explicit_name or (bilateral_stem if counts[bilateral_stem] > 1 else stem)
        groups["_".join(filter(None, [name, record.part]))].append(record)
    return groups


def _read_columns(store: Store, record: FileRecord) -> list[str]:
    return deduplicate_names(store.read_json(record.columns)) if record.columns else []


def _find_shared_keys(store: Store, records: list[FileRecord]) -> list[str]:
    """Return the session and site columns that distinguish equal IDs across a table's files."""
    if len(records) == 1:
        return []
    text = pd.concat([pd.DataFrame(store.read_json(r.text, r.file)) for r in records], join="inner")
    if not (id_column := find_name(text, vocabulary.ANY_ID)):
        return []
    names = [name for name in text if matches_name(name, KEY_COLUMNS)]
    return [name for name in names if text.groupby(id_column)[name].nunique().max() > 1]


def _read_table(
    store: Store,
    record: FileRecord,
    shared_keys: list[str],
    participant_columns: list[set[str]],
    options: Options,
    log: ImportLog,
) -> FeatureTable:
    metadata = pd.DataFrame(store.read_json(record.text, record.file))
    id_column = find_name(metadata, vocabulary.ANY_ID) or metadata.columns[0]
    ids = metadata[id_column]
    for pattern in (vocabulary.WITHIN_PERSON, ROLE_PATTERNS["site"]):
        for name in metadata:
            if (name in shared_keys or not ids.is_unique) and matches_name(name, pattern):
                ids = ids + "_" + metadata[name]
    numbers = store.read_array(record.values, record.file)
    numbers[np.isinf(numbers) | np.isin(numbers, vocabulary.MISSING_CODES)] = np.nan
    values = pd.DataFrame(numbers, ids, _read_columns(store, record), copy=False)
    metadata = metadata.set_axis(ids).rename(columns={"": "scan"})
    if (is_unnamed := (metadata[id_column or "scan"] == "").to_numpy()).any():
        count = format_count(is_unnamed.sum(), "row")
        log.notes.append(f"Excluded {count} of {record.file} without an ID.")
        values, metadata = values[~is_unnamed], metadata[~is_unnamed]
    values = _drop_repeated_rows(record.file, values, log)
    metadata = metadata[~metadata.index.duplicated()]

    values = values.drop(columns=[n for n in values if matches_name(n, r"|index|unnamed0\d*")])
    non_features = _find_non_features(values, participant_columns, options, log)
    metadata = metadata.assign(**{name: values[name].map(repr) for name in non_features})
    if listed := [name for name in metadata if name not in (id_column, "scan")]:
        log.notes.append(f"Not features in {record.file}: {format_list(listed, MAX_LISTED_NAMES)}.")
    id_column = id_column or "scan"
    is_unique = metadata[id_column].is_unique and not shared_keys
    if is_unique and not matches_name(id_column, ROLE_PATTERNS["person"]):
        metadata = metadata.drop(columns=id_column)
    return FeatureTable(
        values.drop(columns=non_features), metadata, None if is_unique else id_column
    )


def _find_non_features(
    values: pd.DataFrame, participant_columns: list[set[str]], options: Options, log: ImportLog
) -> list[str]:
    """Return the columns with a role, and those that appear to describe the scans."""
    columns = list(values.columns)
    roles = filter(None, options.model_dump(include=set(ROLE_PATTERNS)).values())
    declared = {
        name.casefold() for name in (*roles, *options.where, *options.ranges, *options.not_features)
    }
    certain = {
        n for n in columns if n.casefold() in declared or matches_name(n, vocabulary.SCAN_METADATA)
    }
    summaries = f"{vocabulary.WHOLE_BRAIN}|{vocabulary.CLINICAL}"
    inferred = {name for name in columns if matches_name(name, summaries)}
    for names in participant_columns:
        if len(names.intersection(columns)) * 2 < len(columns):  # otherwise it is this very table
            folded = {name.casefold() for name in names}
            inferred |= {name for name in columns if name.casefold() in folded}
    inferred |= _find_codes_and_scores(values.drop(columns=list(certain | inferred)))
    inferred -= {*certain, *options.also_features}
    log.non_feature_columns += [name for name in columns if name in inferred]
    return [name for name in columns if name in certain or name in inferred]


def _find_codes_and_scores(values: pd.DataFrame) -> set[str]:
    """Return the columns unlike the rest: binary codes, or a few scores among fractions."""
    numbers = np.nan_to_num(values.to_numpy())
    is_integer = (numbers == numbers.round()).all(axis=0) & numbers.any(axis=0)
    is_small = (np.abs(numbers) <= MAX_SCORE).all(axis=0)
    is_score = is_integer & is_small & ~_has_common_affix(values.columns)
    is_binary = is_score.copy()
    is_binary[is_score] = values.loc[:, is_score].nunique() == 2
    if is_binary.sum() * 2 >= len(is_binary):
        return set()
    has_few_integers = is_integer[~is_binary].mean() <= MAX_SCORE_FRACTION
    return set(values.columns[is_score if has_few_integers else is_binary])


def _has_common_affix(columns: pd.Index) -> np.ndarray:
    """Return which names begin or end as many others do, such as lh_insula_area."""
    tokens = [re.split(r"[\W_]+", name) for name in columns]
    affixes = [{(0, words[0]), (-1, words[-1])} if len(words) > 1 else set() for words in tokens]
    counts = Counter(affix for pair in affixes for affix in pair)
    min_count = max(3, MIN_AFFIX_FRACTION * len(columns))
    return np.array([any(counts[affix] >= min_count for affix in pair) for pair in affixes], bool)


def _drop_repeated_rows(name: str, values: pd.DataFrame, log: ImportLog) -> pd.DataFrame:
    ids = values.index
    if ids.is_unique:
        return values
    if len(values.reset_index(allow_duplicates=True).drop_duplicates()) > ids.nunique():
        raise InputError(
            f"{name} has several rows for {format_list(ids[ids.duplicated()].unique())}. Give each "
            "scan its own ID, or add a session column."
        )
    log.notes.append(f"Repeated rows of {name} count once.")
    return values[~ids.duplicated()]


def _combine_parts(
    name: str, records: list[FileRecord], parts: list[FeatureTable], log: ImportLog
) -> FeatureTable:
    """Stack the parts with the same columns, such as sites', and join hemispheres side by side."""
    if len(parts) == 1:
        return parts[0]
    stacks: list[tuple[list[str], list[pd.DataFrame]]] = []
    for record, part in zip(records, parts, strict=True):
        hemispheres = [match[0] for match in HEMISPHERE.finditer(split_filename(record.file)[0])]
        for stack_hemispheres, stack in stacks:
            overlap = part.values.columns.isin(stack[0].columns).mean()
            if stack_hemispheres == hemispheres and overlap > 0.5:
                stack.append(part.values)
                break
        else:
            stacks.append((hemispheres, [part.values]))
    values = pd.concat([_drop_repeated_rows(name, pd.concat(s), log) for _, s in stacks], axis=1)
    metadata = pd.concat([part.metadata for part in parts]).groupby(level=0, sort=False).first()
    values = values.set_axis(deduplicate_names(values.columns), axis=1)
    id_columns = {part.id_column for part in parts}
    return FeatureTable(
        values, metadata.fillna(""), id_columns.pop() if len(id_columns) == 1 else None
    )


def _adopt_ids(name: str, table: FeatureTable, scans: pd.Index) -> FeatureTable:
    """Spell the table's IDs as `scans` does: one table may have sub-01 where another has 1."""
    ids, paths = list(table.values.index), dict.fromkeys(scans, "")
    if scans.isin(ids).any():
        other_scans, other_ids = scans.difference(ids), table.values.index.difference(scans)
        keys = list_keys([*other_scans, *other_ids])
        scan_by_key = dict(zip(keys, other_scans, strict=False))
        pairs = zip(other_ids, keys[len(other_scans) :], strict=True)
        row_by_id = {identifier: row for row, identifier in enumerate(ids)}
        rows = {scan_by_key[key]: row_by_id[other] for other, key in pairs if key in scan_by_key}
    else:
        rows = match_rows(paths, {"scan": ids}, "scan").rows
    scan_by_id = {ids[row]: scan for scan, row in rows.items()}
    if len(scan_by_id) < len(rows):  # a row per person, beside a table with a row per scan
        return _reindex_by_scans(name, table, paths, ImportLog())
    return FeatureTable(table.values.rename(scan_by_id), table.metadata.rename(scan_by_id))


def _list_key_columns(table: FeatureTable) -> dict[str, list[str]]:
    """Return the rows' IDs as "scan", without the sessions and sites that follow as columns."""
    ids = list(table.values.index)
    columns = {str(name): list(cells) for name, cells in table.metadata.loc[ids].items()}
    if table.id_column in columns:
        ids = columns[table.id_column]
    return {n: cells for n, cells in columns.items() if matches_name(n, KEY_COLUMNS)} | {
        "scan": ids
    }


def _reindex_by_scans(
    name: str, table: FeatureTable, paths: Mapping[str, str], log: ImportLog
) -> FeatureTable:
    ids = list(table.values.index)
    # Scan names may contain the extended IDs, such as P01_2, whose parts are ambiguous separately.
    candidates = ScanNameIndex(paths).find_rows(ids) if table.id_column else {}
    rows = {scan: scan_rows[0] for scan, scan_rows in candidates.items() if len(scan_rows) == 1}
    if len(set(rows.values())) < min(len(ids), len(paths)) * MIN_EXTENDED_ID_FRACTION:
        match = match_rows(paths, _list_key_columns(table), "scan")
        rows = {scan: row for scan, row in match.rows.items() if scan not in match.session_rows}
    if not rows:
        raise InputError(
            f"No row of the table {name} matches a scan: it has {format_list(ids[:2])}, and the "
            f"scans are named {format_list(list(paths)[:2])}."
        )
    if unmatched := sorted(set(range(len(ids))) - set(rows.values())):
        log.notes.append(
            f"{format_count(len(unmatched), 'row')} of {name} had no time series: "
            f"{format_list(ids[row] for row in unmatched)}."
        )
    scans = [scan for scan in paths if scan in rows]
    order = [rows[scan] for scan in scans]
    return FeatureTable(
        table.values.iloc[order].set_axis(scans), table.metadata.iloc[order].set_axis(scans)
    )


def impute_table(
    name: str,
    values: pd.DataFrame,
    log: ImportLog,
    *,
    edges: bool = False,
    correlations: bool = False,
) -> Table:
    """Exclude rows and columns over a third missing; impute other gaps with the column median."""
    missing_mask = values.isna().to_numpy()
    if missing_mask.any():
        non_empty = missing_mask[~missing_mask.all(axis=1)]
        columns = non_empty.sum(axis=0) <= MAX_MISSING_FRACTION * len(non_empty)
        columns = (columns & ~missing_mask.all(axis=0)) | edges  # a matrix keeps its shape
        rows = missing_mask[:, columns].sum(axis=1) <= MAX_MISSING_FRACTION * columns.sum()
        for excluded, noun in ((values.columns[~columns], "column"), (values.index[~rows], "row")):
            if len(excluded):
                log.notes.append(
                    f"Excluded {format_count(len(excluded), noun)} of {name}, over a third "
                    f"missing: {format_list(excluded, MAX_LISTED_NAMES)}."
                )
        values, missing_mask = values.loc[rows, columns], missing_mask[np.ix_(rows, columns)]
    if not missing_mask.any():
        return Table(values.rename_axis("scan"), edges, correlations)
    count = format_count(missing_mask.sum(), "missing value")
    log.notes.append(f"{count} in {name} took the column's median.")
    medians = np.ma.median(np.ma.masked_array(values.to_numpy(), missing_mask), axis=0).filled(0)
    values = pd.DataFrame(np.where(missing_mask, medians, values), values.index, values.columns)
    return Table(values.rename_axis("scan"), edges, correlations, missing_mask)
