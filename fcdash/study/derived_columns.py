"""Columns that are added to a study after its import, such as cluster assignments."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fcdash.errors import ParameterError, make_choice_error
from fcdash.io.participants.columns import MAX_CATEGORY_CODES
from fcdash.study.options import DerivedColumn


def derive_column(values: Any, scans: pd.Index, measure: str | None) -> DerivedColumn:
    """Validate `values`, by scan name or in the order of `scans`, and infer their type."""
    if not isinstance(values, pd.Series | Mapping):
        if np.shape(values) != scans.shape:
            reason = f"give one value for each of the {len(scans):,} scans."
            raise ParameterError("values", f"of shape {np.shape(values)}", reason)
        values = dict(zip(scans, values, strict=True))
    column = pd.Series(values).dropna().infer_objects()
    if len(unknown_scans := column.index.difference(scans)):
        raise make_choice_error("values", unknown_scans[0], scans)
    is_coded = measure is not None or column.nunique() <= MAX_CATEGORY_CODES
    if column.dtype.kind == "f" or (column.dtype.kind in "iu" and not is_coded):
        return DerivedColumn(
            values=column[np.isfinite(column)].astype(float).to_dict(), measure=measure
        )
    return DerivedColumn(values=column.astype(str).to_dict(), measure=measure)


def add_derived_columns(scans: pd.DataFrame, columns: Mapping[str, DerivedColumn]) -> pd.DataFrame:
    scans = scans.copy(deep=False)
    for name, column in columns.items():
        scans[name] = pd.Series(column.values).reindex(scans.index)
    return scans
