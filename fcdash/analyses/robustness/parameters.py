"""The keywords of `robustness`, `compare_robustness` and `add_noise`."""

from typing import Annotated

from pydantic import Field

from fcdash.analyses.clustering.parameters import ClusteringParameters
from fcdash.analyses.density.parameters import DensityParameters
from fcdash.methods.validation.noise import SNR_LEVELS_DB

Repeats = Annotated[
    int, Field(ge=1, le=200, title="Repeats", description="Sweeps, each with independent noise.")
]


class RobustnessParameters(ClusteringParameters):
    repeats: Repeats = 20


class RobustnessComparisonParameters(DensityParameters):
    repeats: Repeats = 20
    against: tuple[str, ...] = Field(
        (), title="Compare with", description="Other measures; by default dynamic, or Pearson."
    )


class NoiseParameters(ClusteringParameters):
    snr: int = Field(
        15,
        ge=int(SNR_LEVELS_DB[-1]),
        le=int(SNR_LEVELS_DB[0]),
        title="SNR (dB)",
        description="The signal-to-noise ratio; lower adds more noise.",
    )
