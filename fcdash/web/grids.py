"""The rows of a long table. Sorting, filtering and selection apply to all rows, on the server."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, NonNegativeInt

from fcdash.export.headings import format_headings
from fcdash.export.tables import format_cell, reset_named_index
from fcdash.study.model import Study

BLOCK_ROWS = 100
MAX_COLUMNS = 60  # in a page; a CSV file has all columns


def _match_text(values: pd.Series, text: float | str) -> pd.Series:
    return values.map(format_cell).astype(str).str.contains(str(text), case=False, regex=False)


def _match_number(values: pd.Series, number: float | str) -> pd.Series:
    """Compare as displayed, since the user cannot see the remaining digits."""
    return (values == number) | (values.map(format_cell) == format_cell(number))


# The keys are AG Grid's filter types.
FILTERS: dict[str, Callable[[pd.Series, Any], pd.Series]] = {
    "contains": _match_text,
    "notContains": lambda values, text: ~_match_text(values, text),
    "equals": _match_number,
    "greaterThan": lambda values, number: pd.to_numeric(values, errors="coerce") > number,
    "lessThan": lambda values, number: pd.to_numeric(values, errors="coerce") < number,
}


class SortKey(BaseModel):
    column: NonNegativeInt
    ascending: bool


class ColumnFilter(BaseModel):
    column: NonNegativeInt
    operator: Literal["contains", "notContains", "equals", "greaterThan", "lessThan"]
    value: float | str


class RowQuery(BaseModel):
    """The rows that a grid shows. Columns are identified by their displayed position."""

    sort: list[SortKey] = []
    filters: list[ColumnFilter] = []
    scans: list[str] = []  # the selection; empty means all scans
    start: NonNegativeInt = 0

    def find_rows(self, table: pd.DataFrame) -> np.ndarray:
        """Return the positions in `table` of the matching rows, in sort order."""
        rows = limit_columns(table)
        rows.columns = pd.RangeIndex(rows.shape[1])
        if self.scans and has_scan_rows(table):
            rows = rows[rows[0].isin(self.scans)]
        for condition in self.filters:
            if condition.column in rows and len(rows):
                rows = rows[FILTERS[condition.operator](rows[condition.column], condition.value)]
        for key in reversed(self.sort):
            if key.column in rows:
                rows = rows.sort_values(
                    key.column, ascending=key.ascending, kind="stable", key=_make_comparable
                )
        return rows.index.to_numpy()


def serialize_grid(table: pd.DataFrame, study: Study) -> dict[str, Any]:
    """Return a grid's columns and first block of rows, for assets/js/grids.js."""
    displayed_table = limit_columns(table)
    row_hashes = pd.util.hash_pandas_object(displayed_table, categorize=False)
    return {
        "columns": describe_columns(displayed_table, study),
        "first_block": serialize_block(table, RowQuery()),
        "has_scan_rows": has_scan_rows(table),
        "note": describe_truncation(table),
        "checksum": str(row_hashes.sum()),  # changes the content hash when a later block changes
    }


def serialize_block(table: pd.DataFrame, query: RowQuery) -> dict[str, Any]:
    positions = query.find_rows(table)
    block = limit_columns(table.iloc[positions[query.start : query.start + BLOCK_ROWS]])
    return {"rows": format_rows(block), "row_count": len(positions)}


def has_scan_rows(table: pd.DataFrame) -> bool:
    return table.index.names[0] == "scan"


def limit_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that a page shows: a named index, and at most `MAX_COLUMNS` others."""
    return reset_named_index(table.iloc[:, :MAX_COLUMNS])


def describe_columns(table: pd.DataFrame, study: Study) -> list[dict[str, Any]]:
    return [
        {"heading": heading, "is_numeric": dtype.kind in "iuf"}
        for heading, dtype in zip(format_headings(table, study), table.dtypes, strict=True)
    ]


def describe_truncation(table: pd.DataFrame, max_rows: float = np.inf) -> str:
    """Return a sentence on what the page omits from `table`, or "" if it omits nothing."""
    limits = zip(("rows", "columns"), (max_rows, MAX_COLUMNS), table.shape, strict=True)
    parts = [f"{limit:,} of {count:,} {noun}" for noun, limit, count in limits if count > limit]
    return f"The first {' and '.join(parts)}; the CSV file has all of them." if parts else ""


def format_rows(table: pd.DataFrame) -> list[list[str]]:
    return [[format_cell(value) for value in row] for row in table.to_numpy(object)]


def _make_comparable(values: pd.Series) -> pd.Series:
    """An object column may mix text and numbers, which Python cannot order."""
    return values.map(str, na_action="ignore") if values.dtype == object else values
