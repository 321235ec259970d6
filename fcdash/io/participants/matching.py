"""Select a table's ID column, and the row that describes each scan."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from fcdash.errors import InputError, Keyword, ParameterError
from fcdash.formatting import format_list
from fcdash.io.participants.identifiers import (
    NON_ID_PREFIXES,
    PREFIXES,
    ScanNameIndex,
    contains_tokens,
    find_letter_prefix,
    strip_prefix,
    tokenize,
)
from fcdash.io.vocabulary import (
    ANY_ID,
    CLINICAL,
    MISSING_MARKERS,
    ROLE_PATTERNS,
    SESSION_OR_RUN,
    WITHIN_PERSON,
    find_name,
    matches_name,
    parse_bids_entities,
)

type Columns = Mapping[str, list[str]]
type RowsByScan = dict[str, list[int]]

NON_ID_COLUMNS = "|".join(
    [WITHIN_PERSON, *(pattern for role, pattern in ROLE_PATTERNS.items() if role != "person")]
)
ROW_INDEX_COLUMNS = r"column1|unnamed0\d*|index|x"
ID_HINT = r".*(id|code|number|num|no|nr|case|record|name|subj|participant|patient|person).*"
MEASUREMENT_COLUMNS = f"{ROLE_PATTERNS['age']}|{CLINICAL}|.*(score|total|date|birth).*|dob|year"
DATE = re.compile(
    r"((19|20)\d\d[-/._]?(0[1-9]|1[0-2])[-/._]?(0[1-9]|[12]\d|3[01])"
    r"|\d\d?[-/.]\d\d?[-/.](19|20)\d\d)([ T]\d\d:.*)?"
)
SESSION_WORDS = "ses|sess|session|visit|wave|timepoint|tp"
LABELLED_NUMBER = re.compile(rf"\b({'|'.join(sorted(NON_ID_PREFIXES))}|{SESSION_WORDS}) (\d+)")
SAMPLE_ROWS = 200


@dataclass(frozen=True)
class RowMatch:
    column: str | None
    rows: dict[str, int]  # scan -> row index
    ids: dict[str, str]  # scan -> that row's ID
    # For a scan whose name gives no session, where its person has a row for each:
    session_rows: dict[str, list[int]] = field(default_factory=dict)


def match_rows(paths: Mapping[str, str], table: Columns, column: str | None = None) -> RowMatch:
    """Match scans to the rows of `table` by `column`, or by the column that matches best.

    `paths` maps each scan to its file, whose directories are searched if the name has no ID.
    """
    index = ScanNameIndex(paths)
    if column:
        if not matches_name(column, ANY_ID) and _is_measurement_or_date(column, table[column]):
            raise ParameterError("id_column", column, "it holds dates, ages or scores, not IDs.")
        candidates = index.find_rows(table[column])
    else:
        column, candidates = _select_id_column(index, table)
    if not column or not candidates:
        return RowMatch(column, {}, {})
    ids = table[column]
    selected_rows = _select_rows(candidates, table, column, paths)
    rows = {scan: scan_rows[0] for scan, scan_rows in selected_rows.items()}
    session_rows = {scan: each for scan, each in selected_rows.items() if len(each) > 1}
    _check_shared_rows(rows, ids, column)
    return RowMatch(column, rows, {scan: ids[row] for scan, row in rows.items()}, session_rows)


def _select_id_column(index: ScanNameIndex, table: Columns) -> tuple[str | None, RowsByScan]:
    scan_count = len(index.paths)
    matches = {name: index.find_rows(table[name]) for name in table if matches_name(name, ANY_ID)}
    has_named_id = bool(matches)
    if not any(_count_distinct_rows(rows) == scan_count for rows in matches.values()):
        matches = {
            name: matches[name] if name in matches else index.find_rows(table[name])
            for name in table
            if name in matches or _is_id_candidate(name, table[name])
        }

    def is_plausible(name: str) -> bool:
        """Require more of row indices and scores, which match some names by chance."""
        rows_by_scan, cells = matches[name], table[name]
        if matches_name(name, ANY_ID):
            return bool(rows_by_scan)
        if matches_name(name, ROW_INDEX_COLUMNS):
            return len(rows_by_scan) == scan_count and not has_named_id
        if all(re.fullmatch(r"\d{1,3}(\.0)?", cells[rows[0]]) for rows in rows_by_scan.values()):
            is_sole_candidate = not has_named_id and (
                name == next(iter(table)) or _count_distinct_rows(rows_by_scan) == scan_count
            )
            return len(rows_by_scan) * 2 > scan_count and (
                is_sole_candidate or matches_name(name, ID_HINT)
            )
        return True

    def score_column(name: str) -> tuple[bool, float, int, int, bool]:
        rows_by_scan, cells = matches[name], table[name]
        is_named_id = matches_name(name, ANY_ID)
        exact_count = sum(cells[rows[0]] == scan for scan, rows in rows_by_scan.items())
        weight = 1 if is_named_id or exact_count else 0.5
        return (
            not matches_name(name, ROW_INDEX_COLUMNS),
            weight * _count_distinct_rows(rows_by_scan),
            len(rows_by_scan),
            exact_count,
            is_named_id,
        )

    column = max(filter(is_plausible, matches), key=score_column, default=None)
    return column, matches[column] if column else {}


def _count_distinct_rows(rows_by_scan: RowsByScan) -> int:
    return len({rows[0] for rows in rows_by_scan.values()})


def _is_id_candidate(name: str, cells: list[str]) -> bool:
    values = [cell for cell in cells[:SAMPLE_ROWS] if cell.casefold() not in MISSING_MARKERS]
    if any(re.fullmatch(r"-?\d*\.\d*[1-9]\d*|-\d+", value) for value in values):
        return False
    is_numeric = all(value.removesuffix(".0").isdigit() for value in values)
    max_rows_per_id = 1.3 if is_numeric else 10
    is_distinct = 0 < len(values) <= len(set(values)) * max_rows_per_id
    return is_distinct and not (
        matches_name(name, NON_ID_COLUMNS) or _is_measurement_or_date(name, cells)
    )


def _is_measurement_or_date(name: str, cells: list[str]) -> bool:
    values = [cell for cell in cells[:SAMPLE_ROWS] if cell.casefold() not in MISSING_MARKERS]
    is_named = matches_name(name, MEASUREMENT_COLUMNS) and not matches_name(name, ".*id")
    return is_named or all(map(DATE.fullmatch, values))


def _select_rows(
    candidates: RowsByScan, table: Columns, id_column: str, paths: Mapping[str, str]
) -> RowsByScan:
    """Select, of a person's rows, the one for each scan's session, run or directory.

    A scan keeps several rows only if they are of different sessions and its name gives none.
    """
    row_groups = [rows for rows in candidates.values() if len(rows) > 1]
    varying_columns = [
        name
        for name, cells in (table.items() if row_groups else ())
        if any(len({cells[row] for row in rows}) > 1 for rows in row_groups)
    ]
    get_cells = cache(table.__getitem__)
    ids = table[id_column]

    def is_in_path(scan: str, name: str, row: int) -> bool:
        return has_value_in_path(f"{paths[scan]}/{scan}", ids[row], name, get_cells(name)[row])

    session_columns = [
        name
        for name in table
        if matches_name(name, WITHIN_PERSON)
        and any(is_in_path(scan, name, row) for scan, rows in candidates.items() for row in rows)
    ]
    # A label may change from session to session while the person's directory does not. So may the
    # site, unless an ID repeats within a session.
    group_roles = ["site"] if session_columns else ["site", "label"]
    for name in session_columns:
        if all(_has_distinct_sessions(name, get_cells(name), rows) for rows in row_groups):
            group_roles = []
    for role in group_roles:
        if column := find_name(varying_columns, ROLE_PATTERNS[role]):
            candidates = _select_group_rows(candidates, column, table[column], paths)
    repeat_columns = [name for name in varying_columns if matches_name(name, SESSION_OR_RUN)]
    selected_rows = {}
    for scan, rows in candidates.items():
        for name in session_columns:
            if row_groups or _has_repeat_in_name(scan, paths[scan], name):
                blank_rows = [row for row in rows if not get_cells(name)[row]]
                rows = [row for row in rows if is_in_path(scan, name, row)] or blank_rows
        for name in varying_columns if len(rows) > 1 else ():
            if not all(get_cells(name)[row].isdigit() for row in rows):
                rows = [row for row in rows if is_in_path(scan, name, row)] or rows
        for name in repeat_columns:  # a row without a session describes the remaining scans
            rows = [row for row in rows if not get_cells(name)[row]] or rows
        conflicts = [
            name for name in varying_columns if len({get_cells(name)[row] for row in rows}) > 1
        ]
        if any(_has_distinct_sessions(name, get_cells(name), rows) for name in conflicts):
            selected_rows[scan] = rows
        elif conflicts:
            row_ids = format_list(dict.fromkeys(ids[row] for row in rows))
            raise InputError(
                t"The scan {scan} matches {len(rows)} rows of the table ({id_column} {row_ids}), "
                t"which differ in {format_list(conflicts, 3)}. Keep one row, or add a column of "
                t"scan names and select it with {Keyword('id_column')}."
            )
        elif rows:
            selected_rows[scan] = rows[:1]
    return selected_rows


def _select_group_rows(
    candidates: RowsByScan, column: str, cells: list[str], paths: Mapping[str, str]
) -> RowsByScan:
    """Keep the rows of the site or group that a scan's path names, as each may have a sub-01."""
    prefix = tokenize(column)[0]
    labels = {cell: f"{prefix} {cell}" if cell.isdigit() else cell for cell in set(cells)}
    groups_by_scan = {
        scan: {group for group, label in labels.items() if contains_tokens(f"{path}/{scan}", label)}
        for scan, path in paths.items()
    }
    shared_groups = set.intersection(*groups_by_scan.values())
    return {
        scan: rows
        if groups_by_scan[scan] == shared_groups
        else [row for row in rows if cells[row] in {"", *groups_by_scan[scan]}]
        for scan, rows in candidates.items()
    }


