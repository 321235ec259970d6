"""Describe what a change does to a study."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from fcdash.formatting import format_count, format_list
from fcdash.study.model import Study
from fcdash.study.options import Options


def list_changed_options(previous: Options, current: Options) -> list[str]:
    return [name for name, value in current if value != getattr(previous, name)]


def describe_option_changes(previous: Options, current: Options) -> list[str]:
    return [
        f"{Options.model_fields[name].title}: {_format_option(getattr(current, name))} "
        f"(was {_format_option(getattr(previous, name))})."
        for name in list_changed_options(previous, current)
        if name != "derived_columns"
    ]


def describe_effects(previous: Study, current: Study) -> list[str]:
    """Return a sentence for each way in which the analysed data differ."""
    effects = [*_describe_scans(previous, current), *_describe_columns(previous, current)]
    return effects or ["The scans, their data and their groups stay the same."]


def _describe_scans(previous: Study, current: Study) -> Iterator[str]:
    before, after = previous.scans.index, current.scans.index
    if len(before) != len(after):
        yield f"The study goes from {len(before):,} to {format_count(len(after), 'scan')}."
    for verb, scans in ("Adds", after.difference(before)), ("Drops", before.difference(after)):
        if len(scans):
            yield f"{verb} {format_count(len(scans), 'scan')}: {format_list(scans, 4)}."
    if filtered := sorted(
        current.import_summary.filtered.keys()
        - previous.import_summary.filtered.keys()
        - set(before)
    ):
        count = format_count(len(filtered), "scan")
        yield f"Adds {count} that the filter hides: {format_list(filtered, 4)}."
    if new_exclusions := sorted(
        current.exclusions.keys() - previous.exclusions.keys() - set(before)
    ):
        reasons = (f"{name} ({current.exclusions[name]})" for name in new_exclusions)
        yield f"Cannot use {format_list(reasons, 3)}."
    if len(previous.regions) != len(current.regions):
        yield f"It goes from {len(previous.regions):,} to {len(current.regions):,} regions."
    elif not previous.regions.equals(current.regions):
        yield "The regions' names, coordinates or networks change."
    changed_scans = [
        scan
        for scan, series in current.series.items()
        if scan in previous.series and series.key != previous.series[scan].key
    ]
    if changed_scans:
        count = format_count(len(changed_scans), "scan")
        yield f"The data, TR or pass band of {count} change: {format_list(changed_scans, 4)}."
    for name in sorted(previous.tables.keys() | current.tables.keys()):
        if name not in current.tables:
            yield f"Drops the feature table {name}."
        elif name not in previous.tables or previous.tables[name].key != current.tables[name].key:
            rows, columns = current.tables[name].values.shape
            yield f"The table {name} has {rows:,} rows and {columns:,} features."


def _describe_columns(previous: Study, current: Study) -> Iterator[str]:
    def get_current_name(column: str) -> str:
        return current.options.get_display_name(previous.options.get_source_name(column))

    previous_scans = previous.scans.rename(columns=get_current_name)
    previous_scans = previous_scans.loc[:, ~previous_scans.columns.duplicated()]
    for role, column in vars(current.roles).items():
        previous_column = getattr(previous.roles, role)
        if column != (previous_column and get_current_name(previous_column)):
            yield f"The {role} column is {column or 'none'} (was {previous_column or 'none'})."
    before, after = previous_scans.columns, current.scans.columns
    for verb, names in ("Adds", after.difference(before)), ("Drops", before.difference(after)):
        if len(names):
            yield f"{verb} {format_count(len(names), 'column')}: {format_list(names)}."
    scans = previous.scans.index.intersection(current.scans.index)
    changes = [
        f"{name} ({format_count(count, 'scan')})"
        for name in before.intersection(after)
        if (count := _count_differences(previous_scans[name][scans], current.scans[name][scans]))
    ]
    if changes:
        yield f"Values change in {format_list(changes)}."
    join = current.import_summary.join
    if unmatched := [scan for scan in current.scans.index if join and scan not in join.ids]:
        subject = format_count(len(unmatched), "scan")
        yield f"The participants table has no row for {subject}: {format_list(unmatched, 4)}."


def _count_differences(previous: pd.Series, current: pd.Series) -> int:
    is_equal = previous.to_numpy(object) == current.to_numpy(object)
    return int((~is_equal & (previous.notna() | current.notna())).sum())


def _format_option(value: Any) -> str:
    match value:
        case bool():
            return "on" if value else "off"
        case float():
            return f"{value:g}"
        case Mapping() if value:
            separator = ": " if isinstance(next(iter(value.values())), Mapping) else " = "
            return format_list(
                key + separator + _format_option(item) for key, item in value.items()
            )
        case (float() | None, float() | None):
            return " to ".join("any" if bound is None else f"{bound:g}" for bound in value)
        case tuple() if value:
            return format_list(value)
    return "not set" if value in (None, "", (), {}) else str(value)
