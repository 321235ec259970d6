"""The parameters of `apply_model`."""

from os import PathLike, fspath
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from fcdash.analyses.prediction.parameters import build_condition_validator
from fcdash.features.parameters import ScanParameters, Seed


def _convert_path(value: Any) -> Any:
    return fspath(value) if isinstance(value, PathLike) else value


class ApplyParameters(ScanParameters):
    model: Annotated[str | None, BeforeValidator(_convert_path)] = Field(
        None, title="Model file", description="A .fcmodel file from Result.save_model."
    )
    label: str | None = Field(
        None, title="Label", description="The column to score against; by default the model's."
    )
    reference: Annotated[tuple[str, ...], build_condition_validator("reference")] = Field(
        (),
        title="Reference group",
        description="Controls that give a new site's offset.",
    )
    seed: Seed = 0
