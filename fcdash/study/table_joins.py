"""Which participants table describes which scans: per site, by list position, and per session."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

from fcdash.errors import InputError, Keyword
from fcdash.formatting import format_list
from fcdash.io.import_log import ImportLog
from fcdash.io.layouts.base import has_pattern
from fcdash.io.layouts.bids import DETAIL_TABLE
from fcdash.io.participants.columns import is_blank, match_column_name
from fcdash.io.participants.identifiers import contains_tokens, strip_prefix, tokenize
from fcdash.io.participants.table import Columns, TextTable, align_column_names
from fcdash.io.positions import find_position, find_positions, match_positions
from fcdash.io.records import FileIndex, FileRecord, Scan
from fcdash.io.sidecars import Scopes, get_acquisition_entities, list_parent_directories
from fcdash.io.sources import get_directory, split_filename
from fcdash.io.vocabulary import ANY_ID, ROLE_PATTERNS, find_name
from fcdash.study.model import JoinSummary
from fcdash.study.options import Options
from fcdash.study.person_column import MAX_CHANGED_FRACTION
from fcdash.study.row_joins import join_table
from fcdash.study.store import Store

type Join = tuple[Columns, JoinSummary | None]


def join_participants(
    store: Store,
    index: FileIndex,
    scans: Mapping[str, Scan],
    paths: Mapping[str, str],
    options: Options,
    log: ImportLog,
) -> Join:
    """Return the participants' columns with a row per scan in `paths`, and how they matched."""
    records = index.select_records("participants")
    details = [r for r in records if r.role == "series" and has_pattern(r.file, DETAIL_TABLE)]
    records = [record for record in records if record not in details]
    scopes = Scopes(filter(None, paths.values()))
    positions = find_positions({name: scan.record for name, scan in scans.items()})
    if records and positions and not _has_scan_names(store, records, paths):
        columns, join = _join_by_position(store, index, records, scans, positions, options, log)
    elif any(record.role == "participants" for record in records) or not (
        scans and any(paths.values())
    ):
        columns, join = join_table(store, records, paths, options, log)
    else:
        table_scopes = scopes
        if options.match and not index.predates_layouts:  # a deselected site keeps its own table
            table_scopes = Scopes(r.file for r in index.select_records("series", "matrix"))
        columns, join = _join_by_scope(store, records, paths, table_scopes, options, log)
    _add_details(store, details, columns, paths, scopes, log)
    return columns, join


def _read_table(store: Store, record: FileRecord) -> TextTable:
    return TextTable(store.read_json(record.text, record.file))


def _has_scan_names(store: Store, records: list[FileRecord], paths: Mapping[str, str]) -> bool:
    """Return whether a column spells out the scans' names, or the part with their position."""
    parts = {part.casefold() for name in paths for part in name.split("_")}
    names = {part for part in parts if part.startswith("subject")} | set(map(str.casefold, paths))
    return any(
        not names.isdisjoint({cell.casefold(), split_filename(cell)[0].casefold()})
        for record in records
        for cells in _read_table(store, record).values()
        for cell in cells[:20]
    )


def _join_by_position(
    store: Store,
    index: FileIndex,
    records: list[FileRecord],
    scans: Mapping[str, Scan],
    positions: Mapping[str, int],
    options: Options,
    log: ImportLog,
) -> Join:
    record = max(records, key=lambda record: record.role == "participants")
    table = _read_table(store, record)
    column = find_name(table, ANY_ID) or next(iter(table))
    if options.id_column:
        column = match_column_name(options.id_column, table, "id_column")
    # Scans that `match` did not select are still entries of the list.
    directories = {get_directory(scan.record.file) for scan in scans.values()}
    siblings = (r for r in index.items if get_directory(r.file) in directories)
    entries = list(filter(None, map(find_position, siblings)))
    layout, last_position = max(entries, key=lambda entry: entry[1])
    cause = (
        f"{layout.name} numbers scans such as {next(iter(scans))} by their position in its input "
        f"list, from {layout.first_position}, not by ID"
    )
    try:
        if len(directories) > 1:
            raise InputError("each of their directories has a list of its own")
        row_by_position, rule = match_positions(
            table[column],
            range(layout.first_position, last_position + 1),
            is_id_selected=bool(options.id_column),
        )
    except InputError as error:
        if index.predates_layouts:
            log.notes.append(
                f"{record.file} is still joined by ID, as an earlier fcdash stored it, which may "
                f"be wrong: {cause}, and {error}. Add a column of scan names to the table."
            )
            paths = {name: scan.record.file for name, scan in scans.items()}
            return join_table(store, records, paths, options, log)
        problem = f"{record.file} cannot be joined: {cause}, and {error}."
        if record.role == "participants":
            remedy = t"Add a column of scan names, and select it as {Keyword('id_column')}."
            raise InputError(t"{problem} " + remedy) from None
        log.notes.append(problem)
        return TextTable(), None
    joined = table.take_rows([row_by_position.get(positions[name]) for name in scans])
    ids = dict(zip(scans, joined[column], strict=True))
    example = next(iter(ids.values()))
    log.notes.append(f"{cause}. {record.file} is joined {rule}, so that scan is {example}.")
    unmatched_ids = tuple(sorted(set(table[column]) - set(ids.values())))
    return joined, JoinSummary(record.file, column, tuple(table), ids, unmatched_ids)


