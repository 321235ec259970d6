"""From a sample and the user's parameters to a checked Design."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fcdash.analyses.prediction.design import (
    MIN_SPLIT_UNITS,
    Design,
    Split,
    check_training_sets,
    get_strata,
    mark_site_removal,
)
from fcdash.analyses.prediction.parameters import SplitParameters
from fcdash.errors import InputError, Keyword, ParameterError
from fcdash.features.sample import Sample, add_covariates, match_scans, require_label
from fcdash.features.variables import Variable, get_variable, resolve_column_name
from fcdash.formatting import format_count, format_list
from fcdash.methods.prediction.folds import (
    assign_predefined_folds,
    assign_stratified_folds,
    check_classes,
)
from fcdash.study.model import Study
from fcdash.study.options import parse_conditions

MIN_REGRESSION_UNITS = 10
TRAINING_NAMES = {"train", "training"}
TEST_NAMES = {"test", "testing", "holdout", "validation"}


def build_design(
    study: Study,
    sample: Sample,
    parameters: SplitParameters,
    covariates: Sequence[str] | None,
    is_regression: bool = False,
) -> Design:
    """Attach the label and covariates, exclude the scans that lack them, and assign folds."""
    sample = require_label(_attach_label(study, sample, parameters.label, is_regression))
    sample = add_covariates(study, sample, covariates)
    sample = mark_site_removal(sample)
    is_held_out = _select_holdout(study, sample, parameters)
    if is_held_out is not None:
        is_related = ~is_held_out & np.isin(sample.units, sample.units[is_held_out])
        sample = sample.exclude(is_related, "from training, as related to a held-out scan")
        is_held_out = is_held_out[~is_related]
    label, folds, seed = sample.label, parameters.folds, parameters.seed
    assert label is not None
    targets = _encode_targets(sample, label, is_regression)
    if is_held_out is not None:
        assignment = 1 - is_held_out[np.newaxis]
        conditions = tuple(text.replace("=", " = ", 1) for text in parameters.holdout)
        design = Design(sample, label, targets, assignment, "holdout", seed, holdout=conditions)
        _check_holdout(design)
    elif isinstance(folds, int):
        assignment = assign_stratified_folds(
            get_strata(targets), sample.units, folds, parameters.repeats, seed, sample.site_codes
        )
        design = Design(sample, label, targets, assignment, "random", seed)
    else:
        assignment, split = _read_folds(study, sample, folds)
        design = Design(sample, label, targets, assignment, split, seed)
        check_training_sets(design)
    return design


def _attach_label(study: Study, sample: Sample, name: str | None, is_regression: bool) -> Sample:
    if (name := name or study.roles.label) is None:
        return replace(sample, label=None)
    label = get_variable(study, name, sample.scans)
    if label.column == study.roles.person:
        reason = "it names the person, who is never in both training and test. See reliability."
        raise ParameterError("label", label.column, reason)
    if is_regression and label.values is None:
        reason = "it is categorical. Use classify for groups, or choose a numeric column."
        raise ParameterError("label", label.column, reason)
    if label.is_continuous and not is_regression:
        reason = f"it is continuous, with {len(label.names):,} values. Use predict_outcome for it."
        raise ParameterError("label", label.column, reason)
    return replace(sample, label=label if label.n_levels else None)


def _encode_targets(sample: Sample, label: Variable, is_regression: bool) -> np.ndarray:
    if not is_regression or label.values is None:
        levels, targets = np.unique(label.codes, return_inverse=True)
        check_classes(targets, sample.units, [label.names[level] for level in levels])
        return targets
    if label.n_levels < 2:
        raise ParameterError("label", label.column, "it has the same value in every scan.")
    if sample.n_units < MIN_REGRESSION_UNITS:
        raise InputError(
            f"Predicting {label.column} needs at least {MIN_REGRESSION_UNITS} unrelated "
            f"participants with a value; there are {sample.n_units}."
        )
    predictors = np.column_stack([np.ones(len(label.values)), sample.covariate_matrix])
    residuals = label.values - predictors @ np.linalg.lstsq(predictors, label.values)[0]
    if residuals.std() < 1e-6 * label.values.std():
        names = format_list(sample.covariate_names)
        reason = t"it is determined by {names}. List other {Keyword('covariates')}, or none."
        raise ParameterError("label", label.column, reason)
    return label.values


def _select_holdout(study: Study, sample: Sample, parameters: SplitParameters) -> np.ndarray | None:
    """Return the mask of held-out scans, from `holdout` or from folds named train and test."""
    if parameters.holdout:
        if not isinstance(parameters.folds, int):
            reason = t"it cannot be combined with predefined {Keyword('folds')}."
            raise ParameterError("holdout", list(parameters.holdout), reason)
        return match_scans(study, sample.scans, parse_conditions(parameters.holdout), "holdout")
    if isinstance(parameters.folds, int):
        return None
    names = _get_fold_variable(study, sample, parameters.folds)
    keys = np.array([name.casefold() for name in names.names])[names.codes]
    is_test = np.isin(keys, list(TEST_NAMES))
    is_holdout = len(set(keys)) == 2 and is_test.any() and TRAINING_NAMES & set(keys)
    return is_test if is_holdout else None


def _check_holdout(design: Design) -> None:
    is_held_out, units = design.assignment[0] == 0, design.sample.units
    n_test, n_train = (len(np.unique(units[mask])) for mask in (is_held_out, ~is_held_out))
    if min(n_test, n_train) < MIN_SPLIT_UNITS:
        raise InputError(
            t"{Keyword('holdout')} leaves {n_test} participants to test and {n_train} to train on; "
            t"each side needs at least {MIN_SPLIT_UNITS}."
        )
    if design.is_regression:
        return
    for side, mask in ("held-out", is_held_out), ("training", ~is_held_out):
        if len(missing := np.setdiff1d(design.targets, design.targets[mask])):
            raise InputError(
                t"With this {Keyword('holdout')}, no {side} scan is of class "
                t"{design.class_names[missing[0]]!r}. Both sides need every class. To predict "
                t"scans of one class, save the model and use apply_model."
            )


def _get_fold_variable(study: Study, sample: Sample, folds: str | tuple | dict) -> Variable:
    """Return the folds given by a column's name, or by a value for each scan."""
    if isinstance(folds, str):
        variable = get_variable(study, resolve_column_name(study, folds, "folds"), sample.scans)
    elif isinstance(folds, tuple) and len(folds) != len(study.scans):
        raise InputError(
            t"{Keyword('folds')} has {format_count(len(folds), 'value')}, and the study has "
            t"{format_count(len(study.scans), 'scan')}. Give one for each row of study.scans."
        )
    else:
        scan_folds = pd.Series(folds, study.scans.index, dtype=str)
        codes, names = pd.factorize(scan_folds[sample.scans], sort=True)
        variable = Variable("", names.tolist(), codes)
    if (variable.codes < 0).any():
        scans = format_list(sample.scans[variable.codes < 0])
        raise InputError(t"{Keyword('folds')} gives no fold for {scans}. Every scan needs one.")
    return variable


def _read_folds(
    study: Study, sample: Sample, folds: str | tuple | dict
) -> tuple[np.ndarray, Split]:
    variable = _get_fold_variable(study, sample, folds)
    if variable.column == study.roles.site and variable.n_levels > 1:
        return variable.codes[np.newaxis], "site"
    return assign_predefined_folds(variable.codes, sample.units), "predefined"
