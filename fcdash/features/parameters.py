"""Parameters are declared once; keywords, flags, URLs, cache keys and docs follow from that."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from fcdash.errors import Keyword, ParameterError
from fcdash.validation import is_list_field

Label = Annotated[
    str | None, Field(title="Label", description="The known groups to score against.")
]
Seed = Annotated[
    int, Field(ge=0, title="Seed", description="Fixes every permutation and random draw.")
]
Colour = Annotated[
    str | None,
    Field(title="Colour by", description="A participants column, in place of clusters."),
]
Covariates = Annotated[
    tuple[str, ...] | None,
    Field(title="Covariates", description="By default site, age, sex and motion; or none."),
]
Networks = Annotated[
    tuple[str, ...],
    Field(title="Networks", description="Keep only the edges among these networks' regions."),
]
OnlyRegions = Annotated[
    tuple[str, ...],
    Field(title="Regions", description="Keep only these regions, or these columns of a table."),
]
Standardise = Annotated[
    bool, Field(title="Standardise", description="Give every feature the same variance.")
]
Wavelet = Annotated[
    Literal["haar", "db2", "db4", "sym4", "sym8", "coif1"],
    Field(title="Wavelet", description="Splits a series into scales to estimate its memory."),
]


class Parameters(BaseModel):
    """The base of every parameter group: immutable, and strict about unknown keywords."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _parse_lists(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {
            name: _to_list(value) if is_list_field(cls, name) else value
            for name, value in values.items()
        }

    def select_fields[M: BaseModel](self, model: type[M], /, **changes: Any) -> M:
        """Return the fields that `model` declares, so that no other enters a cache key."""
        fields = model.model_fields
        return model(**{name: value for name, value in self if name in fields} | changes)

    def replace_fields(self, **changes: Any) -> Self:
        return self.select_fields(type(self), **changes)


def _to_list(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return [value] if isinstance(value, int | float) else value


class ScanParameters(Parameters):
    leave_out: tuple[str, ...] = Field(
        (), title="Exclude scans", description="Scans to exclude from this analysis."
    )
    max_motion: float | None = Field(
        None, ge=0, title="Motion limit", description="Exclude scans that moved more than this."
    )


class MeasureParameters(Parameters):
    measure: str | None = Field(
        None, title="Measure", description="A connectivity measure, or a feature table."
    )
    wavelet: Wavelet = "sym4"
    window: Literal["adaptive"] | Annotated[int, Field(ge=4)] = Field(
        "adaptive",
        title="Window",
        description="Volumes per window; adaptive grows each until the series are stationary.",
    )
    min_window: int = Field(
        10, ge=6, le=100, title="Shortest window", description="Where an adaptive window starts."
    )
    max_window: int = Field(
        40, ge=6, le=200, title="Longest window", description="Where an adaptive window stops."
    )
    n_volumes: int | None = Field(
        None,
        ge=10,
        title="Volumes per estimate",
        description="For measures that depend on scan length; by default the shortest scan's.",
    )
    n_states: int = Field(5, ge=2, le=10, title="States", description="How many states to find.")

    @model_validator(mode="after")
    def _check_window_range(self) -> Self:
        if self.min_window > self.max_window:
            reason = t"it exceeds {Keyword('max_window')} ({self.max_window})."
            raise ParameterError("min_window", self.min_window, reason)
        return self


class FeatureParameters(ScanParameters, MeasureParameters):
    networks: Networks = ()
    only_regions: OnlyRegions = ()
    level: Literal["edge", "network", "graph"] = Field(
        "edge", title="Level", description="Edges, their means by network pair, or graph measures."
    )
    covariates: tuple[str, ...] | None = Field(
        None, title="Remove covariates", description="Columns whose linear effects are removed."
    )
    harmonise: Literal["none", "regress", "combat"] = Field(
        "none", title="Harmonise sites", description="Remove each site's mean, or apply ComBat."
    )
    standardise: Standardise = False
