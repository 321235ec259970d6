"""Parameters of `contrast`."""

from typing import Literal

from pydantic import Field

from fcdash.analyses.edge_views import Edge, OneScan
from fcdash.analyses.group_effect import Fdr
from fcdash.features.parameters import Covariates, FeatureParameters, Seed

MAX_DRAWN_EDGES = 500


class ModelParameters(FeatureParameters):
    """What the fitted model depends on."""

    label: str | None = Field(None, title="Label", description="Groups, or a continuous score.")
    covariates: Covariates = None
    interaction: str | None = Field(
        None, title="Interaction with", description="Test whether the label's effect depends on it."
    )
    group: str | None = Field(
        None, title="Group", description="The first of two groups to compare."
    )
    minus: str | None = Field(None, title="Minus", description="The group to subtract.")


class ContrastParameters(ModelParameters):
    correction: Literal["fdr", "max_t", "nbs", "tfnbs"] = Field(
        "fdr", title="Correction", description="The correction for multiple comparisons."
    )
    fdr: Fdr = 0.05
    alpha: float = Field(
        0.05, gt=0, le=0.5, title="Family-wise error rate", description="The largest p that counts."
    )
    threshold: float = Field(
        3.1, ge=1.5, le=12, title="NBS threshold", description="The |t| that an edge must exceed."
    )
    permutations: int = Field(
        5000, ge=19, le=100_000, title="Permutations", description="For max-t and either NBS."
    )
    seed: Seed = 0
    pair: str | None = Field(
        None, title="Network pair", description="Show only its edges; all edges are still tested."
    )
    edge: Edge = None
    one_scan: OneScan = None
    n_edges: int | None = Field(
        None,
        ge=1,
        le=MAX_DRAWN_EDGES,
        title="Edges drawn",
        description="By default the 60 strongest, or up to 500 of the NBS components.",
    )
