"""A study's sample, and the steps that add a label, covariates or a reference group to it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fcdash.errors import InputError, Keyword, ParameterError, make_choice_error
from fcdash.features.parameters import ScanParameters
from fcdash.features.sample.model import Sample, renumber_codes
from fcdash.features.variables import (
    Variable,
    encode_numbers,
    get_default_covariates,
    get_label,
    get_variable,
    resolve_column_name,
)
from fcdash.runtime.stages import cache_result
from fcdash.study.filters import match_values
from fcdash.study.model import Study

MAX_IMPUTED_FRACTION = 0.1  # of a covariate's values; past it, only complete cases are analysed


def build_sample(
    study: Study, parameters: ScanParameters | None = None, scans: pd.Index | None = None
) -> Sample:
    """Return the sample of `scans` (by default all), less those that `parameters` exclude."""
    sample = _build_study_sample(study)
    if scans is not None:
        sample = sample.take(sample.scans.get_indexer(scans))
    return apply_exclusions(study, sample, parameters) if parameters else sample


def apply_exclusions(study: Study, sample: Sample, parameters: ScanParameters) -> Sample:
    for scan in parameters.leave_out:
        if scan not in study.scans.index:
            raise make_choice_error("leave_out", scan, study.scans.index)
    sample = sample.exclude(sample.scans.isin(parameters.leave_out), "by choice")
    if (limit := parameters.max_motion) is None:
        return sample
    if study.roles.motion is None:
        raise ParameterError("max_motion", limit, t"no column has the {Keyword('motion')} role.")
    motion = study.scans.loc[sample.scans, study.roles.motion].to_numpy(float)
    is_unknown = np.isnan(motion)
    sample = sample.exclude(is_unknown, "for unknown motion")
    return sample.exclude(motion[~is_unknown] > limit, f"for motion over {limit:g}")


def add_label(
    study: Study, sample: Sample, name: str | None, allow_continuous: bool = False
) -> Sample:
    """Attach the column `name`, by default the study's label, if any scan has a value."""
    return replace(sample, label=get_label(study, name, sample.scans, allow_continuous))


def require_label(sample: Sample) -> Sample:
    """Exclude the scans that have no label."""
    if sample.label is None:
        raise InputError(
            t"This analysis needs a {Keyword('label')}, such as diagnosis. Choose a participants "
            t"column, or add a participants table."
        )
    return sample.exclude(sample.label.codes < 0, f"for missing {sample.label.column}")


def add_covariates(study: Study, sample: Sample, names: Sequence[str] | None) -> Sample:
    """Attach the covariates `names` (None: the defaults) that vary, except the label."""
    if names is None:
        names = sample.default_covariates
    elif [name.casefold() for name in names] == ["none"]:
        names = ()
    variables = {(v := _find_covariate(study, sample, name)).column: v for name in names}
    if sample.label:
        variables.pop(sample.label.column, None)
    covariates = tuple(variable for variable in variables.values() if variable.n_levels)
    return exclude_incomplete_scans(replace(sample, covariates=covariates))


def exclude_incomplete_scans(sample: Sample) -> Sample:
    """Exclude the scans that lack a covariate, if they are too many to impute."""
    scan_count = len(sample.scans)
    fractions = [np.mean(covariate.codes < 0) for covariate in sample.covariates]
    for index in np.flatnonzero(np.greater(fractions, MAX_IMPUTED_FRACTION)):
        covariate = sample.covariates[index]
        is_missing, is_reference = covariate.codes < 0, sample.reference_mask
        for side, mask in ("in", is_reference), ("outside", ~is_reference):
            if is_reference.any() and is_missing[mask].all():
                raise InputError(
                    t"{covariate.column} is missing for every scan {side} the reference group. "
                    t"Set {Keyword('covariates')} without it."
                )
        sample = sample.exclude(is_missing, f"for missing {covariate.column}")
    if excluded_count := scan_count - len(sample.scans):
        incomplete_count = sample.incomplete_count + excluded_count
        sample = replace(
            sample, incomplete_count=incomplete_count, complete_count=len(sample.scans)
        )
    return replace(sample, covariates=tuple(c for c in sample.covariates if c.n_levels > 1))


def add_reference(study: Study, sample: Sample, reference: Mapping[str, Sequence[str]]) -> Sample:
    """Mark the scans that `reference` selects as the control group, excluding those unknown."""
    if not reference:
        return sample
    is_reference = match_scans(study, sample.scans, reference, "reference")
    if is_reference.all() or not is_reference.any():
        share = "every" if is_reference.all() else "no"
        raise ParameterError("reference", dict(reference), f"it selects {share} scan here.")
    sample = replace(sample, is_reference=is_reference)
    for column in reference:
        variable = get_variable(study, column, sample.scans)
        sample = sample.exclude(variable.codes < 0, f"for missing {variable.column}")
    return sample


def match_scans(
    study: Study, scans: pd.Index, conditions: Mapping[str, Sequence[str]], parameter: str
) -> np.ndarray:
    """Return the mask of `scans` that have one of the listed values in every listed column."""
    mask = np.ones(len(study.scans), bool)
    for name, values in conditions.items():
        column = study.scans[resolve_column_name(study, name, parameter)]
        mask &= match_values(column, values, parameter).to_numpy()
    return mask[study.scans.index.get_indexer(scans)]


def _find_covariate(study: Study, sample: Sample, name: str) -> Variable:
    if name in sample.confounds and name not in study.scans.columns:
        return sample.confounds[name]
    return get_variable(study, resolve_column_name(study, name, "covariates"), sample.scans)


@cache_result()
def _build_study_sample(study: Study) -> Sample:
    scans = study.scans.index
    variables: dict[str, Variable] = {
        role: get_variable(study, column, scans)
        for role in ("person", "family", "site", "session", "age", "sex", "motion")
        if (column := getattr(study.roles, role))
    }
    people = np.arange(-len(scans), 0)
    if person := variables.get("person"):
        people = np.where(person.codes < 0, people, person.codes)
    duplicates = [np.flatnonzero(scans.isin(names)) for names in study.duplicate_scans]
    relatives = []
    if family := variables.get("family"):
        relatives = [np.flatnonzero(family.codes == code) for code in range(len(family.names))]
    confounds: dict[str, Variable] = {
        role: v for role, v in variables.items() if role in ("age", "sex", "motion")
    }
    if study.series:
        counts = {scan: item.n_volumes - item.n_censored for scan, item in study.series.items()}
        values = pd.Series(counts, scans, float).to_numpy()
        confounds["volume_count"] = encode_numbers("volume_count", values)
    return Sample(
        scans=scans,
        people=renumber_codes(people),
        units=_merge_codes(people, [*duplicates, *relatives]),
        acquisitions=_merge_codes(np.arange(len(scans)), duplicates),
        person=person,
        family=family,
        site=variables.get("site"),
        session=variables.get("session"),
        confounds=confounds,
        default_covariates=tuple(get_default_covariates(study)),
    )


def _merge_codes(codes: np.ndarray, row_sets: Iterable[np.ndarray]) -> np.ndarray:
    """Return `codes` with all those that occur within one of `row_sets` merged."""
    merged = renumber_codes(codes)
    for rows in row_sets:
        is_linked = np.isin(merged, merged[rows])
        merged[is_linked] = merged[is_linked].min(initial=len(merged))
    return renumber_codes(merged)
