"""The ways to merge added files into a study: replace or keep same-name files and tables."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce

from fcdash.errors import make_choice_error
from fcdash.formatting import format_count
from fcdash.io.layouts.base import has_pattern
from fcdash.io.layouts.bids import DETAIL_TABLE
from fcdash.io.participants.table import TextTable, append_rows
from fcdash.io.records import FileIndex, FileRecord, Kind
from fcdash.io.sources import get_directory, split_filename
from fcdash.io.vocabulary import ANY_ID, find_name
from fcdash.study.model import JoinSummary
from fcdash.study.store import Store

DATA_KINDS: tuple[Kind, ...] = ("series", "matrix", "features", "confounds", "outliers")


@dataclass(frozen=True)
class Merge:
    """One way to merge, with a phrase for each decision that it takes."""

    file_index: FileIndex
    file_action: str = ""
    table_action: str = ""


def list_merges(
    store: Store, current: FileIndex, additions: FileIndex, join: JoinSummary | None
) -> Iterator[Merge]:
    """Yield each way to add files; `join` describes the participants table in use."""
    variants = {"": additions}
    if matches := find_same_name_files(current, additions):
        files = f"{format_count(len(matches), 'file')} of the same name"
        variants = {
            f"replace {files}": _move_over(additions, matches),
            "keep both copies": _move_aside(additions, current),
        }
        replaced_files = set(matches.values())
    elif _has_conflicting_sidecars(current, additions):
        variants = {"": _move_aside(additions, current)}
    for index, (file_action, added) in enumerate(variants.items()):
        keeps_both = index > 0
        base = current if keeps_both or not matches else _drop_files(current, replaced_files)
        for table_action, variant in _list_table_merges(store, base, added, join, keeps_both):
            yield Merge(base.merge_index(variant), file_action, table_action)


def remove_files(current: FileIndex, files: Collection[str]) -> FileIndex:
    known_files = [record.file for record in current.items]
    if unknown_files := sorted(set(files) - set(known_files)):
        raise make_choice_error("files", unknown_files[0], known_files)
    index = _drop_files(current, set(files)).merge_index(FileIndex())
    # A zip that lost some members no longer reproduces the study, so recipes must not verify it.
    inputs = tuple(
        replace(zip_file, name=f"part of {zip_file.name}", sha256="")
        if any(file.startswith(f"{zip_file.name}/") for file in files)
        else zip_file
        for zip_file in index.inputs
    )
    return index.model_copy(update={"inputs": inputs})


def find_same_name_files(current: FileIndex, additions: FileIndex) -> dict[str, str]:
    """Map added data files to the current ones that have their name, in whichever directory.

    A name that several files share, such as timeseries.csv, is extended by their directories.
    """
    file_lists = [
        list(dict.fromkeys(record.file for record in index.select_records(*DATA_KINDS)))
        for index in (current, additions)
    ]
    matches = {file: file for file in set(file_lists[0]) & set(file_lists[1])}
    for depth in range(1, max((file.count("/") for file in file_lists[1]), default=0) + 2):
        current_groups, added_groups = (_group_by_path_end(files, depth) for files in file_lists)
        for path_end, added_files in added_groups.items():
            current_files = current_groups.get(path_end, [])
            if len(added_files) == len(current_files) == 1:
                matches.setdefault(added_files[0], current_files[0])
    return dict(sorted(matches.items()))


def _has_conflicting_sidecars(current: FileIndex, additions: FileIndex) -> bool:
    """Return whether added scans have a sidecar that would change the TR or filter of others."""
    settings = {r.file: (r.tr, r.filter) for r in current.select_records("sidecar")}
    return bool(additions.select_records("series")) and any(
        record.file in settings and settings[record.file] != (record.tr, record.filter)
        for record in additions.select_records("sidecar")
    )


def _group_by_path_end(files: list[str], depth: int) -> dict[tuple[str, ...], list[str]]:
    """Group `files` by their last `depth` path components, without the extension."""
    groups = defaultdict(list)
    for file in files:
        components = *file.split("/")[:-1], split_filename(file)[0]
        groups[components[-depth:]].append(file)
    return groups


def _drop_files(index: FileIndex, files: set[str]) -> FileIndex:
    return index.model_copy(update={"items": tuple(r for r in index.items if r.file not in files)})


def _move_over(additions: FileIndex, matches: Mapping[str, str]) -> FileIndex:
    """Move each matched file to its predecessor's directory, where its sidecars apply."""
    paths = {
        file: "/".join(filter(None, [get_directory(replaced_file), file.rpartition("/")[2]]))
        for file, replaced_file in matches.items()
    }
    return _rename_files(additions, paths)


