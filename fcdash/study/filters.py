"""Select scans by the values of participants columns."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fcdash.errors import ParameterError, make_choice_error
from fcdash.formatting import format_count
from fcdash.io.cells import parse_number
from fcdash.io.import_log import ImportLog
from fcdash.io.participants.columns import match_column_name
from fcdash.study.options import Bounds, Options, format_bounds


def filter_scans(
    scans: pd.DataFrame, options: Options, log: ImportLog
) -> tuple[pd.DataFrame, Options]:
    """Return the rows that meet `where` and `ranges`, and the options with columns resolved.

    Of two conditions on one column the later applies, so that a URL overrides the stored one.
    """

    def resolve_column(name: str, parameter: str) -> str:
        column = match_column_name(options.get_display_name(name), scans, parameter)
        return options.get_source_name(column)

    where = {
        resolve_column(name, "where"): tuple(filter(None, values))
        for name, values in _split_conditions(options, scans)
    }
    where = {name: values for name, values in where.items() if values}
    ranges = {resolve_column(name, "ranges"): bounds for name, bounds in options.ranges.items()}
    ranges = {name: bounds for name, bounds in ranges.items() if bounds != (None, None)}

    reasons: dict[str, str] = {}
    for name, values in where.items():
        column, levels = options.get_display_name(name), " or ".join(values)
        failed = scans.index[~match_values(scans[column], values)]
        reasons = dict.fromkeys(failed, f"{column} is not {levels}") | reasons
        log.notes.append(f"Only scans whose {column} is {levels} are used.")
    for name, bounds in ranges.items():
        column, interval = options.get_display_name(name), format_bounds(bounds)
        failed = scans.index[~_match_range(scans[column], bounds)]
        opposite = interval.replace("at most", "over").replace("at least", "under")
        reason = f"{column} is {opposite if None in bounds else f'outside {interval}'}"
        unknown = dict.fromkeys(scans.index[scans[column].isna()], f"{column} is missing")
        reasons = dict.fromkeys(failed, reason) | unknown | reasons
        note = f"Only scans whose {column} is {interval} are used"
        if unknown_count := scans[column].isna().sum():
            note += f"; it is missing for {format_count(unknown_count, 'scan')}"
        log.notes.append(f"{note}.")
    log.filtered = reasons
    options = options.model_copy(update={"where": where, "ranges": ranges})
    return scans.drop(list(reasons)), options


def match_values(column: pd.Series, values: Sequence[str], parameter: str = "where") -> pd.Series:
    """Return the mask of cells that equal one of `values`; an unknown value is an error."""
    levels = column.dropna().unique()
    selected_levels = []
    for value in values:
        matches = [level for level in levels if level == value] or [
            level for level in levels if _is_equivalent(str(level), value)
        ]
        if not matches:
            raise make_choice_error(parameter, value, sorted(levels))
        selected_levels += matches
    return column.isin(selected_levels)


def _split_conditions(options: Options, scans: pd.DataFrame) -> Iterator[tuple[str, Sequence[str]]]:
    """Yield `where` by column. "MMSE>=24=yes" was split at the "=" inside the column name."""
    columns = [*scans, *options.column_names]
    for name, values in options.where.items():
        regrouped: dict[str, list[str]] = {name: []} if not values else {}
        for value in values:
            text = f"{name}={value}"
            candidates = (c for c in columns if text.casefold().startswith(f"{c}=".casefold()))
            column = name if name in columns else max(candidates, key=len, default=name)
            regrouped.setdefault(column, []).append(text[len(column) + 1 :])
        yield from regrouped.items()


def _match_range(column: pd.Series, bounds: Bounds) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce")
    if (words := column[numbers.isna()].dropna()).size:
        raise ParameterError("ranges", column.name, f"it holds text such as {words.iloc[0]!r}.")
    low, high = bounds
    return numbers.between(-np.inf if low is None else low, np.inf if high is None else high)


def _is_equivalent(level: str, value: str) -> bool:
    """Return whether two values are equal apart from case or number format."""
    number = parse_number(level)
    return level.casefold() == value.strip().casefold() or (
        number is not None and number == parse_number(value)
    )
