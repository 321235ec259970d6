"""Participants columns as integer codes and numbers."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from fcdash.errors import Keyword, ParameterError
from fcdash.io.participants.columns import match_column_name
from fcdash.methods.statistics.linear_model import encode_one_hot
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study

CONFOUND_ROLES = "site", "age", "sex", "motion"
MAX_GROUPS = 30  # a column with more levels is an identifier or a measurement
MAX_NUMERIC_GROUPS = 8  # a numeric column with more distinct values is continuous


@dataclass(frozen=True)
class Variable:
    """One participants column over some scans."""

    column: str
    names: list[str]  # every level in the study, so that codes and colours hold in any subset
    codes: np.ndarray  # per scan, an index into `names`; -1 where missing
    values: np.ndarray | None = None  # per scan, for a numeric column; NaN where missing
    is_continuous: bool = False
    role: str = ""  # site, age, sex or motion

    @property
    def key(self) -> str:
        """What identifies this variable in another study."""
        return self.role or self.column

    @property
    def n_levels(self) -> int:
        """The number of distinct values among these scans."""
        return len(np.unique(self.codes[self.codes >= 0]))

    def take(self, rows: np.ndarray) -> Self:
        values = None if self.values is None else self.values[rows]
        return replace(self, codes=self.codes[rows], values=values)

    def get_level_indices(self, names: list[str]) -> np.ndarray:
        """Return the index in `names` of each scan's level, or -1."""
        indices = {name: index for index, name in enumerate(names)}
        return np.array([*(indices.get(name, -1) for name in self.names), -1])[self.codes]

    def format_level(self, name: str) -> str:
        """Return a level's name for use without its column."""
        return qualify_code(name, self.column)

    def to_matrix(self) -> np.ndarray:
        """Return scans x design columns. A missing level is a level; a missing number, the mean."""
        if self.values is None:
            return encode_one_hot(self.codes)
        if (is_missing := np.isnan(self.values)).all():
            return np.empty((len(self.values), 0))
        return np.where(is_missing, np.nanmean(self.values), self.values)[:, None]


def qualify_code(name: str, noun: str) -> str:
    """Return `name`, preceded by `noun` if it is a bare code such as 64."""
    return name if any(map(str.isalpha, name)) else f"{noun} {name}"


def encode_numbers(name: str, values: np.ndarray) -> Variable:
    """Return floats as a variable, continuous if they have over eight distinct values."""
    codes, levels = pd.factorize(values, sort=True)
    names = [f"{level:.10g}" for level in levels]
    return Variable(name, names, codes, values, is_continuous=len(names) > MAX_NUMERIC_GROUPS)


def resolve_column_name(study: Study, name: str, parameter: str = "label") -> str:
    """Return the participants column with this source or display `name`, ignoring case."""
    return match_column_name(study.options.get_display_name(name), study.scans, parameter)


def is_numeric_column(study: Study, column: str) -> bool:
    return pd.api.types.is_float_dtype(study.scans[column])


def get_variable(study: Study, column: str, scans: pd.Index) -> Variable:
    variable = _encode_column(study, resolve_column_name(study, column))
    return variable.take(study.scans.index.get_indexer(scans))


def get_label(
    study: Study, label: str | None, scans: pd.Index, allow_continuous: bool = False
) -> Variable | None:
    """Return the column `label`, by default the study's label; None if no scan has a value."""
    name = label or study.roles.label
    if name is None:
        return None
    variable = get_variable(study, name, scans)
    if variable.is_continuous and not allow_continuous:
        raise ParameterError(
            "label",
            variable.column,
            t"it is continuous, with {len(variable.names):,} distinct values, and this analysis "
            t"needs groups. If the values are codes, list it under {Keyword('categorical')}.",
        )
    return variable if variable.n_levels else None


def get_default_covariates(study: Study) -> list[str]:
    return [column for role in CONFOUND_ROLES if (column := getattr(study.roles, role))]


@cache_result()
def list_grouping_columns(study: Study) -> list[str]:
    """List the columns that could serve as a categorical label, those with a role first."""
    level_counts, roles = study.scans.nunique(), study.roles
    role_columns = [
        column
        for column in (roles.label, roles.site, roles.person, roles.session, roles.sex)
        if column and level_counts[column] < len(study.scans)
    ]
    is_grouping = level_counts.between(2, min(MAX_GROUPS, len(study.scans) / 2))
    columns = dict.fromkeys([*role_columns, *level_counts.index[is_grouping]])
    return [column for column in columns if not _encode_column(study, column).is_continuous]


@cache_result()
def list_colouring_columns(study: Study) -> list[str]:
    """List the grouping columns, then the numeric columns that vary, age and motion first."""
    varying = study.scans.columns[study.scans.nunique() > 1]
    numeric = [column for column in varying if is_numeric_column(study, column)]
    first = [column for column in numeric if column in (study.roles.age, study.roles.motion)]
    return list(dict.fromkeys([*list_grouping_columns(study), *first, *numeric]))


@cache_result()
def _encode_column(study: Study, column: str) -> Variable:
    values = study.scans[column]
    role = next((role for role in CONFOUND_ROLES if getattr(study.roles, role) == column), "")
    if is_numeric_column(study, column):
        variable = replace(encode_numbers(column, np.array(values, float)), role=role)
        if role in ("site", "sex"):
            return replace(variable, values=None, is_continuous=False)
        if column in study.continuous_columns:
            return replace(variable, is_continuous=True)
        return variable
    levels = sorted(values.dropna().unique(), key=_get_natural_sort_key)
    return Variable(column, [*map(str, levels)], pd.Index(levels).get_indexer(values), role=role)


def _get_natural_sort_key(name: object) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(name))]
