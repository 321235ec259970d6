"""Infer the role and the type (continuous or categorical) of each column of text."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import Literal
from unicodedata import normalize

import numpy as np
import pandas as pd

from fcdash.errors import ParameterError, make_choice_error
from fcdash.formatting import format_list
from fcdash.io.cells import is_missing, parse_number
from fcdash.io.import_log import ImportLog
from fcdash.io.participants.missing_values import CODES, find_missing_codes, parse_top_coded
from fcdash.io.vocabulary import (
    ANY_ID,
    MISSING_CODES,
    MISSING_MARKERS,
    REPETITION_TIME,
    ROLE_PATTERNS,
    find_name,
    matches_name,
)

type ColumnKind = Literal["id", "continuous", "categorical"]

NO_COLUMN = "none"  # disables a role; None infers it
MAX_CATEGORY_CODES = 8  # a column with more distinct integers is a score
MAX_NON_NUMERIC_VALUES = 3  # distinct words, such as "refused", in a continuous column
MAX_REPORTED_LEVELS = 24  # a column with more levels is free text
ID_ROLES = ("person", "family")
CONTINUOUS_ROLES = ("age", "motion")
CATEGORICAL_ROLES = ("site", "session", "sex")
SAMPLE_ROWS = 200
NAN_SPELLINGS = dict.fromkeys([*MISSING_MARKERS, *map(str.upper, MISSING_MARKERS)], "nan")
ABBREVIATIONS = {"male": "m", "female": "f"}


def is_blank(cell: str) -> bool:
    """Return whether `cell` is empty, a missing-value marker or a missing-value code."""
    return is_missing(cell) or (cell.startswith("-9") and parse_number(cell) in MISSING_CODES)


def match_column_name(name: str, columns: Collection[str] | pd.DataFrame, parameter: str) -> str:
    """Return the column that equals `name`, ignoring case; `parameter` is named in the error."""
    if name in columns:
        return name
    matches = [column for column in columns if column.casefold() == name.casefold()]
    if len(matches) != 1:
        raise make_choice_error(parameter, name, columns)
    return matches[0]


def assign_roles(
    table: Mapping[str, list[str]], requested_roles: Mapping[str, str | None]
) -> dict[str, str | None]:
    """Return the column of each role: as requested, or inferred where the request is None."""
    roles = {
        role: None if name in (None, "", NO_COLUMN) else match_column_name(name, table, role)
        for role, name in requested_roles.items()
    }
    for role in (role for role, name in requested_roles.items() if name is None):
        candidates = [
            name
            for name in table
            if matches_name(name, ROLE_PATTERNS[role])
            and (role != "label" or name not in roles.values())
            and _is_valid_for_role(role, table[name])
        ]
        roles[role] = find_name(candidates, ROLE_PATTERNS[role])
    return roles


def convert_column(
    name: str,
    cells: list[str],
    role: str | None,
    log: ImportLog,
    kind: ColumnKind | None = None,
    known_levels: Collection[str] = (),
) -> pd.Series:
    """Return floats for a continuous column, and strings for IDs and categories.

    `kind` overrides what the role, the name and the values suggest. `known_levels` are groups
    that the user named or selected, and so are never missing-value codes.
    """
    if kind == "id" or role in ID_ROLES or (not role and not kind and matches_name(name, ANY_ID)):
        return convert_to_categorical(name, cells, log, is_id=True)
    if not role and not kind and (values := _parse_plain_numbers(cells)) is not None:
        return pd.Series(values)
    numbers = {cell: parse_number(cell) for cell in _count_values(cells)}
    if codes := set(find_missing_codes(numbers, role)).difference(known_levels):
        log.notes.append(f"In {name}, {format_list(map(repr, sorted(codes)))} count as missing.")
        cells = ["" if cell in codes else cell for cell in cells]
        numbers = {cell: number for cell, number in numbers.items() if cell not in codes}
    words = [cell for cell, number in numbers.items() if number is None]
    is_mostly_numeric = (
        len(words) <= MAX_NON_NUMERIC_VALUES and len(numbers) - len(words) > MAX_CATEGORY_CODES
    )
    is_continuous = kind == "continuous" or role in CONTINUOUS_ROLES
    if kind == "categorical" or (words and not is_continuous and (role or not is_mostly_numeric)):
        return convert_to_categorical(name, cells, log)
    if not words and not is_continuous and _is_coded(name, numbers, cells, role):
        return convert_to_categorical(name, cells, log)

    if top_coded := {cell: value for cell in words if (value := parse_top_coded(cell))}:
        readings = (f"{cell!r} is read as {value:g}" for cell, value in top_coded.items())
        log.notes.append(f"In {name}, {format_list(readings)}.")
        numbers |= top_coded
    if words := [cell for cell in words if cell not in top_coded]:
        if len(words) * 2 > len(numbers):
            raise ParameterError(kind or str(role), name, f"it holds text such as {words[0]!r}.")
        log.notes.append(f"In {name}, {format_list(map(repr, words))} count as missing.")
    values = np.array(list(map(numbers.get, cells)), float)
    return pd.Series(np.where(np.isfinite(values), values, np.nan))


def convert_to_categorical(
    name: str, cells: list[str], log: ImportLog, *, is_id: bool = False
) -> pd.Series:
    """Return the cells as strings; variant spellings are merged unless `is_id`."""
    counts = _count_values(cells)
    levels = {cell: re.sub(r"^(-?\d+)\.0+$", r"\1", " ".join(cell.split())) for cell in counts}
    if not is_id:
        levels = _merge_spellings(name, levels, counts, log)
    return pd.Series(list(map(levels.get, cells)), dtype="str")


def apply_group_names(
    table: pd.DataFrame, group_names: Mapping[str, Mapping[str, str]], log: ImportLog
) -> pd.DataFrame:
    """Rename the levels of categorical columns; `group_names` is {column: {code: name}}."""
    for requested_column, names in group_names.items():
        column = match_column_name(requested_column, table, "group_names")
        if table[column].dtype.kind == "f":
            raise ParameterError("group_names", column, "it is continuous, so it has no groups.")
        codes = sorted(table[column].dropna().unique())
        # A table taken from `Study.scans` has the names already.
        if unknown_codes := [code for code in names if {code, names[code]}.isdisjoint(codes)]:
            raise make_choice_error("group_names", unknown_codes[0], codes)
        table = table.assign(**{column: table[column].replace(names)})
        renames = [f"{code} is called {name}" for code, name in names.items()]
        log.notes.append(f"In {column}, {format_list(renames, MAX_CATEGORY_CODES)}.")
    return table


def _is_valid_for_role(role: str, cells: list[str]) -> bool:
    levels = {cell for cell in set(cells) if not is_blank(cell)}
    if role in CONTINUOUS_ROLES:
        return sum(parse_number(cell) is not None for cell in levels) * 2 > len(levels)
    if role == "label":
        return 0 < len(levels) <= max(MAX_CATEGORY_CODES, len(cells) / 2)
    if role == "family":  # not a family history of yes or no
        return len(levels) > min(MAX_CATEGORY_CODES, max(2, len(cells) / 5))
    return bool(levels)


def _parse_plain_numbers(cells: list[str]) -> np.ndarray | None:
    """Parse a clearly continuous column in bulk, or return None. Wide tables are mostly these."""
    if len(set(cells[:SAMPLE_ROWS])) <= 2 * MAX_CATEGORY_CODES:
        return None
    text = "\t".join(["", *cells, ""])
    if "_" in text or re.search(r"\t0\d+\t", text):  # IDs, which float() would accept
        return None
    try:
        values = np.array(list(map(NAN_SPELLINGS.get, cells, cells, strict=True)), float)
    except ValueError:
        return None
    if np.isin(values, CODES).any():
        return None
    values[~np.isfinite(values) | np.isin(values, MISSING_CODES)] = np.nan
    return values


def _count_values(cells: list[str]) -> Counter[str]:
    """Count the non-missing cells. Beside "+", the marker "-" is a negative test result."""
    counts = Counter(cells)
    for cell in list(filter(is_blank, counts)):
        if cell != "-" or "+" not in counts:
            del counts[cell]
    return counts


def _is_coded(
    name: str, numbers: Mapping[str, float | None], cells: list[str], role: str | None
) -> bool:
    """Return whether a numeric column holds category codes."""
    if role in CONTINUOUS_ROLES or matches_name(name, REPETITION_TIME):
        return False
    if role in CATEGORICAL_ROLES or any(_is_zero_padded(cell) for cell in numbers):
        return True
    levels = set(numbers.values())
    if not 0 < len(levels) <= MAX_CATEGORY_CODES:
        return False
    is_integer = all(level is not None and level.is_integer() for level in levels)
    is_repeated = len(levels) * 2 <= sum(cell in numbers for cell in cells)
    return (is_integer or is_repeated) if role == "label" else (is_integer and is_repeated)


def _is_zero_padded(cell: str) -> bool:
    return cell.isdecimal() and cell[0] == "0" and len(cell) > 1


def _normalize_level(level: str) -> str:
    key = normalize("NFKC", level).casefold().rstrip(".")
    return ABBREVIATIONS.get(key, key)


def _merge_spellings(
    name: str, levels: dict[str, str], counts: Counter[str], log: ImportLog
) -> dict[str, str]:
    """Map each cell to the most frequent spelling of its level."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    keys = {level: _normalize_level(level) for level in levels.values()}
    if matches_name(name, ROLE_PATTERNS["session"]):  # ses-02 is 2
        keys = {level: re.sub(r"^(ses-)?(0+(?=\d))?", "", key) for level, key in keys.items()}
    for cell, level in levels.items():
        spellings[keys[level]][level] += counts[cell]
    canonical = {key: variants.most_common(1)[0][0] for key, variants in spellings.items()}
    merges = [" = ".join(variants) for variants in spellings.values() if len(variants) > 1]
    if merges and len(canonical) <= MAX_REPORTED_LEVELS:
        log.notes.append(f"In {name}, spellings were merged: {format_list(merges)}.")
    return {cell: canonical[keys[level]] for cell, level in levels.items()}
