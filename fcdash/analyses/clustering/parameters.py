"""The keywords that select and configure a clustering algorithm."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, model_validator

from fcdash.features.embedding import EmbeddingParameters, FeatureKind
from fcdash.features.parameters import Colour, Parameters, Seed
from fcdash.methods.clustering.registry import CLUSTERERS

if TYPE_CHECKING:
    MethodName = str
else:
    MethodName = Literal[tuple(CLUSTERERS)]

Method = Annotated[MethodName, Field(title="Method", description="The clustering algorithm.")]
DensityMethod = Annotated[
    Literal["optics", "dbscan"],
    Field(title="Method", description="How clusters are extracted from the distances."),
]
Linkage = Annotated[
    Literal["ward", "average", "complete"],
    Field(title="Linkage", description="For ward: which two clusters merge next."),
]


class DensityOptions(Parameters):
    min_samples: int | None = Field(
        None, ge=2, title="Minimum samples", description="How many close scans make a dense region."
    )
    epsilon: float | None = Field(
        None, gt=0, title="Epsilon", description="The largest distance between neighbours."
    )
    xi: float | None = Field(
        None,
        gt=0,
        lt=1,
        title="Steepness (xi)",
        description="Delimit OPTICS valleys by their steepness, for nested densities.",
    )
    assign_outliers: bool = Field(
        False, title="Assign outliers", description="Assign each outlier to its nearest cluster."
    )


class ClusteringParameters(DensityOptions, EmbeddingParameters):
    """Any registered algorithm."""

    method: Method = "optics"
    k: int | None = Field(
        None,
        ge=2,
        title="Clusters",
        description="By default as in hierarchy for ward, else as in find_clusters.",
    )
    linkage: Linkage = "ward"
    features: FeatureKind = Field(
        None,  # type: ignore[arg-type]  # `_resolve_features` replaces it
        title="Features",
        description="By default pca; for ward all, as in hierarchy.",
    )
    colour: Colour = None
    seed: Seed = 0

    @model_validator(mode="before")
    @classmethod
    def _resolve_features(cls, values: dict[str, Any]) -> dict[str, Any]:
        is_tree = values.get("method") == "ward" and not values.get("n_features")
        return values | {"features": values.get("features") or ("all" if is_tree else "pca")}
