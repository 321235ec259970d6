"""A saved model's predictions for a study, and their metrics where the labels are known."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fcdash.analyses.apply_model.parameters import ApplyParameters
from fcdash.analyses.models.alignment import (
    align_study,
    apply_steps,
    find_column,
    is_matched_by_number,
    load_inputs,
    rename_levels,
)
from fcdash.analyses.models.file import read_model
from fcdash.analyses.models.model import SavedModel, compute_checksums
from fcdash.errors import InputError, Keyword, ParameterError
from fcdash.features.embedding import REFERENCE_REASON
from fcdash.features.parameters import FeatureParameters
from fcdash.features.sample import Sample, match_scans
from fcdash.features.variables import Variable, get_variable
from fcdash.formatting import format_count, format_list
from fcdash.methods.prediction.metrics import Metrics, estimate_metrics, estimate_regression_metrics
from fcdash.study.model import Study
from fcdash.study.options import parse_conditions

MIN_SCORED_UNITS = 5
UNNAMED_SITE = "this study"


@dataclass(frozen=True)
class Application:
    model: SavedModel
    sample: Sample
    scores: np.ndarray  # scans x outputs
    distances: np.ndarray  # from the training features
    true: np.ndarray | None  # per scan: a class index or -1, or an adjusted outcome or NaN
    is_trained: np.ndarray  # training scans and their relatives, which are never scored
    metrics: Metrics
    site_sources: dict[str, str]  # per site, the scans from which its offset was estimated
    assumptions: list[str]
    methods: tuple[str, ...]

    @property
    def is_far(self) -> np.ndarray:
        return self.distances > self.model.training_range.max_distance

    @property
    def is_labelled(self) -> np.ndarray:
        return _find_labelled(self.true, len(self.scores))


def compute_application(study: Study, parameters: ApplyParameters) -> Application:
    if not parameters.model:
        raise InputError(t"Choose a {Keyword('model')}: a .fcmodel file that an analysis saved.")
    model = read_model(Path(parameters.model).expanduser())
    aligned = align_study(study, model)
    feature_parameters = parameters.select_fields(FeatureParameters, **model.parameters)
    inputs = load_inputs(aligned, model, feature_parameters)
    site_steps = [step for step in model.steps.values() if getattr(step, "site_names_", None)]
    sample = _add_reference(study, inputs.sample, model, parameters, bool(site_steps))
    sample = _add_model_variables(study, sample, model)
    adjusted_sample = sample
    if sample.site is None:
        site = Variable("site", [UNNAMED_SITE], np.zeros(len(sample.scans), int), role="site")
        adjusted_sample = replace(sample, site=site)
    features = apply_steps(model, replace(inputs, sample=adjusted_sample))
    site_sources = site_steps[0].get_site_sources(adjusted_sample) if site_steps else {}
    if model.target.kind == "clustering":
        features = features[~sample.reference_mask]
        sample = sample.exclude(sample.reference_mask, REFERENCE_REASON)
    scores = model.estimator.compute_scores(features)
    label = _find_label(study, sample, model, parameters.label)
    true = _encode_true_values(model, adjusted_sample, label) if label else None
    is_trained = np.isin(compute_checksums(inputs.scans, inputs.values), model.training_checksums)
    is_trained = np.isin(sample.units, sample.units[sample.scans.isin(inputs.scans[is_trained])])
    if true is not None:
        true[is_trained] = np.nan if true.dtype.kind == "f" else -1
    return Application(
        model=model,
        sample=replace(sample, label=label),
        scores=scores,
        distances=model.training_range.compute_distances(features),
        true=true,
        is_trained=is_trained,
        metrics=_estimate_metrics(model, sample, true, scores, parameters.seed),
        site_sources=site_sources,
        assumptions=[
            *_describe_region_match(study, model),
            *_describe_missing_variables(model, sample),
            *inputs.assumptions,
        ],
        methods=inputs.methods,
    )


def _get_encoded_levels(model: SavedModel) -> dict[str, list[str] | None]:
    """Return each variable that the model's steps need, with its levels if it is categorical."""
    encoders: list[Any] = [getattr(step, "encoder_", None) for step in model.steps.values()]
    return {key: levels for e in filter(None, encoders) for key, levels in e.levels_.items()}


