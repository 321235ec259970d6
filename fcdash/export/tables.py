"""CSV encoding and file names. User text can become neither a formula nor a path."""

import csv
import re
from collections.abc import Iterable
from io import StringIO
from typing import Any

import numpy as np
import orjson
import pandas as pd

from fcdash.study.model import Study

FORMULA_PATTERN = re.compile(r"\s*[=+\-@]|[\t\r]")
NUMBER_PATTERN = re.compile(r"[+-]?\d+(\.\d*)?")


def reset_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Move a named index into the first columns, and drop an unnamed one."""
    return frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)


def format_cell(value: Any) -> str:
    """Format `value` for display in a table."""
    if pd.isna(value):
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        size = abs(float(value))
        if 0 < size < 0.001:
            return np.format_float_scientific(value, 1, unique=False, exp_digits=1)
        return f"{value:,.0f}" if 100 <= size < 1e9 else f"{value:.3g}"
    return str(value)


def encode_csv(frame: pd.DataFrame) -> bytes:
    """Encode `frame` as CSV, with an apostrophe before text that would run as a formula."""
    if _is_large_float_table(frame):
        return _encode_float_table(frame)
    table = reset_named_index(frame).rename(columns=_escape_formula)
    for index, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            table.isetitem(index, table.iloc[:, index].map(_escape_formula))
    return table.to_csv(index=False, lineterminator="\n").encode()


def slugify(*words: str) -> str:
    """Join `words` into a file name without path separators or dots."""
    return re.sub(r"\W+", "-", " ".join(word[:60] for word in words)).strip("-").lower()


def build_file_stem(study: Study, *words: str) -> str:
    """Return the name of a download, without its suffix."""
    return slugify(study.name, "simulated" if study.simulated else "", *words)


def _is_large_float_table(frame: pd.DataFrame) -> bool:
    dtypes = set(frame.dtypes)
    is_float = dtypes in ({np.dtype("float32")}, {np.dtype("float64")})
    return is_float and frame.size > 100_000 and not np.isinf(frame.to_numpy()).any()


def _encode_float_table(frame: pd.DataFrame) -> bytes:
    """Encode with orjson, which writes the same numbers as pandas many times faster."""
    names = frame.index.to_frame(index=False) if any(frame.index.names) else None
    prefixes = [b""] * len(frame)
    if names is not None:
        prefixes = [
            _encode_row([*map(_escape_formula, name), ""])[:-1] for name in names.to_numpy(object)
        ]
    header = _encode_row(
        map(_escape_formula, [*([] if names is None else names.columns), *frame.columns])
    )
    rows = (
        prefix + orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].replace(b"null", b"")
        for prefix, row in zip(prefixes, np.ascontiguousarray(frame), strict=True)
    )
    return b"\n".join([header[:-1], *rows, b""])


def _encode_row(cells: Iterable[Any]) -> bytes:
    line = StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue().encode()


def _escape_formula(value: Any) -> Any:
    is_formula = (
        isinstance(value, str)
        and FORMULA_PATTERN.match(value)
        and not NUMBER_PATTERN.fullmatch(value)
    )
    return f"'{value}" if is_formula else value
