"""Numbers in the notations of locales and spreadsheets."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from fcdash.io.vocabulary import MISSING_MARKERS

PYTHON_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)", re.IGNORECASE)
COMMA_DECIMAL = re.compile(r"[+-]?(\d*|\d{1,3}([. ]\d{3})+),\d+(e[+-]?\d+)?", re.IGNORECASE)
GROUPED_NUMBER = {  # by decimal separator
    decimal: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+([{decimal}]\d*)?")
    for decimal, thousands in ((".", ","), (",", "."))
}
DURATION = re.compile(r"\s*([\d.,e+-]+)\s*(?:(m|milli)?s(?:ec(?:ond)?s?)?\.?)?\s*", re.IGNORECASE)
TO_ASCII = str.maketrans({"−": "-", "－": "-", "．": ".", "\u202f": " "})


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING_MARKERS


def detect_decimal_separator(cells: Iterable[str]) -> str:
    """Return one separator for a table. "1,234" is a decimal unless other cells use points."""
    cells = [cell.translate(TO_ASCII) for cell in cells]
    comma_cells = [cell for cell in cells if "," in cell and COMMA_DECIMAL.fullmatch(cell)]
    if not all(map(GROUPED_NUMBER["."].fullmatch, comma_cells)):
        return ","
    has_points = any("." in cell and parse_number(cell) is not None for cell in cells)
    has_millions = any(c.count(",") > 1 and GROUPED_NUMBER["."].fullmatch(c) for c in cells)
    return "," if comma_cells and not has_points and not has_millions else "."


def normalize_number(cell: str, decimal_separator: str) -> str:
    """Return a number in Python's notation, and any other cell unchanged."""
    if decimal_separator == "." and PYTHON_NUMBER.fullmatch(cell):
        return cell
    text = cell.translate(TO_ASCII)
    if GROUPED_NUMBER[decimal_separator].fullmatch(text):
        text = re.sub(rf"[^\d{decimal_separator}+-]", "", text)
    text = text.replace(decimal_separator, ".")
    return text if PYTHON_NUMBER.fullmatch(text) else cell


def parse_number(cell: str, decimal_separator: str = ".") -> float | None:
    """Return the cell's value: NaN if it is missing, and None if it is text."""
    if decimal_separator == "." and PYTHON_NUMBER.fullmatch(cell):
        return float(cell)
    return _parse_localized_number(cell, decimal_separator)


@lru_cache(maxsize=4096)  # hundreds of files share one header
def _parse_localized_number(cell: str, decimal_separator: str) -> float | None:
    if is_missing(cell):
        return np.nan
    text = normalize_number(cell, decimal_separator)
    return float(text) if PYTHON_NUMBER.fullmatch(text) else None


def parse_positive_number(value: object) -> float | None:
    """Return a JSON value if it is a finite, positive number, also one stored as text."""
    value = parse_number(value) if isinstance(value, str) else value
    return float(value) if isinstance(value, int | float) and 0 < value < np.inf else None


def parse_repetition_time(value: object) -> float | None:
    """Return a plausible repetition time in seconds. Some tools write milliseconds.

    Text may have a decimal comma and a unit, as in "2,5 s" and "2000 ms".
    """
    if isinstance(value, str) and (match := DURATION.fullmatch(value)):
        value = parse_number(match[1]) or parse_number(match[1], ",")
        if value and match[2]:
            return parse_repetition_time(value / 1000) if value <= 30_000 else None
    if not isinstance(value, int | float | np.number):
        return None
    seconds = float(value) / 1000 if value >= 100 else float(value)
    return round(seconds, 6) if 0.02 <= seconds <= 30 else None


def is_evenly_spaced(values: np.ndarray) -> bool:
    """Return whether `values` increase in equal steps, within rounding."""
    if len(values) < 2 or not np.isfinite(values).all():
        return False
    steps = np.diff(values)
    return bool(steps.min() > 0 and np.ptp(steps) <= 0.02 * steps.min())
