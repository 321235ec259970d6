"""A table of text that stores each column as one string.

A Python string per cell costs about 60 bytes, or 6 GB for 20,000 x 5,000 cells.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, MutableMapping, Sequence
from itertools import batched

from fcdash.errors import InputError
from fcdash.io.participants.identifiers import (
    AMBIGUOUS_PREFIXES,
    Tokens,
    strip_prefix,
    tokenize_label,
)
from fcdash.io.vocabulary import (
    ROLE_PATTERNS,
    SESSION_OR_RUN,
    WITHIN_PERSON,
    find_name,
    matches_name,
)

type Columns = MutableMapping[str, list[str]]

MAX_CELLS = 120_000_000
CELLS_PER_BATCH = 1_000_000
SEPARATOR = "\t"


class TextTable(MutableMapping[str, list[str]]):
    """Columns of cells by name. Each access to a packed column unpacks a new list."""

    def __init__(self, columns: Mapping[str, str | list[str]] | None = None) -> None:
        self._columns = dict(columns or {})

    def __getitem__(self, name: str) -> list[str]:
        column = self._columns[name]
        return column.split(SEPARATOR) if isinstance(column, str) else column

    def __setitem__(self, name: str, cells: list[str]) -> None:
        self._columns[name] = pack_cells(cells)

    def __delitem__(self, name: str) -> None:
        del self._columns[name]

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def to_json(self) -> dict[str, str | list[str]]:
        return self._columns

    def take_rows(self, rows: Sequence[int | None]) -> TextTable:
        """Return the table with the given row indices; None gives a row of empty cells."""
        indices = [-1 if row is None else row for row in rows]
        selection = TextTable()
        for name, cells in self.items():
            selection[name] = list(map([*cells, ""].__getitem__, indices))
        return selection


def pack_cells(cells: Sequence[str]) -> str:
    """Join `cells` into one string. A tab inside a cell becomes a space."""
    packed = SEPARATOR.join(cells)
    if packed.count(SEPARATOR) >= len(cells):
        return SEPARATOR.join(cell.replace(SEPARATOR, " ") for cell in cells)
    return packed


def pack_rows(
    names: Sequence[str], rows: Iterable[Sequence[str]], row_count: int
) -> dict[str, str]:
    """Return the packed columns of `rows`, omitting empty ones; `row_count` may be an estimate."""
    check_table_size(row_count, len(names))
    chunks: dict[str, list[str]] = {name: [] for name in names}
    for batch in batched(rows, CELLS_PER_BATCH // len(names) + 1, strict=False):
        for name, cells in zip(names, zip(*batch, strict=True), strict=True):
            chunks[name].append(pack_cells(cells))
    columns = ((name, SEPARATOR.join(chunks.pop(name))) for name in names)
    return {name: column for name, column in columns if column.strip(SEPARATOR)}


def align_column_names(names: Collection[str], known_names: Collection[str]) -> dict[str, str]:
    """Return `names` by their equivalent in `known_names`: Age for age, or sex for gender."""
    spellings = {name.casefold(): name for name in known_names if name not in names}
    for role in "session", "sex":
        name, known_name = (find_name(each, ROLE_PATTERNS[role]) for each in (names, known_names))
        if name and known_name and name not in known_names and known_name not in names:
            spellings.setdefault(name.casefold(), spellings.pop(known_name.casefold(), known_name))
    return {spellings.pop(name.casefold(), name): name for name in names}


def append_rows(table: TextTable, added: TextTable, id_column: str | None) -> TextTable:
    """Return both tables' rows and columns; column names are matched apart from case.

    With `id_column`, an added row updates the rows that have its ID, session and run. A row
    with a session or run never updates one without.
    """
    added_names = align_column_names(added, table)
    row_count, added_count = (len(next(iter(each.values()))) for each in (table, added))
    source_rows: list[int | None] = [None] * row_count
    new_rows = list(range(added_count))
    if id_column:
        key_names = [id_column]
        key_names += [n for n in table if n in added_names and matches_name(n, WITHIN_PERSON)]
        key_names += [n for n in added_names if n not in table and matches_name(n, SESSION_OR_RUN)]
        key_columns = (
            list_keys(table.get(name, [""] * row_count) + added[added_names[name]])
            for name in key_names
        )
        keys = list(zip(*key_columns, strict=True))
        row_by_key = {key: row for row, key in enumerate(keys[row_count:])}
        source_rows = [row_by_key.get(key) for key in keys[:row_count]]
        updating_rows = set(source_rows)
        new_rows = [row for row in new_rows if row not in updating_rows]
    combined = TextTable()
    for name in dict.fromkeys([*table, *added_names]):
        cells = table.get(name, [""] * row_count)
        if name in added_names:
            added_cells = added[added_names[name]]
            pairs = zip(cells, source_rows, strict=True)
            cells = [cell if row is None else added_cells[row] for cell, row in pairs]
            combined[name] = cells + [added_cells[row] for row in new_rows]
        else:
            combined[name] = cells + [""] * len(new_rows)
    return combined


def list_keys(cells: list[str]) -> list[Tokens]:
    """Return each cell's tokens without a prefix. P01 is sub-01, unless S01 and the like occur."""
    keys = list(map(tokenize_label, cells))
    has_two_groups = AMBIGUOUS_PREFIXES.issubset(key[0] for key in keys if key)
    group_prefixes = AMBIGUOUS_PREFIXES if has_two_groups else set()
    return [key if key and key[0] in group_prefixes else strip_prefix(key) for key in keys]


def check_table_size(row_count: int, column_count: int) -> None:
    """Raise InputError if a participants table has more than MAX_CELLS cells."""
    if row_count * column_count > MAX_CELLS:
        raise InputError(
            f"it has {row_count:,} rows and {column_count:,} columns, over the limit of "
            f"{MAX_CELLS:,} cells in a participants table; remove the unused columns"
        )