def _join_by_scope(
    store: Store,
    records: list[FileRecord],
    paths: Mapping[str, str],
    scopes: Scopes,
    options: Options,
    log: ImportLog,
) -> Join:
    """Join each scan to the nearest table above it, since two sites may both have a sub-01."""
    records_by_scope = defaultdict(list)
    for record in records:
        records_by_scope[scopes.find_scope(record.file)].append(record)
    for shared_scope, tables in list(records_by_scope.items()):
        if named_scopes := _find_named_scopes(tables, shared_scope, scopes):
            del records_by_scope[shared_scope]
            for named_scope, record in zip(named_scopes, tables, strict=True):
                records_by_scope[named_scope].append(record)
    paths_by_scope: dict[str | None, dict[str, str]] = defaultdict(dict)
    for name, path in paths.items():
        parents = list_parent_directories(path)
        paths_by_scope[next((d for d in parents if d in records_by_scope), None)][name] = path
    subjects = Counter(
        subject
        for group in paths_by_scope.values()
        for subject in {get_acquisition_entities(path).get("sub") for path in group.values()}
        if subject
    )
    has_shared_subjects = max(subjects.values(), default=0) > 1
    is_nested = any(
        parent in records_by_scope
        for scope in filter(None, records_by_scope)
        for parent in list_parent_directories(scope)
    )
    if not has_shared_subjects and (len(records_by_scope) < 2 or is_nested):
        return join_table(store, records, paths, options, log)

    cells: dict[str, dict[str, str]] = defaultdict(dict)  # column -> scan -> cell
    joins = {}
    for scope, group in paths_by_scope.items():
        if scope is None:
            log.notes.append(f"No participants table lies above {format_list(group)}.")
            continue
        columns, join = join_table(store, records_by_scope[scope], group, options, log)
        if join:
            joins[scope] = join
            first_join = next(iter(joins.values()))
            for spelling, name in align_column_names(columns, cells).items():
                column = first_join.column if name == join.column else spelling
                cells[column].update(zip(group, columns[name], strict=True))
    if not joins:
        return TextTable(), None
    _distinguish_people(cells, first_join.column, joins, log)
    join = replace(
        first_join,
        file=format_list(join.file for join in joins.values()),
        columns=tuple(cells),
        ids={name: value for join in joins.values() for name, value in join.ids.items()},
        unmatched_ids=tuple(value for join in joins.values() for value in join.unmatched_ids),
    )
    return TextTable({n: [by_scan.get(s, "") for s in paths] for n, by_scan in cells.items()}), join


def _find_named_scopes(records: list[FileRecord], scope: str, scopes: Scopes) -> list[str]:
    """Return a subdirectory of `scope` per table, if each names its own: siteA_participants.csv."""
    if len(records) < 2:
        return []
    children = [d for d in scopes.directories if d and get_directory(d) == scope]
    named_scopes = []
    for record in records:
        stem = split_filename(record.file)[0]
        named = [d for d in children if contains_tokens(stem, d.rpartition("/")[2])]
        if len(named) != 1 or named[0] in named_scopes:
            return []
        named_scopes += named
    return named_scopes


