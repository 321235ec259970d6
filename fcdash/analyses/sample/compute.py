"""Descriptive statistics of a sample, overall and by group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from fcdash.analyses.sample.flow import Flow, trace_exclusions
from fcdash.features.sample import Sample
from fcdash.features.variables import MAX_GROUPS, Variable, get_variable, resolve_column_name
from fcdash.methods.statistics.balance import compute_categorical_smd, compute_continuous_smd
from fcdash.study.model import Study

ROLE_TITLES = {"age": "Age", "sex": "Sex", "site": "Site", "session": "Session"}


@dataclass(frozen=True)
class Summary:
    """One variable in one group: `mean` and `sd` if it is numeric, otherwise `counts`."""

    n: int
    n_missing: int
    mean: float = np.nan
    sd: float = np.nan
    counts: tuple[int, ...] = ()


@dataclass(frozen=True)
class Characteristic:
    title: str
    is_per_scan: bool  # a category that varies within participants; all else is per participant
    levels: tuple[str, ...]  # empty for a numeric variable
    summaries: tuple[Summary, ...]  # the whole sample, then each group
    smd: float  # the largest absolute standardised difference between two groups


@dataclass(frozen=True)
class SampleDescription:
    sample: Sample
    grouping: str  # the column that defines the groups, if any
    people_counts: tuple[int, ...]  # the whole sample, then each group
    characteristics: tuple[Characteristic, ...]
    flow: Flow


def compute_description(
    study: Study, sample: Sample, columns: Sequence[str] = ()
) -> SampleDescription:
    """Describe the roles, the covariates and `columns`, by the sample's label if it has groups."""
    label = sample.label
    grouping = label.column if label and _has_groups(label, study) else ""
    group_masks = _split_by_label(label) if label and grouping else {}
    masks = [np.ones(len(sample.scans), bool), *group_masks.values()]
    return SampleDescription(
        sample=sample,
        grouping=grouping,
        people_counts=tuple(len(np.unique(sample.people[mask])) for mask in masks),
        characteristics=tuple(
            _describe_variable(title, variable, sample.people, masks)
            for title, variable in _list_variables(study, sample, columns)
            if variable.column != grouping
        ),
        flow=trace_exclusions(study, sample, group_masks),
    )


def _has_groups(label: Variable, study: Study) -> bool:
    is_identifier = label.column == study.roles.person or label.n_levels > MAX_GROUPS
    return label.n_levels > 1 and not (label.is_continuous or is_identifier)


def _split_by_label(label: Variable) -> dict[str, np.ndarray]:
    masks = {label.format_level(name): label.codes == code for code, name in enumerate(label.names)}
    masks[f"No {label.column}"] = label.codes < 0
    return {name: mask for name, mask in masks.items() if mask.any()}


def _list_variables(
    study: Study, sample: Sample, columns: Sequence[str]
) -> Iterator[tuple[str, Variable]]:
    """Yield each variable with its title. A display name takes precedence over a role's title."""
    titles = {getattr(study.roles, role): title for role, title in ROLE_TITLES.items()}
    titles[study.roles.motion] = f"Head motion ({study.roles.motion})"
    display_names = study.options.column_names.values()
    requested = [resolve_column_name(study, name, "variables") for name in columns]
    role_variables = [get_variable(study, column, sample.scans) for column in titles if column]
    variables = [
        *([sample.label] if sample.label and sample.label.is_continuous else []),
        *(v for v in role_variables if v.values is not None or v.n_levels <= MAX_GROUPS),
        *(v for v in sample.covariates if v.column in study.scans),
        *(get_variable(study, column, sample.scans) for column in requested),
    ]
    for column, variable in {variable.column: variable for variable in variables}.items():
        yield column if column in display_names else titles.get(column, column), variable
    if volume_count := sample.confounds.get("volume_count"):
        yield "Valid volumes", volume_count


def _describe_variable(
    title: str, variable: Variable, people: np.ndarray, masks: list[np.ndarray]
) -> Characteristic:
    is_numeric = variable.values is not None
    codes = np.where(variable.codes < 0, np.nan, variable.codes)
    values = pd.Series(variable.values if is_numeric else codes, people, float)
    is_per_scan = not is_numeric and bool(values.groupby(level=0).nunique().max() > 1)
    groups = [
        values[mask] if is_per_scan else values[mask].groupby(level=0).mean() for mask in masks
    ]
    level_codes = [] if is_numeric else np.unique(variable.codes[variable.codes >= 0]).tolist()
    summaries = [
        Summary(
            n=int(group.count()),
            n_missing=int(group.isna().sum()),
            mean=float(group.mean()) if is_numeric else np.nan,
            sd=float(group.std()) if is_numeric else np.nan,
            counts=tuple(int((group == code).sum()) for code in level_codes),
        )
        for group in groups
    ]
    differences = [
        compute_continuous_smd(first.mean, first.sd, second.mean, second.sd)
        if is_numeric
        else compute_categorical_smd(first.counts, second.counts)
        for first, second in combinations([summary for summary in summaries[1:] if summary.n], 2)
    ]
    levels = tuple(variable.names[code] for code in level_codes)
    smd = float(pd.Series(differences, dtype=float).max())
    return Characteristic(title, is_per_scan, levels, tuple(summaries), smd)