def _add_model_variables(study: Study, sample: Sample, model: SavedModel) -> Sample:
    variables = {variable.key: variable for variable in sample.variables}
    covariates = []
    for key, levels in _get_encoded_levels(model).items():
        if key not in variables and (column := find_column(study, model, key)):
            variables[key] = replace(get_variable(study, column, sample.scans), role=key)
        if variable := variables.get(key):
            names = model.group_names.get(key, {})
            covariates.append(rename_levels(study, variable, names, levels or ()))
    sample = replace(sample, covariates=tuple(covariates))
    return replace(sample, site=next((v for v in covariates if v.key == "site"), sample.site))


def _describe_region_match(study: Study, model: SavedModel) -> Iterator[str]:
    if model.has_edges and is_matched_by_number(model.region_table, study.regions):
        yield (
            "Only one of the model and this study names its regions, so they were matched by "
            "number. Check that both use the same atlas."
        )


def _describe_missing_variables(model: SavedModel, sample: Sample) -> Iterator[str]:
    variables = {variable.key: variable for variable in sample.covariates}
    for key, levels in _get_encoded_levels(model).items():
        variable = variables.get(key)
        if key == "site":
            continue
        if variable is None or (levels is None and variable.values is None):
            yield f"This study has no usable {key}, so the training mean was assumed."
        elif levels and (count := (variable.get_level_indices(levels) < 0).sum()):
            yield (
                f"{variable.column} is none of the model's values ({format_list(levels)}) in "
                f"{format_count(count, 'scan')}, so the training mean was assumed."
            )


def _add_reference(
    study: Study, sample: Sample, model: SavedModel, parameters: ApplyParameters, adjusts_site: bool
) -> Sample:
    """Mark the requested reference group; by default the model's, if this study has it."""
    if parameters.reference:
        is_binary = model.target.kind == "classifier" and len(model.target.class_names) == 2
        if not (model.reference or (is_binary and adjusts_site)):
            reason = "this model has no reference group and no site-adjusted control class."
            raise ParameterError("reference", list(parameters.reference), reason)
        conditions = parse_conditions(parameters.reference)
        return replace(
            sample, is_reference=match_scans(study, sample.scans, conditions, "reference")
        )
    if model.reference:
        with suppress(ParameterError):
            mask = match_scans(study, sample.scans, model.reference, "reference")
            return replace(sample, is_reference=mask)
    return sample


def _find_label(
    study: Study, sample: Sample, model: SavedModel, name: str | None
) -> Variable | None:
    target = model.target
    if target.kind == "clustering" or not (
        column := name or find_column(study, model, target.column)
    ):
        return None
    label = get_variable(study, column, sample.scans)
    if target.kind == "regression":
        is_usable, requirement = label.values is not None, "numbers"
    else:
        label = rename_levels(
            study, label, model.group_names.get(target.column, {}), target.class_names
        )
        is_usable = bool((label.get_level_indices(target.class_names) >= 0).any())
        requirement = f"the model's classes, {format_list(target.class_names)}"
    if name and not is_usable:
        raise ParameterError("label", name, f"it does not hold {requirement}.")
    return label if is_usable else None


def _encode_true_values(model: SavedModel, sample: Sample, label: Variable) -> np.ndarray:
    if model.target.kind == "classifier" or label.values is None:
        return label.get_level_indices(model.target.class_names)
    true, is_known = label.values.copy(), label.codes >= 0
    if is_known.any():
        adjust = model.target.adjustment.transform
        true[is_known] = adjust(true[is_known, None], sample=sample.take(is_known))[:, 0]
    return true


def _find_labelled(true: np.ndarray | None, n_scans: int) -> np.ndarray:
    if true is None:
        return np.zeros(n_scans, bool)
    return ~np.isnan(true) if true.dtype.kind == "f" else true >= 0


def _estimate_metrics(
    model: SavedModel, sample: Sample, true: np.ndarray | None, scores: np.ndarray, seed: int
) -> Metrics:
    """Return no metrics for too few labelled participants, or if a class is absent."""
    is_labelled = _find_labelled(true, len(scores))
    units, scores = sample.units[is_labelled], scores[np.newaxis, is_labelled]
    if true is None or len(np.unique(units)) < MIN_SCORED_UNITS:
        return {}
    true = true[is_labelled]
    if model.target.kind == "regression":
        return estimate_regression_metrics(
            true[np.newaxis], scores[..., 0], units, seed, inflation=1
        )
    if len(np.unique(true)) < scores.shape[-1]:
        return {}
    return estimate_metrics(true, scores, units, model.target.positive, seed, inflation=1)