def _distinguish_people(
    cells: dict[str, dict[str, str]], id_column: str, joins: dict[str, JoinSummary], log: ImportLog
) -> None:
    """Prefix IDs with their directory if the tables use them for people of another sex or group."""
    traits = [name for role in ("sex", "label") if (name := find_name(cells, ROLE_PATTERNS[role]))]
    traits_by_id: dict[str, dict[str, tuple]] = defaultdict(dict)
    for scope, join in joins.items():
        for scan, person in join.ids.items():
            traits_by_id[person][scope] = tuple(cells[name].get(scan) for name in traits)
    shared = {person: by_scope for person, by_scope in traits_by_id.items() if len(by_scope) > 1}
    if not shared:
        return
    changed_count = sum(len(set(by_scope.values())) > 1 for by_scope in shared.values())
    if changed_count <= MAX_CHANGED_FRACTION * len(shared):
        log.notes.append(f"{format_list(shared, 3)} are in several tables; each is one person.")
        return
    log.notes.append(f"{format_list(shared, 3)} differ between tables, and are different people.")
    common = set.intersection(*(set(scope.split("/")) for scope in joins))
    for scope, join in joins.items():
        prefix = [part for part in scope.split("/") if part not in common]
        cells[id_column] |= {scan: "/".join([*prefix, value]) for scan, value in join.ids.items()}
    if not find_name(cells, ROLE_PATTERNS["person"]):  # else the scan names would supply it
        cells["person_id"] = cells[id_column]


def _add_details(
    store: Store,
    records: list[FileRecord],
    columns: Columns,
    paths: Mapping[str, str],
    scopes: Scopes,
    log: ImportLog,
) -> None:
    """Add BIDS's sessions.tsv and then scans.tsv, whose values override the more general ones."""
    scans_by_subject = defaultdict(list)
    for row, path in enumerate(paths.values()):
        scans_by_subject[get_acquisition_entities(path).get("sub")].append((row, path))
    subjects = {tokenize(subject): subject for subject in scans_by_subject if subject}
    additions: dict[str, dict[int, str]] = defaultdict(dict)
    for record in sorted(records, key=lambda record: record.file.endswith("_scans.tsv")):
        table = dict(_read_table(store, record))
        keys = _pop_key_columns(table)
        names = align_column_names(table, [*additions, *columns])
        is_used = False
        for table_row, key in enumerate(zip(*keys, strict=True)):
            if record.file.endswith("_scans.tsv") and "_bold" not in key[-1]:
                continue
            entities = get_acquisition_entities("/".join([record.file, *key]))
            if (subject := entities.get("sub", "")) not in scans_by_subject:
                subject = subjects.get(strip_prefix(tokenize(subject)), "")
            for row, path in scans_by_subject.get(subject, ()):
                is_match = _tokenize_entities(entities) <= _tokenize_entities(
                    get_acquisition_entities(path)
                )
                if is_match and scopes.is_in_scope(path, record.file):
                    is_used = True
                    for spelling, name in names.items():
                        if not is_blank(cell := table[name][table_row]):
                            additions[spelling][row] = cell
        if not is_used:
            log.ignored[record.file] = "none of its rows describes a scan"
    for name, cell_by_row in additions.items():
        cells = columns.get(name, [""] * len(paths))
        columns[name] = [cell_by_row.get(row, cell) for row, cell in enumerate(cells)]
    if additions:
        log.notes.append(f"sessions.tsv or scans.tsv files give {format_list(additions)}.")


def _pop_key_columns(table: dict[str, list[str]]) -> list[list[str]]:
    """Remove the columns that identify a row, and return them as parts of a BIDS path."""
    keys = []
    for prefix, name, role in (
        ("sub-", "participant_id", "person"),
        ("ses-", "session_id", "session"),
    ):
        if name not in table and "filename" not in table:
            name = find_name(table, ROLE_PATTERNS[role]) or name
        if name in table:
            labels = (re.sub(rf"(?i)^{prefix}|[\W_]", "", cell) for cell in table.pop(name))
            keys.append([prefix + label for label in labels])
    return [*keys, table.pop("filename")] if "filename" in table else keys


def _tokenize_entities(entities: Mapping[str, str]) -> set[tuple[str, ...]]:
    """Return the entities besides the subject, apart from case and leading zeros."""
    return {(key, *tokenize(value)) for key, value in entities.items() if key != "sub"}
