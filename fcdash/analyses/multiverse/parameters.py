"""The grid of a multiverse analysis, and the settings that all its specifications share."""

from typing import Literal

from pydantic import Field, PositiveInt

from fcdash.analyses.clustering.parameters import MethodName
from fcdash.analyses.subtypes.parameters import Reference
from fcdash.features.parameters import (
    Covariates,
    Label,
    Networks,
    OnlyRegions,
    ScanParameters,
    Seed,
    Standardise,
)

# Each keyword of `find_clusters` that varies, and the keyword that lists its values.
FACTORS = {
    "measure": "measures",
    "level": "levels",
    "harmonise": "harmonisations",
    "n_features": "component_counts",
    "method": "methods",
}


class MultiverseParameters(ScanParameters):
    measures: tuple[str, ...] = Field(
        (), title="Measures", description="By default Pearson and log-Euclidean, or two tables."
    )
    levels: tuple[Literal["edge", "network", "graph"], ...] = Field(
        ("edge",), min_length=1, title="Levels", description="Edges, network means or graphs."
    )
    harmonisations: tuple[Literal["none", "regress", "combat"], ...] = Field(
        (), title="Harmonisations", description="By default none and, with sites, ComBat."
    )
    component_counts: tuple[PositiveInt, ...] = Field(
        (3, 5, 10), min_length=1, title="Components", description="How many are clustered."
    )
    methods: tuple[MethodName, ...] = Field(
        ("kmeans", "ward"), min_length=1, title="Methods", description="Clustering algorithms."
    )
    k: int | None = Field(
        None, ge=2, title="Clusters", description="By default chosen in each specification."
    )
    reference: Reference = {}  # noqa: RUF012
    covariates: Covariates = None
    networks: Networks = ()
    only_regions: OnlyRegions = ()
    standardise: Standardise = False
    label: Label = None
    seed: Seed = 0
