"""The parameters of cross-validation."""

from typing import Annotated, Any

import pandas as pd
from pydantic import BeforeValidator, Field

from fcdash.features.parameters import Label, Parameters, Seed
from fcdash.study.options import parse_conditions


def _convert_folds(value: Any) -> Any:
    if isinstance(value, dict | pd.Series):
        return {str(scan): str(fold) for scan, fold in pd.Series(value).dropna().items()}
    return tuple(map(str, value)) if pd.api.types.is_list_like(value) else value


def build_condition_validator(parameter: str) -> BeforeValidator:
    """Return a validator that turns {column: values} into "COLUMN=VALUE" strings."""

    def convert_conditions(value: Any) -> tuple[str, ...]:
        conditions = parse_conditions(value, parameter)
        return tuple(f"{name}={level}" for name, levels in conditions.items() for level in levels)

    return BeforeValidator(convert_conditions)


Holdout = Annotated[
    tuple[str, ...],
    Field(
        title="Hold out",
        description="Scans to test on after training once on the rest.",
    ),
    build_condition_validator("holdout"),
]
Folds = Annotated[
    Annotated[int, Field(ge=2)] | str | tuple[str, ...] | dict[str, str],
    Field(
        union_mode="left_to_right",
        title="Folds",
        description="How many, or what assigns them: a column, such as site, or a fold per scan.",
    ),
    BeforeValidator(_convert_folds),
]
Repeats = Annotated[
    int,
    Field(
        ge=1, le=100, title="Repeats", description="How often participants are assigned to folds."
    ),
]
Permutations = Annotated[
    int,
    Field(
        ge=0,
        le=9999,
        title="Permutations",
        description="How often to retrain on permuted labels, for a p value; 199 is usual.",
    ),
]
ClassifierCovariates = Annotated[
    tuple[str, ...] | None,
    Field(
        title="Remove covariates",
        description="By default site, age, sex and motion are checked (groups) or removed.",
    ),
]
ComparedMeasures = Annotated[
    tuple[str, ...] | None,
    Field(
        title="Compare with",
        description="By default Pearson, fractal and nonfractal, or the study's tables.",
    ),
]


class FoldParameters(Parameters):
    label: Label = Field(None, description="The participants column to predict.")
    seed: Seed = 0
    folds: Folds = 10
    repeats: Repeats = 5


class SplitParameters(FoldParameters):
    holdout: Holdout = ()
