"""Join participants tables to scans, with one row for each scan."""

from collections.abc import Mapping

from fcdash.errors import InputError, Keyword
from fcdash.formatting import format_count, format_list
from fcdash.io.import_log import MAX_LISTED_NAMES, ImportLog
from fcdash.io.participants.columns import (
    match_column_name,
)
from fcdash.io.participants.longitudinal import fill_constant_columns, select_scan_rows
from fcdash.io.participants.matching import (
    RowMatch,
    has_value_in_path,
    match_rows,
)
from fcdash.io.participants.table import Columns, TextTable, align_column_names, append_rows
from fcdash.io.records import FileRecord
from fcdash.io.vocabulary import (
    ANY_ID,
    ROLE_PATTERNS,
    find_name,
    parse_bids_entities,
)
from fcdash.study.model import JoinSummary
from fcdash.study.options import Options
from fcdash.study.store import Store

type MatchedTable = tuple[FileRecord, TextTable, RowMatch]


def join_table(
    store: Store,
    records: list[FileRecord],
    paths: Mapping[str, str],
    options: Options,
    log: ImportLog,
) -> tuple[Columns, JoinSummary | None]:
    """Return the participants table with one row per scan in `paths`, and how it was matched."""
    if not records:
        return TextTable(), None
    candidates = _match_tables(store, records, paths, options.id_column)
    record = candidates[0][0]
    is_explicit = record.role == "participants" or bool(options.id_column)
    files, table, match = _stack_tables(candidates, paths, log)
    for other in records:
        if other.file not in files:
            log.ignored[other.file] = f"a table about participants, as is {record.file}"
    record = record.model_copy(update={"file": format_list(files)})
    if not match.rows or match.column is None:
        column = match.column or find_name(table, ANY_ID) or next(iter(table))
        problem = (
            f"No ID in {record.file} matches a scan: {column} holds "
            f"{format_list(table[column][:2])}, and the scans are called "
            f"{format_list(list(paths)[:2])}"
        )
        if is_explicit:
            raise InputError(
                t"{problem}. Add a column of scan names, or set {Keyword('id_column')}."
            )
        log.notes.append(f"{problem}. The table is not used.")
        return TextTable(), None

    ids = table[match.column]
    matched_rows = set(match.rows.values()).union(*match.session_rows.values())
    if not is_explicit and len(match.rows) * 2 < len(paths) and len(matched_rows) * 2 < len(ids):
        log.ignored[record.file] = (
            f"it matches only {format_count(len(match.rows), 'scan')}; select it as the "
            "participants table to use it"
        )
        return TextTable(), None
    if unmatched_scans := [
        f"{scan} ({path})" if "." not in path and path else scan  # a feature row's session
        for scan, path in paths.items()
        if scan not in match.rows
    ]:
        log.notes.append(
            f"No row of {record.file} matches {format_list(unmatched_scans, MAX_LISTED_NAMES)}."
        )
    _log_unmatched_sessions(record.file, table, match, paths, log)
    matched_rows |= _find_repeated_rows(table, ids, matched_rows)
    if unmatched_ids := tuple(cell for row, cell in enumerate(ids) if row not in matched_rows):
        log.notes.append(
            f"{format_count(len(unmatched_ids), 'row')} of {record.file} had no scan: "
            f"{format_list(unmatched_ids)}."
        )
    summary = JoinSummary(record.file, match.column, tuple(table), match.ids, unmatched_ids)
    fill_constant_columns(table, match.column, log)
    return select_scan_rows(table, match, list(paths), log), summary


def _match_tables(
    store: Store, records: list[FileRecord], paths: Mapping[str, str], id_column: str | None
) -> list[MatchedTable]:
    """Return the tables passed as `participants`, or else all, the best match first."""
    explicit_records = [record for record in records if record.role == "participants"]
    candidates = []
    for record in reversed(explicit_records or records):
        table = TextTable(store.read_json(record.text, record.file))
        column = None
        if id_column and (len(records) == 1 or explicit_records or id_column in table):
            column = match_column_name(id_column, table, "id_column")
        candidates.append((record, table, match_rows(paths, table, column)))
    return sorted(candidates, key=lambda c: (len(c[2].rows), len(c[1]) > 2), reverse=True)


def _stack_tables(
    candidates: list[MatchedTable], paths: Mapping[str, str], log: ImportLog
) -> tuple[list[str], TextTable, RowMatch]:
    """Append to the first table those that share a column with it and describe other scans."""
    (first, table, match), *others = candidates
    files, matched_scans = [first.file], set(match.rows)
    for record, other, other_match in others:
        if not (match.column and other_match.column and other_match.rows):
            continue
        other[match.column] = other.pop(other_match.column)
        if len(align_column_names(other, table).keys() & table.keys()) < 2:
            continue
        new_rows = {row for scan, row in other_match.rows.items() if scan not in matched_scans}
        if len(new_rows) * 2 > len(set(other_match.rows.values())):
            repeated_rows = set(other_match.rows.values()) - new_rows
            rows = [row for row in range(len(other[match.column])) if row not in repeated_rows]
            table = append_rows(table, other.take_rows(rows), None)
            files.append(record.file)
            matched_scans.update(other_match.rows)
        elif record.text != first.text:
            log.notes.append(
                f"{record.file} matches the same scans as {first.file}, and is not used. If they "
                "are two sites' tables, put each in the directory of its site's scans."
            )
    return files, table, match_rows(paths, table, match.column) if len(files) > 1 else match


def _log_unmatched_sessions(
    file: str, table: TextTable, match: RowMatch, paths: Mapping[str, str], log: ImportLog
) -> None:
    """Note a session column that agrees with no scan's session, and so selects no row."""
    if not (column := find_name(table, ROLE_PATTERNS["session"])):
        return
    cells = table[column]
    pairs = [
        (paths[scan], cells[row])
        for scan, row in match.rows.items()
        if cells[row]
        and scan not in match.session_rows
        and "ses" in parse_bids_entities(paths[scan])
    ]
    if pairs and not any(has_value_in_path(path, "", column, cell) for path, cell in pairs):
        path, cell = pairs[0]
        log.notes.append(
            f"{file} is joined by ID only: its {column}, such as {cell!r}, matches no scan's "
            f"session, such as {parse_bids_entities(path)['ses']!r}."
        )


def _find_repeated_rows(table: TextTable, ids: list[str], rows: set[int]) -> set[int]:
    """Return the other rows of `table` that equal one of `rows`."""
    row_by_id = {ids[row]: row for row in rows}
    pairs = [(i, row_by_id[key]) for i, key in enumerate(ids) if key in row_by_id and i not in rows]
    for name in table:
        cells = table[name] if pairs else []
        pairs = [(row, original) for row, original in pairs if cells[row] == cells[original]]
    return {row for row, _ in pairs}