def _has_repeat_in_name(scan: str, path: str, column: str) -> bool:
    """Return whether the scan has a BIDS session or run, or a number labelled as `column` is."""
    is_session = matches_name(column, ROLE_PATTERNS["session"])
    return bool(
        parse_bids_entities(scan).keys() & {"ses", "run"}
        or ("ses" if is_session else column.casefold()) in parse_bids_entities(path)
        or re.search(rf"(?i)(?<![a-z])({SESSION_WORDS if is_session else 'run'})[-_ ]?\d", scan)
    )


def _has_distinct_sessions(name: str, cells: list[str], rows: list[int]) -> bool:
    is_session = matches_name(name, ROLE_PATTERNS["session"])
    return is_session and len({cells[row] for row in rows}) == len(rows)


def has_value_in_path(path: str, person: str, column: str, value: str) -> bool:
    """Return whether `path` names this session, run or group outside the ID of `person`."""
    entities = parse_bids_entities(path)
    is_session = matches_name(column, ROLE_PATTERNS["session"])
    entity = "ses" if is_session else next(iter(tokenize(column)), "")
    tokens = tokenize(value)
    if entity in entities:
        label = _list_spellings(tokenize(entities[entity]), entity)
        return not label.isdisjoint(_list_spellings(tokens, entity))
    text = f" {' '.join(tokenize(path.rpartition('/')[0] or path))} "
    # Joined to its label, the 1 of site1 or run1 is neither an ID nor a session.
    labels = SESSION_WORDS if is_session else entity
    numbers = [n for label, n in LABELLED_NUMBER.findall(text) if re.fullmatch(labels, label)]
    identifier = LABELLED_NUMBER.sub(r"\1\2", " ".join(strip_prefix(tokenize(person))))
    text = LABELLED_NUMBER.sub(r"\1\2", text).replace(f" {identifier} ", " | ", 1)
    return any(
        spelling == numbers[-1]
        if numbers and spelling.isdigit()
        else re.search(f" {' ?'.join(re.findall(r'\d+|\S', spelling))} ", text)
        for spelling in _list_spellings(tokens, entity)
    )


def _list_spellings(tokens: tuple[str, ...], entity: str) -> set[str]:
    """Spell a session without separators, with and without its entity and REDCap's arm."""
    text = re.sub(r"(?<=\D) | (?=\D)", "", " ".join(tokens))
    return {text, text.removeprefix(entity), re.sub(r"arm\d+$", "", text)} - {""}


def _check_shared_rows(rows: dict[str, int], ids: list[str], id_column: str) -> None:
    """Raise InputError if two people match one row, as sub-PX003 and sub-HC003 match the ID 3."""
    first_by_row: dict[int, tuple[str, str]] = {}
    scan_counts = Counter(rows.values())
    for scan, row in rows.items():
        if scan_counts[row] == 1:
            continue
        first_token = next(iter(strip_prefix(tokenize(ids[row]))), "")
        person = parse_bids_entities(scan).get("sub") or find_letter_prefix(first_token, scan)
        first_scan, first_person = first_by_row.setdefault(row, (scan, person))
        if person != first_person and not {person, first_person} <= PREFIXES | {"", "pre", "post"}:
            raise InputError(
                f"The scans {first_scan} and {scan} seem to be of two people, yet both match "
                f"{id_column} {ids[row]}. Write the IDs in the table as in the file names."
            )