def _move_aside(additions: FileIndex, current: FileIndex) -> FileIndex:
    """Move `additions` to a new directory if any of their paths is taken."""
    current_files = {record.file for record in current.items}
    if current_files.isdisjoint(record.file for record in additions.items):
        return additions
    top_directories = {file.partition("/")[0] for file in current_files}
    directory = next(
        name
        for number in range(2, len(top_directories) + 3)
        if (name := f"added{number}") not in top_directories
    )
    names = [*(r.file for r in additions.items), *(file.name for file in additions.inputs)]
    return _rename_files(additions, {name: f"{directory}/{name}" for name in names})


def _rename_files(index: FileIndex, paths: Mapping[str, str]) -> FileIndex:
    return FileIndex(
        items=tuple(r.model_copy(update={"file": paths.get(r.file, r.file)}) for r in index.items),
        inputs=tuple(replace(file, name=paths.get(file.name, file.name)) for file in index.inputs),
    )


def _list_table_merges(
    store: Store,
    current: FileIndex,
    additions: FileIndex,
    join: JoinSummary | None,
    keep_repeated_ids: bool,
) -> Iterator[tuple[str, FileIndex]]:
    """Yield `additions` with their participants table replacing or extending the current one."""
    added_tables, current_tables = map(_list_participants_tables, (additions, current))
    other_records = tuple(record for record in additions.items if record not in added_tables)
    if not added_tables or (join is None and other_records):
        yield "", additions
        return
    record = max(added_tables, key=lambda r: (r.role == "participants", "participants" in r.file))
    # An explicit table replaces every record of its kind, so sessions.tsv files are added again.
    added_files = {added.file for added in additions.items}
    session_tables = [
        table
        for table in current.select_records("participants")
        if table not in current_tables and table.file not in added_files
    ]

    def select_table(table: FileRecord) -> FileIndex:
        explicit_table = table.model_copy(update={"role": "participants"})
        items = *other_records, *session_tables, explicit_table
        return additions.model_copy(update={"items": items})

    yield "replace the participants table" if join else "", select_table(record)
    if join is None:
        return
    tables_in_use = [r for r in current_tables if r.file == join.file] or current_tables
    is_among_scans = bool(other_records) and record.role != "participants"
    is_per_site = keep_repeated_ids or len(tables_in_use) > 1 or len(added_tables) > 1
    if is_among_scans and is_per_site and all(r.role != "participants" for r in tables_in_use):
        yield "join each participants table to its own scans", additions
    elif key := _append_table(store, tables_in_use, record, join.column, keep_repeated_ids):
        yield (
            "append to the participants table",
            select_table(record.model_copy(update={"text": key})),
        )
    if is_among_scans:
        yield "ignore the new table", additions.model_copy(update={"items": other_records})


def _list_participants_tables(index: FileIndex) -> list[FileRecord]:
    """List the participants tables, without BIDS's sessions.tsv and scans.tsv."""
    records = index.select_records("participants")
    return [r for r in records if r.role != "series" or not has_pattern(r.file, DETAIL_TABLE)]


def _append_table(
    store: Store,
    current_records: list[FileRecord],
    added_record: FileRecord,
    id_column: str,
    keep_repeated_ids: bool,
) -> str | None:
    """Store the combined table and return its key, or None if a table has no ID column."""
    tables = []
    for record in *current_records, added_record:
        table = TextTable(store.read_json(record.text, record.file))
        same_name = (name for name in table if name.casefold() == id_column.casefold())
        if not (name := next(same_name, None) or find_name(table, ANY_ID)):
            return None
        table[id_column] = table[name] if name == id_column else table.pop(name)
        tables.append(table)
    combined = reduce(partial(append_rows, id_column=None), tables[:-1])
    combined = append_rows(combined, tables[-1], None if keep_repeated_ids else id_column)
    return store.write_json(combined.to_json())
