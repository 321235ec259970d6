"""Parameters of `replicate_clusters`."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from fcdash.analyses.subtypes.parameters import SubtypeParameters
from fcdash.study.options import parse_conditions

Holdout = Annotated[
    dict[str, list[str]],
    BeforeValidator(lambda conditions: parse_conditions(conditions, "holdout")),
    Field(title="Hold out", description="By default each site in turn, or else a random half."),
]


class ReplicationParameters(SubtypeParameters):
    holdout: Holdout = {}  # noqa: RUF012
    second_study: str | None = Field(
        None, title="Second study", description="A study in the workspace to replicate in."
    )
    split: str | None = Field(
        None, title="Site shown", description="The held-out site to plot; by default the largest."
    )
