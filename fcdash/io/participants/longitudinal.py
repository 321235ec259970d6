"""Tables with a row per person and session, as REDCap exports them."""

from collections import defaultdict

from fcdash.formatting import format_list
from fcdash.io.cells import is_missing
from fcdash.io.import_log import ImportLog
from fcdash.io.participants.matching import RowMatch
from fcdash.io.participants.table import TextTable
from fcdash.io.vocabulary import ROLE_PATTERNS, SESSION_OR_RUN, find_name, matches_name


def fill_constant_columns(table: TextTable, id_column: str, log: ImportLog) -> None:
    """Copy a column that no person has in more than one row to that person's other rows."""
    rows_by_id = defaultdict(list)
    for row, identifier in enumerate(table[id_column]):
        rows_by_id[identifier].append(row)
    row_groups = [rows for identifier, rows in rows_by_id.items() if identifier and len(rows) > 1]
    if not row_groups or not find_name(table, ROLE_PATTERNS["session"]):
        return
    filled_names = []
    for name, cells in table.items():
        if any(len(_list_values(cells, rows)) > 1 for rows in row_groups):
            continue
        values = ["".join(_list_values(cells, rows)) for rows in row_groups]
        if any(values) and not matches_name(name, f"{ROLE_PATTERNS['motion']}|{SESSION_OR_RUN}"):
            for rows, value in zip(row_groups, values, strict=True):
                for row in rows:
                    cells[row] = value
            table[name] = cells
            filled_names.append(name)
    if filled_names:
        log.notes.append(
            f"Each person has {format_list(filled_names)} in one row only; the values apply to all "
            "of their sessions."
        )


def _list_values(cells: list[str], rows: list[int]) -> list[str]:
    """Return the non-missing cells of `rows`. The marker "-" may be a negative test result."""
    return [cells[row] for row in rows if cells[row] == "-" or not is_missing(cells[row])]


def select_scan_rows(
    table: TextTable, match: RowMatch, scans: list[str], log: ImportLog
) -> TextTable:
    """Return a row per scan. A scan of unknown session gets only the values that its rows share."""
    selection = table.take_rows([match.rows.get(scan) for scan in scans])
    varying_names = []
    for name, cells in table.items() if match.session_rows else ():
        selected_cells = selection[name]
        for index, scan in enumerate(scans):
            if len({cells[row] for row in match.session_rows.get(scan, ())}) > 1:
                selected_cells[index] = ""
                varying_names.append(name)
        selection[name] = selected_cells
    if varying_names:
        log.notes.append(
            f"The names of {format_list(match.session_rows, 3)} give no session, and the table has "
            "a row for each. The columns that differ between those rows count as missing: "
            f"{format_list(dict.fromkeys(varying_names))}."
        )
    return selection
