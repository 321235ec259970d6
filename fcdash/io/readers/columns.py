"""The columns of a time series that are not regions: indices, times and nuisance signals."""

from dataclasses import replace

import numpy as np

from fcdash.formatting import format_list
from fcdash.io.cells import is_evenly_spaced, parse_repetition_time
from fcdash.io.readers.arrays import is_connectivity_matrix
from fcdash.io.records import ParsedFile
from fcdash.io.vocabulary import (
    NUISANCE,
    REGION,
    SECONDS,
    TIME_INDEX,
    find_name_indices,
    matches_name,
)


def drop_non_region_columns(parsed: ParsedFile) -> ParsedFile:
    parsed = _drop_index_columns(parsed)
    names = parsed.columns or []
    indices = list(find_name_indices(names, f"{NUISANCE}|background"))
    if parsed.values is None or not indices or is_connectivity_matrix(parsed.values):
        return parsed
    note = f"not read as regions: {format_list(names[index] for index in indices)}"
    return _drop_columns(parsed, indices, note)


def _drop_columns(parsed: ParsedFile, indices: list[int], note: str) -> ParsedFile:
    assert parsed.values is not None
    columns = parsed.columns and [n for i, n in enumerate(parsed.columns) if i not in indices]
    return replace(parsed, values=np.delete(parsed.values, indices, 1), columns=columns, note=note)


def _drop_index_columns(parsed: ParsedFile) -> ParsedFile:
    """Drop the columns that number the volumes or regions, and use what they say."""
    values, names = parsed.values, parsed.columns
    assert values is not None
    filled = values[~np.isnan(values).all(axis=1)] if np.isnan(values[:, :1]).any() else values
    dropped: list[int] = []
    volume_indices = None
    candidates = find_name_indices(names or (), f"|{TIME_INDEX}")
    for index in range(values.shape[1]):
        is_leading = index == len(dropped)
        if not is_leading and index not in candidates:
            continue
        name, column = names[index] if names else "", filled[:, index]
        is_finite = np.isfinite(column).all()
        is_increasing = len(column) > 2 and is_finite and (np.diff(column) > 0).all()
        is_integer = is_leading and is_finite and not (column % 1).any()
        if is_increasing and matches_name(name, TIME_INDEX):
            if not matches_name(name, r"index|idx|unnamed0\d*"):
                parsed = replace(parsed, axis_order="time_rows", evidence="names")
                volume_indices = _compute_volume_indices(column)
            if volume_indices is not None and matches_name(name, SECONDS):
                step = np.ptp(column) / volume_indices[-1]
                tr = None if step == 1 else parse_repetition_time(round(step, 3))
                parsed = replace(parsed, tr=tr)
        elif is_integer and matches_name(name, f"({REGION})(id)?") and filled is values:
            labels = [f"{value:.0f}" for value in column]
            parsed = replace(parsed, rows=labels, axis_order="region_rows", evidence="names")
        else:
            is_margin = is_leading and names and not name and np.isnan(column).all()
            is_counter = is_increasing and (
                is_evenly_spaced(column) or (is_integer and _has_fractions(filled[:, -1]))
            )
            if not (is_margin or is_counter):
                continue
        dropped.append(index)
    if not dropped:
        return parsed
    parsed = _drop_columns(parsed, dropped, "a column that numbers or times the rows is no region")
    if volume_indices is None or parsed.rows:
        return parsed
    return _restore_skipped_volumes(parsed, volume_indices)


def _has_fractions(values: np.ndarray) -> bool:
    return bool((np.nan_to_num(values, posinf=0, neginf=0) % 1).any())


def _compute_volume_indices(times: np.ndarray) -> np.ndarray | None:
    """Return each row's volume, if `times` lie on a regular grid that may have gaps."""
    steps = np.diff(times) / np.median(np.diff(times))
    indices = np.r_[0, steps.round().cumsum()]
    is_regular = np.abs(steps - steps.round()).max() < 0.05 and steps.min() > 0.5
    return indices.astype(int) if is_regular and indices[-1] < 2 * len(times) else None


def _restore_skipped_volumes(parsed: ParsedFile, volume_indices: np.ndarray) -> ParsedFile:
    assert parsed.values is not None
    if not len(volume_indices) == len(parsed.values) <= volume_indices[-1]:
        return parsed
    values = np.full((volume_indices[-1] + 1, parsed.values.shape[1]), np.nan)
    values[volume_indices] = parsed.values
    return replace(parsed, values=values, note="volumes that its time column skips are censored")
