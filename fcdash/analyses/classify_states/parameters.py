"""The parameters of `classify_states`."""

from typing import Annotated

from pydantic import Field, field_validator

from fcdash.analyses.prediction.parameters import FoldParameters, Folds, Repeats
from fcdash.features.parameters import Covariates
from fcdash.features.states.windows import MAX_STATES, WindowParameters

Order = Annotated[int, Field(ge=2, le=MAX_STATES)]


class SubsetParameters(FoldParameters, WindowParameters):
    orders: tuple[Order, ...] = Field(
        (2, 3, 4, 5), min_length=1, title="Model orders", description="States to find per group."
    )
    folds: Folds = 5
    repeats: Repeats = 10
    covariates: Covariates = Field(
        None, description="By default site, age, sex and motion, where the groups differ."
    )
    shown_order: Order | None = Field(
        None, title="Order in detail", description="Whose states and subset sizes are drawn."
    )
    state_metrics: bool = Field(
        False, title="State metrics too", description="Also classify by share, dwell, transitions."
    )

    @field_validator("orders")
    @classmethod
    def _sort_orders(cls, orders: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(orders)))
