"""Build `Study.scans` from the joined participants columns and the scan names."""

from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from fcdash.errors import ParameterError
from fcdash.io.import_log import ImportLog
from fcdash.io.participants.columns import (
    ColumnKind,
    apply_group_names,
    assign_roles,
    convert_column,
    is_blank,
    match_column_name,
)
from fcdash.io.participants.identifiers import (
    tokenize,
    tokenize_label,
)
from fcdash.io.participants.matching import (
    ROW_INDEX_COLUMNS,
)
from fcdash.io.participants.table import Columns, TextTable
from fcdash.io.vocabulary import (
    ROLE_PATTERNS,
    matches_name,
    parse_bids_entities,
)
from fcdash.study.derived_columns import add_derived_columns
from fcdash.study.model import JoinSummary, Roles
from fcdash.study.options import Options
from fcdash.study.person_column import (
    distinguish_people,
    fill_person_ids,
    find_repeated_id_column,
    infer_person_column,
    log_repeated_subjects,
)


def build_scan_table(
    paths: Mapping[str, str],
    joined_columns: Columns,
    join: JoinSummary | None,
    options: Options,
    log: ImportLog,
) -> tuple[pd.DataFrame, Roles]:
    """Return the typed table, indexed by scan, and the column that has each role."""
    scans = list(paths)
    id_column = join.column if join else ""
    requested_roles = {role: getattr(options, role) for role in ROLE_PATTERNS}
    columns = TextTable()
    for source in _extract_bids_columns(paths, joined_columns), joined_columns:
        for name, cells in source.items():
            if name in requested_roles.values() or not _is_redundant(name, cells, scans):
                columns[name] = cells

    roles = assign_roles(columns, requested_roles)
    if options.person is None and roles["person"] in (None, "subject"):
        roles["person"] = find_repeated_id_column(columns, id_column, scans) or roles["person"]
    if person := roles["person"]:
        columns[person] = fill_person_ids(columns[person], paths, is_in_names=person == id_column)
        if person == "subject" and not join:
            log_repeated_subjects(paths, log)

    if session := roles["session"]:
        columns[session] = _fill_sessions(columns[session], paths)
    if options.person is None:
        for role in "site", "label":
            distinguish_people(columns, roles, role, log)
        roles["person"] = infer_person_column(columns, roles, scans, log)

    kinds: dict[str, ColumnKind] = {id_column: "id"}
    kinds |= {match_column_name(n, columns, "continuous"): "continuous" for n in options.continuous}
    kinds |= {
        match_column_name(n, columns, "categorical"): "categorical" for n in options.categorical
    }
    known_levels = defaultdict[str, set[str]](set)
    for name, levels in [*options.group_names.items(), *options.where.items()]:
        known_levels[name.casefold()].update(levels)
    role_by_column = {name: role for role, name in roles.items() if name}
    table = pd.DataFrame(
        {
            name: convert_column(
                name,
                cells,
                role_by_column.get(name),
                log,
                kinds.get(name),
                known_levels[name.casefold()],
            )
            for name, cells in columns.items()
        },
        index=range(len(scans)),
    )
    table = apply_group_names(table, options.group_names, log)
    table = _apply_column_names(table, options).set_axis(pd.Index(scans, name="scan", dtype="str"))
    display_roles = {role: name and options.get_display_name(name) for role, name in roles.items()}
    return add_derived_columns(table, options.derived_columns), Roles(**display_roles)


def _apply_column_names(table: pd.DataFrame, options: Options) -> pd.DataFrame:
    names = {
        match_column_name(column, table, "column_names"): name
        for column, name in options.column_names.items()
    }
    table = table.rename(columns=names)
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise ParameterError("column_names", name, "another column has that name.")
    return table


def _is_redundant(name: str, cells: list[str], scans: list[str]) -> bool:
    """Return whether a column is empty, repeats the scan names or is a row index."""
    if all(map(is_blank, cells)):
        return True
    if name in ("scan", "subject"):
        return all(cell in (scan, "") for cell, scan in zip(cells, scans, strict=True))
    return (
        matches_name(name, ROW_INDEX_COLUMNS)
        and all(cell.isdigit() for cell in cells if cell)
        and len(set(cells)) * 2 > len(cells)
    )


def _extract_bids_columns(paths: Mapping[str, str], columns: Columns) -> Columns:
    """Return the subject, session, task and run from BIDS names, where `columns` lacks them."""
    entities = [parse_bids_entities(f"{path}/{scan}") for scan, path in paths.items()]
    bids_columns = {}
    for key, name, pattern, prefix, min_levels in (
        ("sub", "subject", ROLE_PATTERNS["person"], "sub-", 1),
        ("ses", "session", ROLE_PATTERNS["session"], "", 1),
        ("task", "task", "task", "", 2),
        ("run", "run", "run", "", 2),
    ):
        cells = [prefix + pairs[key] if key in pairs else "" for pairs in entities]
        is_in_table = any(
            column.casefold() == name
            or (matches_name(column, pattern) and not all(map(is_blank, columns[column])))
            for column in columns
        )
        if not is_in_table and len(set(cells) - {""}) >= min_levels:
            bids_columns[name] = cells
    return bids_columns


def _fill_sessions(sessions: list[str], paths: Mapping[str, str]) -> list[str]:
    """Fill blank `sessions` from BIDS names, if those agree with every other cell."""
    if not any(map(is_blank, sessions)):
        return sessions
    labels = [parse_bids_entities(f"{path}/{scan}").get("ses", "") for scan, path in paths.items()]
    pairs = list(zip(labels, sessions, strict=True))
    if any(tokenize(a) != tokenize_label(b) for a, b in pairs if not is_blank(b)):
        return sessions
    return [label if is_blank(session) else session for label, session in pairs]
