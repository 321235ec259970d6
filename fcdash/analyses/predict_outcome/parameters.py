"""The parameters of `predict_outcome` and `compare_regressors`."""

from typing import Annotated, get_args

from pydantic import Field

from fcdash.analyses.prediction.parameters import (
    ComparedMeasures,
    FoldParameters,
    Holdout,
    Permutations,
)
from fcdash.features.parameters import Covariates, FeatureParameters
from fcdash.methods.prediction.regression import Regressor, RegressorName

Outcome = Annotated[
    str | None, Field(title="Label", description="The numeric participants column to predict.")
]


class OutcomeParameters(FeatureParameters, FoldParameters):
    label: Outcome = None
    covariates: Covariates = None
    model: RegressorName = Field(
        "ridge",
        title="Model",
        description="Ridge regression, or connectome-based predictive modelling (CPM).",
    )
    holdout: Holdout = ()
    permutations: Permutations = 0
    checks: bool = Field(False, title="Checks", description="Add a finding on leave-one-site-out.")


class RegressorComparisonParameters(FeatureParameters, FoldParameters):
    label: Outcome = None
    covariates: Covariates = None
    against: ComparedMeasures = None
    models: tuple[RegressorName, ...] = Field(
        (), title="Models", description="By default both; the first gives the headline."
    )

    @property
    def learners(self) -> tuple[Regressor, ...]:
        return tuple(map(Regressor, dict.fromkeys(self.models or get_args(RegressorName))))
