"""The parameters of hierarchical clustering."""

from typing import Literal

from pydantic import Field

from fcdash.features.parameters import Colour, FeatureParameters, Label, Seed


class TreeParameters(FeatureParameters):
    """The parameters that determine the tree."""

    linkage: Literal["ward", "average", "complete"] = Field(
        "ward", title="Linkage", description="Which two clusters merge next."
    )


class HierarchyParameters(TreeParameters):
    label: Label = None
    k: int | None = Field(
        None, ge=2, title="Clusters", description="By default, as many as the label has groups."
    )
    compare: tuple[str, ...] | None = Field(
        None, title="Other labels", description="Columns, or crossed columns such as a × b."
    )
    permutations: int = Field(
        1000, ge=1, le=10_000, title="Permutations", description="How often each label is permuted."
    )
    as_published: bool = Field(
        False,
        title="Add the unrestricted null",
        description="Free permutations, which mistake person and site effects for the label's.",
    )
    colour: Colour = None
    seed: Seed = 0
