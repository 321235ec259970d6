"""The keywords of `parameter_map`."""

from fcdash.analyses.clustering.parameters import DensityMethod, DensityOptions
from fcdash.features.embedding import EmbeddingParameters
from fcdash.features.parameters import Seed


class ParameterMapParameters(DensityOptions, EmbeddingParameters):
    method: DensityMethod = "optics"
    seed: Seed = 0
