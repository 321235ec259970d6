"""The parameters of the state analysis."""

from pydantic import Field

from fcdash.analyses.group_effect import Fdr
from fcdash.features.parameters import Covariates, Label
from fcdash.features.states.windows import MAX_STATES, WindowParameters
from fcdash.methods.states.kmeans import Distance


class StateParameters(WindowParameters):
    k: int = Field(5, ge=2, le=MAX_STATES, title="States", description="How many to find.")
    distance: Distance = Field(
        "euclidean", title="Distance", description="City-block is GIFT's method, and slower."
    )
    label: Label = None
    covariates: Covariates = None
    fdr: Fdr = 0.05
    state: int = Field(
        1, ge=1, le=MAX_STATES, title="State on the brain", description="Or click its bars."
    )
