"""Carry options over a change that renames, recodes or removes what they refer to."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fcdash.errors import InputError
from fcdash.formatting import format_list
from fcdash.io.participants.columns import NO_COLUMN
from fcdash.io.participants.identifiers import contains_tokens
from fcdash.io.vocabulary import ROLE_PATTERNS
from fcdash.study.filters import match_values
from fcdash.study.model import Study
from fcdash.study.options import Options

type BuildStudy = Callable[[Options], Study]

SAMPLE_OPTIONS = ("where", "ranges", "exclude")
NAME_OPTIONS = ("group_names", "column_names")
COLUMN_LIST_OPTIONS = ("continuous", "categorical", "not_features", "also_features")


def migrate_options(
    previous_options: Options,
    changes: Mapping[str, Any],
    build_previous: BuildStudy,
    build_next: BuildStudy,
) -> tuple[Options, list[str]]:
    """Return options that `build_next` accepts, and a notice for each that was adapted or dropped.

    `changes` are the user's own, and are never adapted.
    """
    options = previous_options.replace_fields(**changes)
    previous_scans = build_previous(
        _reset_options(previous_options, *SAMPLE_OPTIONS, *NAME_OPTIONS)
    ).scans
    bare_options = _reset_options(
        options, *SAMPLE_OPTIONS, *NAME_OPTIONS, *COLUMN_LIST_OPTIONS, *ROLE_PATTERNS
    )
    try:
        study = build_next(bare_options)
    except InputError:
        if not options.id_column or "id_column" in changes:
            raise
        options = _reset_options(options, "id_column")
        study = build_next(_reset_options(bare_options, "id_column"))

    migration = _Migration(previous_scans, study)
    options = options.replace_fields(**migration.map_column_options(options) | dict(changes))
    # Roles decide which columns are categorical, so levels are known only now.
    scans = build_next(_reset_options(options, *SAMPLE_OPTIONS, *NAME_OPTIONS)).scans
    options = options.replace_fields(
        group_names=changes.get("group_names", migration.map_group_names(options, scans))
    )
    where = migration.map_conditions(
        previous_options.where,
        _apply_group_names(previous_scans, previous_options),
        _apply_group_names(scans, options),
    )
    return options.replace_fields(where=changes.get("where", where)), list(
        dict.fromkeys(migration.notices)
    )


@dataclass
class _Migration:
    previous_scans: pd.DataFrame
    study: Study  # after the change, without filters or names
    notices: list[str] = field(default_factory=list)

    def map_column_options(self, options: Options) -> dict[str, Any]:
        mapped: dict[str, Any] = {
            role: self.map_column(column, role)
            for role in ROLE_PATTERNS
            if (column := getattr(options, role)) not in (None, "", NO_COLUMN)
        }
        for option in COLUMN_LIST_OPTIONS:
            columns = (self.map_column(column, option) for column in getattr(options, option))
            mapped[option] = tuple(filter(None, columns))
        for option in "ranges", "column_names":
            mapped[option] = {
                new_column: value
                for column, value in getattr(options, option).items()
                if (new_column := self.map_column(column, option))
            }
        scan_names = {*self.study.scans.index, *self.study.exclusions}
        mapped["exclude"] = [
            entry
            for entry in options.exclude
            if entry in scan_names or any(contains_tokens(scan, entry) for scan in scan_names)
        ]
        return mapped

    def map_column(self, column: str, option: str) -> str | None:
        """Return the column after the change: by name, or else by its values."""
        tables = (table.values for table in self.study.tables.values() if not table.edges)
        names = [*self.study.scans, *(name for table in tables for name in table)]
        if new_column := _find_column(column, names):
            return new_column
        if previous_column := _find_column(column, self.previous_scans.columns):
            for name in self.study.scans.columns.difference(
                self.previous_scans.columns, sort=False
            ):
                if _is_recoding(self.previous_scans[previous_column], self.study.scans[name]):
                    self.notices.append(f"The settings for {column} now apply to {name}.")
                    return name
        self.notices.append(
            f"Dropped “{Options.model_fields[option].title}” for {column}: the column is gone."
        )
        return None

    def map_group_names(self, options: Options, scans: pd.DataFrame) -> dict[str, dict[str, str]]:
        group_names = {}
        for column, names in options.group_names.items():
            if not (new_column := self.map_column(column, "group_names")):
                continue
            levels = set(scans.get(new_column, ()))
            if stale := [f"{code} = {name}" for code, name in names.items() if code not in levels]:
                self.notices.append(f"Dropped names that {new_column} lacks: {format_list(stale)}.")
            if valid_names := {code: name for code, name in names.items() if code in levels}:
                group_names[new_column] = valid_names
        return group_names

    def map_conditions(
        self, where: Mapping[str, tuple[str, ...]], previous: pd.DataFrame, scans: pd.DataFrame
    ) -> dict[str, list[str]]:
        """Map each filter value to the value that the same scans have after the change."""
        conditions: dict[str, list[str]] = {}
        for column, values in where.items():
            if not (new_column := self.map_column(column, "where")):
                continue
            for value in values:
                mask = match_values(previous[_find_column(column, previous.columns)], [value])
                levels = scans[new_column].reindex(previous.index[mask]).dropna().unique()
                new_value = None
                if len(levels) == 1:
                    new_value = str(levels[0])
                elif _has_value(scans[new_column], value):
                    new_value = value
                if new_value is None:
                    self.notices.append(f"Dropped the filter {column} = {value}: no scan has it.")
                    continue
                if new_value != value:
                    self.notices.append(f"The filter {column} = {value} is now {new_value}.")
                conditions.setdefault(new_column, []).append(new_value)
        return conditions


def _reset_options(options: Options, *names: str) -> Options:
    return options.replace_fields(**{name: Options.model_fields[name].default for name in names})


def _apply_group_names(scans: pd.DataFrame, options: Options) -> pd.DataFrame:
    names = {_find_column(column, scans.columns): v for column, v in options.group_names.items()}
    return scans.assign(
        **{column: scans[column].replace(v) for column, v in names.items() if column}
    )


def _find_column(name: str, columns: Collection[str]) -> str | None:
    if name in columns:
        return name
    return next((column for column in columns if column.casefold() == name.casefold()), None)


def _has_value(column: pd.Series, value: str) -> bool:
    try:
        return bool(match_values(column, [value]).any())
    except InputError:
        return False


def _is_recoding(previous: pd.Series, current: pd.Series) -> bool:
    """Return whether two columns are equal, or give the same repeated groups other names."""
    pairs = pd.concat([previous, current], axis=1, keys=["previous", "current"]).dropna()
    if len(pairs) and (pairs["previous"].to_numpy() == pairs["current"].to_numpy()).all():
        return True
    pair_count = len(pairs.drop_duplicates())
    return 1 < pair_count <= len(pairs) / 2 and (pairs.nunique() == pair_count).all()
