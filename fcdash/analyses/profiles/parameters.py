"""The parameters of cluster profiles."""

from pydantic import Field

from fcdash.analyses.clustering.parameters import ClusteringParameters
from fcdash.features.parameters import Parameters, Seed

COMPONENT_COUNT = 5


class ProfileOptions(Parameters):
    """What to describe and draw, whichever algorithm found the clusters."""

    selected_scans: tuple[str, ...] = Field(
        (), title="Selected scans", description="Describe these scans in place of the clusters."
    )
    cluster: int | None = Field(
        None, ge=0, title="Cluster on the brain", description="By default the first."
    )
    component: int = Field(
        1, ge=1, le=COMPONENT_COUNT, title="Dimension on the brain", description="Counts from 1."
    )
    outcome: str | None = Field(
        None, title="Outcome", description="A participants column; by default the strongest."
    )
    seed: Seed = 0


class ProfileParameters(ProfileOptions, ClusteringParameters):
    pass
