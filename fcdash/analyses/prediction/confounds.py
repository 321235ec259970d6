"""The participants columns that could explain a score."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fcdash.analyses.prediction.design import Design, check_training_sets
from fcdash.errors import InputError
from fcdash.features.sample import exclude_incomplete_scans
from fcdash.features.variables import CONFOUND_ROLES, Variable
from fcdash.methods.prediction.folds import MIN_UNITS_PER_CLASS, assign_stratified_folds
from fcdash.methods.statistics.association import compute_independence_p
from fcdash.methods.statistics.corrections import ALPHA

BASELINE_NAMES = "age", "sex", "site", "motion", "volume_count"


def list_baseline_variables(design: Design) -> list[Variable]:
    """List a regression's covariates, or else the demographics and the volume count."""
    if design.is_regression and design.sample.covariates:
        return list(design.sample.covariates)
    return _get_variables(design, BASELINE_NAMES)


def find_confounds(design: Design) -> list[Variable]:
    """List site, age, sex and motion where they differ between the training scans' classes."""
    rows, confounds = design.training_rows, []
    for variable in _get_variables(design, CONFOUND_ROLES):
        is_numeric = variable.values is not None
        if compute_independence_p(variable.codes[rows], design.targets[rows], is_numeric) < ALPHA:
            confounds.append(variable)
    return confounds


def find_counterpart(design: Design) -> Design | None:
    """Return the design without its covariates, or else a classifier's with its confounds."""
    if design.sample.covariates:
        return design.replace_covariates(())
    if design.is_regression or design.is_determined_by_site:
        return None
    confounds = find_confounds(design)
    return _select_complete_cases(design.replace_covariates(confounds)) if confounds else None


def _select_complete_cases(design: Design) -> Design:
    """Drop the scans that lack a covariate, if they are too many to impute and folds remain."""
    sample = exclude_incomplete_scans(design.sample)
    rows = design.sample.scans.get_indexer(sample.scans)
    targets, assignment = design.targets[rows], design.assignment[:, rows]
    sizes = [len(np.unique(sample.units[targets == code])) for code in range(design.n_classes)]
    if len(rows) == len(design.targets) or min(sizes) < MIN_UNITS_PER_CLASS:
        return design
    if design.split == "random":
        assignment = assign_stratified_folds(
            targets, sample.units, design.n_folds, len(assignment), design.seed, sample.site_codes
        )
    complete = replace(
        design, sample=sample, label=design.label.take(rows), targets=targets, assignment=assignment
    )
    with suppress(InputError):
        check_training_sets(complete)
        if len(np.unique(complete.test_targets)) == design.n_classes:
            return complete
    return design


def _get_variables(design: Design, names: Sequence[str]) -> list[Variable]:
    available = {"site": design.sample.site, **design.sample.confounds}
    variables = filter(None, map(available.get, names))
    return [v for v in variables if v.column != design.label.column and v.n_levels > 1]
