"""A sheet's numbers, separated from its header and its text columns."""

import csv
import io
import re
from contextlib import suppress

import numpy as np

from fcdash.errors import InputError
from fcdash.io.cells import is_evenly_spaced, is_missing
from fcdash.io.readers.decimals import parse_decimal_rows
from fcdash.io.readers.delimited import Sheet
from fcdash.io.readers.lines import Line
from fcdash.io.records import ParsedFile
from fcdash.io.vocabulary import (
    ROLE_PATTERNS,
    SCAN_METADATA,
    deduplicate_names,
    find_name_indices,
    matches_name,
)
from fcdash.runtime import lazy_pandas as pd

CONTINUOUS_METADATA = f"{ROLE_PATTERNS['age']}|{ROLE_PATTERNS['motion']}|repetitiontime"
COMMON_MISSING_MARKERS = ["n/a", "NA", "nan", "NaN"]
CELLS_PER_BATCH = 1 << 17  # their temporary arrays stay in the processor's cache


def detect_header(sheet: Sheet) -> list[str] | None:
    """Return the first row if it is a header."""
    return sheet.first_row if sheet.has_commented_header or _is_header(sheet) else None


def _is_header(sheet: Sheet) -> bool:
    first_row = sheet.first_row
    cells = [cell for cell in first_row[1:60] if not is_missing(cell)] or first_row[:1]
    values = [sheet.parse_number(cell) for cell in cells]
    if values.count(None) * 2 >= len(values):
        return True
    # Numbers can be a header too: pandas' 0, 1, 2, an atlas's labels, or times.
    numbers = [value for value in values if value is not None]
    if is_evenly_spaced(np.array(numbers)) and (len(numbers) > 2 or numbers in ([1, 2], [2, 3])):
        return True
    labels = [cell for cell in cells if cell.isdigit() or sheet.parse_number(cell) is None]
    if len(set(labels)) < len(cells):
        return False
    corner = first_row[0]
    return (corner.isdigit() or not corner or sheet.parse_number(corner) is None) and any(
        re.search(r"\d[.,]\d", cell) for row in sheet.sample_rows(3) for cell in row[1:60]
    )


def find_text_columns(sheet: Sheet, header: list[str] | None) -> list[int]:
    """Return the columns of words, and those that identify or describe a scan (007 is not 7)."""
    sample = sheet.sample_rows(4) or [sheet.first_row]
    candidates = {0, *find_name_indices(header or (), SCAN_METADATA)}
    for row in sample:
        if "_" not in "".join(row):  # Python reads 1_000 as a number
            with suppress(ValueError):
                list(map(float, row))
                continue
        candidates |= {index for index, cell in enumerate(row) if sheet.parse_number(cell) is None}

    def is_text(index: int) -> bool:
        cells = [row[index] for row in sample if index < len(row) and not is_missing(row[index])]
        values = [sheet.parse_number(cell) for cell in cells]
        name = header[index] if header and index < len(header) else ""
        is_integer = all(value is None or value.is_integer() for value in values)
        if matches_name(name, SCAN_METADATA if is_integer else CONTINUOUS_METADATA):
            return True
        is_zero_padded = header is not None and any(re.fullmatch(r"0\d+", cell) for cell in cells)
        return is_zero_padded or values.count(None) * 2 > len(values)

    return sorted(filter(is_text, candidates))


def read_grid(sheet: Sheet, header: list[str] | None, text_columns: list[int]) -> ParsedFile:
    """Return the sheet's numbers and text columns. An unnamed first text column is named ""."""
    if header is not None and len(header) != sheet.width:
        raise InputError(f"its header has {len(header)} names for {sheet.width} columns")
    body = sheet.lines if header is None else sheet.lines[1:]
    if not body:
        raise InputError("it has a header but no rows")
    numeric_columns = sorted(set(range(sheet.width)) - set(text_columns))
    values = np.empty((len(body), len(numeric_columns)))
    text_rows: list[list[str]] = []
    batch_size = max(1, CELLS_PER_BATCH // sheet.width)
    for start in range(0, len(body), batch_size):
        lines = body[start : start + batch_size]
        if not text_columns and (numbers := _parse_plain_rows(sheet, lines)) is not None:
            values[start : start + batch_size] = numbers
            continue
        numeric_rows, batch_text_rows = _split_numbers(sheet, lines, text_columns)
        text_rows += batch_text_rows
        if numeric_columns:
            numbers = _parse_numbers(sheet, lines, numeric_rows)
            values[start : start + batch_size] = numbers.reshape(len(lines), -1)
    if text_columns:  # a row without even a name is a spacer, not a censored volume
        is_filled = np.array(list(map(any, text_rows))) | ~np.isnan(values).all(axis=1)
        values = values if is_filled.all() else values[is_filled]
        text_rows = [row for row, keep in zip(text_rows, is_filled, strict=True) if keep]
    names = deduplicate_names(header[index] if header else "" for index in text_columns)
    text = {n: sheet.normalize_numbers([row[i] for row in text_rows]) for i, n in enumerate(names)}
    columns = [header[index] for index in numeric_columns] if header else None
    return ParsedFile("series", values, columns, text=text)


def _parse_plain_rows(sheet: Sheet, lines: list[Line]) -> np.ndarray | None:
    """Parse complete rows of numbers without splitting them; return None for other rows."""
    if sheet.decimal_separator != ".":
        return None
    separator, rows = sheet.separator or " ", [line.text for line in lines]
    values = parse_decimal_rows(rows, sheet.separator, sheet.width)
    if values is None and {row.count(separator) for row in rows} == {sheet.width - 1}:
        values = _parse_plain_cells(sheet, rows, separator)
    return None if values is None else values.reshape(len(rows), -1)


def _parse_plain_cells(sheet: Sheet, rows: list[str], separator: str) -> np.ndarray | None:
    """Return the cells of `rows` as one column, or None unless pandas reads them all as numbers.

    pandas has a fixed cost per column, and releases the GIL while it parses one.
    """
    if sheet.decimal_separator == ".":
        with suppress(ValueError):
            return pd.read_csv(
                io.BytesIO(separator.join(["value", *rows, ""]).encode()),
                sep="\x1f",
                lineterminator=separator,
                dtype=np.dtype(float),  # for `float`, pandas would swap the shared warning filters
                # Two spaces enclose no cell.
                na_values=COMMON_MISSING_MARKERS + ([] if separator == " " else [""]),
                keep_default_na=False,
                skip_blank_lines=False,
                quoting=csv.QUOTE_NONE,
                low_memory=False,
            ).to_numpy()
    return None


def _split_numbers(
    sheet: Sheet, lines: list[Line], text_columns: list[int]
) -> tuple[list[str], list[list[str]]]:
    """Return each row's numeric cells, joined by newlines, and its text cells."""
    numeric_rows, text_rows = [], []
    for cells in map(sheet.split_row, lines):
        text_rows.append([cells.pop(index) for index in reversed(text_columns)][::-1])
        numeric_rows.append("\n".join(cells))
    return numeric_rows, text_rows


def _parse_numbers(sheet: Sheet, lines: list[Line], rows: list[str]) -> np.ndarray:
    """Parse the newline-separated cells of `rows`, in any notation."""
    if (numbers := _parse_plain_cells(sheet, rows, "\n")) is not None:
        return numbers
    texts = list(map(str.strip, "\n".join(rows).split("\n")))
    values = list(map(sheet.parse_number, texts))
    if None in values:
        index = values.index(None)
        line = lines[index * len(lines) // len(values)]
        raise InputError(f"line {line.number} has {texts[index][:40]!r} in place of a number")
    return np.array(values)
