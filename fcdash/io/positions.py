"""Scans that are named after their position in a pipeline's input list, which is not an ID."""

import re
from collections.abc import Mapping, Sequence

from fcdash.errors import InputError
from fcdash.io.layouts import find_layout
from fcdash.io.layouts.base import Layout
from fcdash.io.records import FileRecord
from fcdash.io.sources import get_directory, split_filename


def find_position(record: FileRecord) -> tuple[Layout, int] | None:
    """Return the scan's layout and the position in its name, if it has one."""
    layout = find_layout(record.file, record.pipeline)
    if record.explicit_name or not layout or not layout.position_pattern:
        return None
    name = "_".join(filter(None, [split_filename(record.file)[0], record.part])).casefold()
    match = re.search(layout.position_pattern, name)
    return (layout, int(match[1])) if match else None


def find_positions(records: Mapping[str, FileRecord]) -> dict[str, int]:
    """Return each scan's position, or nothing unless positions are what distinguishes them."""
    positions = {n: entry[1] for n, record in records.items() if (entry := find_position(record))}
    # With one analysis per person, every file is the first of its list, in a directory of its own.
    directories = {get_directory(record.file) for record in records.values()}
    is_per_person = len(set(positions.values())) == 1 < len(directories)
    return positions if len(positions) == len(records) and not is_per_person else {}


def match_positions(
    ids: Sequence[str], positions: range, *, is_id_selected: bool
) -> tuple[dict[int, int], str]:
    """Return the table's row for each of the list's `positions`, and the rule that gave it.

    IDs whose numbers are the positions are matched by number: all of them must be, unless the
    user selected the ID column. Otherwise a sorted table with a row per position is taken in order.
    """
    numbers = [int(digits[-1]) if (digits := re.findall(r"\d+", cell)) else -1 for cell in ids]
    row_by_number = {number: row for row, number in enumerate(numbers)}
    is_same_size = len(ids) == len(positions)
    is_numbered = len(row_by_number) == len(ids) and row_by_number.keys() >= set(positions)
    if is_numbered and (is_same_size or is_id_selected):
        return {position: row_by_number[position] for position in positions}, "by number"
    if not is_same_size:
        raise InputError(f"the list has {len(positions)} entries and the table {len(ids)} rows")
    if list(ids) != sorted(set(ids)) and list(ids) != sorted(set(ids), key=_split_digits):
        raise InputError("the table's IDs are not sorted, so its order may not be the list's")
    return {position: row for row, position in enumerate(positions)}, "in order"


def _split_digits(text: str) -> list[str | int]:
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", text)]
