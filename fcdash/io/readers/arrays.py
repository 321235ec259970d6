"""Arrays of any format, classified as time series or connectivity matrices."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from fcdash.errors import InputError
from fcdash.io.cells import is_evenly_spaced
from fcdash.io.limits import check_shape
from fcdash.io.records import ParsedFile
from fcdash.io.vocabulary import REGION, matches_name

NUMBERED = re.compile(r"(v|x|var|col|column|row|unnamed: )?[ _]?(\d+\.?\d*(?:e[+-]\d+)?)", re.I)
TIME_LABEL = re.compile(r"(t|tp|tr|time|timepoint|vol|volume|frame)[ _=-]?\d+\.?\d*s?", re.I)
MAX_SAMPLE_LENGTH = 100  # along each axis of a stack
MIN_SAMPLE_LENGTH = 8


def to_float_array(values: Any) -> np.ndarray:
    try:
        if np.iscomplexobj(values):
            raise TypeError
        return np.asarray(np.ma.filled(np.ma.asarray(values, float), np.nan))
    except TypeError, ValueError:
        raise InputError("it holds something other than real numbers") from None


def parse_array(values: Any, scan_axis: int = 0, **fields: Any) -> Iterator[ParsedFile]:
    """Yield one scan, or each scan of a 3-D stack, with these ParsedFile `fields`.

    `scan_axis`, 0 or -1, is where users of the format stack scans; the values can overrule it.
    """
    values = to_float_array(values)
    values = values.squeeze() if values.ndim > 2 else values
    if values.ndim == 2:
        yield classify_array(ParsedFile("series", values, **fields))
    elif values.ndim == 3:
        scan_axis = _detect_scan_axis(values, scan_axis)
        note = f"read as a stack of scans along its {'last' if scan_axis else 'first'} axis"
        for number, scan in enumerate(np.moveaxis(values, scan_axis, 0), 1):
            part = f"{fields.get('part', '')} {number}".strip().replace(" ", "_")
            parsed = ParsedFile("series", scan, **fields)
            yield classify_array(replace(parsed, part=part, note=note))
    else:
        raise InputError(f"its shape is {values.shape}, where a scan has rows and columns")


def _detect_scan_axis(stack: np.ndarray, default_axis: int) -> int:
    """Volumes correlate with one another, as do regions; the slices along the scan axis do not."""
    other_axis = -1 - default_axis
    for axis in (default_axis, other_axis):
        if is_connectivity_matrix(stack.take(0, axis)):
            return axis
    length = min(stack.shape[0], stack.shape[-1], MAX_SAMPLE_LENGTH)  # equal chance at both ends
    if length < MIN_SAMPLE_LENGTH:
        return default_axis
    sample = np.nan_to_num(stack[:length, :MAX_SAMPLE_LENGTH, :length], posinf=0, neginf=0)
    for axis in range(3):
        sample = sample - sample.mean(axis, keepdims=True)

    def compute_correlation_sd(axis: int) -> float:
        slices = np.moveaxis(sample, axis, 0).reshape(length, -1)
        with np.errstate(invalid="ignore", divide="ignore"):
            return float(np.nan_to_num(np.corrcoef(slices)[np.triu_indices(length, 1)]).std())

    is_correlated = compute_correlation_sd(default_axis) > 2 * compute_correlation_sd(other_axis)
    return other_axis if is_correlated else default_axis


def classify_array(parsed: ParsedFile) -> ParsedFile:
    """Return `parsed` as a matrix if it is one, or else as a series oriented by its labels."""
    values = parsed.values
    assert values is not None
    row_count, column_count = values.shape
    check_shape(row_count, column_count)
    if min(values.shape) < 2:
        raise InputError("it holds no rows and columns of numbers")
    if is_connectivity_matrix(values):
        return replace(parsed, kind="matrix", columns=parsed.columns or parsed.rows, rows=None)
    if row_count == column_count > 4 and set(values.diagonal()) in ({0}, {1}) and values.any():
        raise InputError("it looks like a connectivity matrix, but is not symmetric")
    if parsed.evidence in ("structure", "names"):
        return parsed
    columns, rows = classify_labels(parsed.columns), classify_labels(parsed.rows)
    if columns == "regions" and not rows and _has_generic_prefix(tuple(parsed.columns or ())):
        return replace(parsed, axis_order="time_rows", evidence="convention")
    if (columns == "regions" or rows == "time") and rows != "regions":
        return replace(parsed, axis_order="time_rows", evidence="names")
    if rows == "regions" or columns == "time":
        return replace(parsed, axis_order="region_rows", evidence="names")
    return parsed


def classify_labels(labels: list[str] | None) -> Literal["time", "regions"] | None:
    """Return what an axis's `labels` name, or None if they only number it."""
    if not labels or is_sequential(labels):
        return None
    return "time" if all(map(TIME_LABEL.fullmatch, labels)) else "regions"


def is_sequential(labels: Sequence[str]) -> bool:
    """Return whether `labels` only restate their order, as 0, 1, 2 and V1, V2, V3 do."""
    return _is_sequential(tuple(labels))


@lru_cache(maxsize=32)
def _is_sequential(labels: tuple[str, ...]) -> bool:
    numbers = [float(match[2]) for match in map(NUMBERED.fullmatch, labels) if match]
    return len(numbers) == len(labels) and (len(numbers) < 2 or is_evenly_spaced(np.array(numbers)))


@lru_cache(maxsize=32)
def _has_generic_prefix(labels: tuple[str, ...]) -> bool:
    """MATLAB labels a table's columns data1, data2, whether they are regions or volumes."""
    prefixes = {label.rstrip("0123456789") for label in labels}
    return len(prefixes) == 1 and not matches_name(prefixes.pop(), f"{REGION}|ic|component|mean")


def is_connectivity_matrix(values: np.ndarray) -> bool:
    """Return whether `values` is square, and symmetric or triangular."""
    if values.shape[0] != values.shape[1] or len(values) < 3:
        return False
    rows, columns = np.triu_indices(len(values), 1)
    upper, lower = np.nan_to_num([values[rows, columns], values[columns, rows]], posinf=0, neginf=0)
    tolerance = 1e-4 * min(1, np.abs(upper).max())
    is_symmetric = upper.any() and np.allclose(upper, lower, 1e-3, tolerance)
    return upper.any() != lower.any() or is_symmetric
