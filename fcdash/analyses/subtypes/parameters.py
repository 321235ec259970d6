"""The keywords of `find_clusters`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from fcdash.analyses.clustering.parameters import DensityOptions, Linkage, Method
from fcdash.analyses.profiles.parameters import ProfileOptions
from fcdash.features.embedding import EmbeddingParameters
from fcdash.features.parameters import Colour, Covariates, Seed
from fcdash.methods.clustering.registry import list_keywords
from fcdash.study.options import parse_conditions

Reference = Annotated[
    dict[str, list[str]],
    BeforeValidator(lambda conditions: parse_conditions(conditions, "reference")),
    Field(
        title="Reference group",
        description="Controls; the other scans are clustered on their deviations from them.",
    ),
]


class SubtypeParameters(DensityOptions, EmbeddingParameters):
    method: Method = "kmeans"
    k: int | None = Field(
        None, ge=2, title="Clusters", description="By default 1 to 8, chosen against the null."
    )
    reference: Reference = {}  # noqa: RUF012
    covariates: Covariates = None
    features: Literal["pca", "all", "variance"] = Field(
        "pca", title="Features", description="What distances between scans are based on."
    )
    linkage: Linkage = "ward"
    colour: Colour = None
    seed: Seed = 0

    @property
    def requested_k(self) -> int | None:
        """`k`, if the method takes one."""
        return self.k if "k" in list_keywords(self.method) else None


class SubtypeProfileParameters(ProfileOptions, SubtypeParameters):
    pass
