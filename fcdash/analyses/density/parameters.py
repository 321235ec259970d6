"""The keywords of `density` and `compare_density`."""

from pydantic import Field

from fcdash.analyses.clustering.parameters import DensityMethod, DensityOptions
from fcdash.features.embedding import EmbeddingParameters
from fcdash.features.parameters import Colour, Seed


class DensityParameters(DensityOptions, EmbeddingParameters):
    method: DensityMethod = "optics"
    colour: Colour = None
    seed: Seed = 0


class DensityComparisonParameters(DensityParameters):
    against: str | None = Field(
        None,
        title="Compare with",
        description="The second measure: by default dynamic, or Pearson beside dynamic.",
    )
