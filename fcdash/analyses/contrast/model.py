"""The features, sample and fitted model of a contrast."""

from dataclasses import dataclass, replace

import numpy as np

from fcdash.analyses.contrast.parameters import ModelParameters
from fcdash.analyses.edge_views import FeatureView
from fcdash.analyses.group_effect import GroupEffect, fit_group_effect
from fcdash.errors import ParameterError, make_choice_error
from fcdash.features.preparation import prepare_features
from fcdash.features.sample import add_covariates, add_label, require_label
from fcdash.features.variables import Variable, get_variable, resolve_column_name
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study

MAX_IMMEDIATE_VALUES = 3e7  # scans x regions²; a larger fit runs as a job


@dataclass(frozen=True)
class ModelInput:
    view: FeatureView
    label: Variable
    interaction: Variable | None
    groups: tuple[int, ...]  # codes: none for a slope; two are the first minus the second

    @property
    def levels(self) -> list[int]:
        """The codes of all groups in the model."""
        return [] if self.label.is_continuous else np.unique(self.label.codes).tolist()

    @property
    def circular_column(self) -> str | None:
        """A tested column that was derived from this measure, as saved clusters are."""
        derived = self.view.study.options.derived_columns
        for variable in filter(None, [self.label, self.interaction]):
            if variable.column in derived and derived[variable.column].measure == self.view.measure:
                return variable.column
        return None

    def fit_pair(self, pair: tuple[int, int] | None) -> GroupEffect:
        features = self.view.features
        return fit_group_effect(features.values, features.sample, self.interaction, pair)


def build_model_input(study: Study, parameters: ModelParameters) -> ModelInput:
    # Covariates enter the model; removing them beforehand would bias the label's effect.
    features = prepare_features(study, parameters.replace_fields(covariates=None))
    sample = require_label(
        add_label(study, features.sample, parameters.label, allow_continuous=True)
    )
    column = None
    if parameters.interaction:
        column = resolve_column_name(study, parameters.interaction, "interaction")
        is_missing = get_variable(study, column, sample.scans).codes < 0
        sample = sample.exclude(is_missing, f"for missing {column}")
    sample = add_covariates(study, sample, parameters.covariates)
    sample = replace(sample, covariates=tuple(c for c in sample.covariates if c.column != column))
    assert sample.label is not None
    if column == sample.label.column:
        raise ParameterError("interaction", parameters.interaction, "it is the label itself.")
    return ModelInput(
        view=FeatureView(study, parameters, features.take(sample)),
        label=sample.label,
        interaction=get_variable(study, column, sample.scans) if column else None,
        groups=_resolve_groups(sample.label, parameters),
    )


@cache_result(
    "Testing edges",
    slow=lambda study, _: len(study.scans) * len(study.regions) ** 2 > MAX_IMMEDIATE_VALUES,
)
def fit_model(study: Study, parameters: ModelParameters) -> GroupEffect:
    model_input = build_model_input(study, parameters)
    groups = model_input.groups
    return model_input.fit_pair((groups[0], groups[1]) if len(groups) == 2 else None)


def _resolve_groups(label: Variable, parameters: ModelParameters) -> tuple[int, ...]:
    codes = {} if label.is_continuous else {label.names[c]: int(c) for c in np.unique(label.codes)}
    group, minus = parameters.group, parameters.minus
    for parameter, name in ("group", group), ("minus", minus):
        if name is not None and label.is_continuous:
            raise ParameterError(parameter, name, f"{label.column} is continuous.")
        if name is not None and name not in codes:
            raise make_choice_error(parameter, name, codes)
    if not (group or minus) or len(codes) < 2:
        return tuple(codes.values())
    if group == minus:
        raise ParameterError("minus", minus, "a group cannot be compared with itself.")
    group = group or next(name for name in codes if name != minus)
    return codes[group], codes[minus or next(name for name in codes if name != group)]
