"""Arrays and data frames passed in Python."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fcdash.errors import InputError
from fcdash.io.participants.table import check_table_size, pack_cells
from fcdash.io.readers.arrays import classify_array, classify_labels, parse_array, to_float_array
from fcdash.io.readers.columns import drop_non_region_columns
from fcdash.io.records import Evidence, ParsedFile, Role
from fcdash.io.vocabulary import ANY_ID, SCAN_METADATA, deduplicate_names, find_name, matches_name
from fcdash.runtime import lazy_pandas as pd


def parse_object(data: Any, role: Role) -> Iterator[ParsedFile]:
    if role == "series" and isinstance(data, pd.DataFrame):
        values = to_float_array(data.to_numpy(na_value=np.nan))
        rows = list(data.index) if data.index.inferred_type == "string" else None
        parsed = drop_non_region_columns(ParsedFile("series", values, list(map(str, data)), rows))
        evidence: Evidence = "names" if classify_labels(parsed.columns) else "default"
        yield classify_array(replace(parsed, axis_order="time_rows", evidence=evidence))
    elif role == "series":
        yield from parse_array(data, axis_order="time_rows", evidence="default")
    elif role == "tables":
        yield _parse_feature_frame(_convert_to_frame(data))
    elif role == "participants":
        frame = _convert_to_frame(data)
        check_table_size(*frame.shape)
        yield ParsedFile(role, text={n: pack_cells(c) for n, c in _format_columns(frame, "scan")})
    else:
        yield ParsedFile(role, text=dict(_format_columns(_convert_to_frame(data), "name")))


def _convert_to_frame(data: Any) -> pd.DataFrame:
    try:
        frame = pd.DataFrame(data)
    except ValueError:
        raise InputError(f"a {type(data).__name__} is not a table") from None
    if frame.index.empty:
        raise InputError("it is empty")
    return frame.set_axis(deduplicate_names(str(name).strip() for name in frame.columns), axis=1)


def _parse_feature_frame(frame: pd.DataFrame) -> ParsedFile:
    features = [n for n in frame.select_dtypes("number") if not matches_name(n, SCAN_METADATA)]
    text = dict(_format_columns(frame.drop(columns=features), "scan"))
    if "index" in text and find_name(text, ANY_ID):
        del text["index"]
    values = frame[features].to_numpy(float, na_value=np.nan)
    return ParsedFile("features", values, features, text=text)


def _format_columns(frame: pd.DataFrame, index_name: str) -> Iterator[tuple[str, list[str]]]:
    """Yield the index and the columns as text.

    An unnamed index is named `index_name`, or "index" if it holds integers, which are then used
    as IDs only when no column is.
    """
    default_name = "index" if frame.index.inferred_type == "integer" else index_name
    levels = frame.index.to_frame(index=False)
    levels.columns = deduplicate_names(str(name or default_name) for name in frame.index.names)
    frame = levels.drop(columns=frame.columns, errors="ignore").join(frame.reset_index(drop=True))
    for name, column in frame.items():
        yield str(name), list(map(_format_cell, column.tolist()))


def _format_cell(value: Any) -> str:
    return "" if pd.isna(value) is True else str(value).strip()
