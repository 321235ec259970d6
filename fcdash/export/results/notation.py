"""Statistics as journals print them."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from fcdash.formatting import format_number, format_p_value

type Tables = Mapping[str, pd.DataFrame]  # those that were complete when the result was exported


def format_interval(low: float, high: float, spec: str = ".2f") -> str:
    return f"95% CI [{format_number(low, spec)}, {format_number(high, spec)}]"


def format_estimate(summary: Mapping[str, Any], key: str, spec: str = ".2f") -> str:
    """Return "0.79, 95% CI [0.70, 0.86]" for the summary's metric `key`."""
    value, (low, high) = format_number(summary[key], spec), summary["intervals"][key]
    return value if None in (low, high) else f"{value}, {format_interval(low, high, spec)}"


def format_q_value(q: float) -> str:
    return format_p_value(q).replace("p", "q")


def format_df(df: float) -> str:
    return f"{round(df, 1):g}"
