"""Import options: the keywords of `load`, the command's flags and the Data page's controls."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from fcdash.errors import ParameterError
from fcdash.io.records import Orientation
from fcdash.validation import validate_model

type Bounds = tuple[float | None, float | None]  # inclusive; None is open


class DerivedColumn(BaseModel):
    """A column that was added to a study after its import."""

    model_config = ConfigDict(frozen=True)

    values: dict[str, str] | dict[str, float]  # by scan; strings are categories
    measure: str | None = None  # the measure that it was computed from, as clusters are


def _define_column_option(title: str, content: str) -> Any:
    return Field(None, title=title, description=f"The column with {content}.")


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    match: str | None = Field(
        None,
        title="Only files matching",
        description="Text in the scans' paths; * is anything.",
    )
    orientation: Orientation = Field(
        "auto", title="Orientation", description="Whether rows are volumes or regions."
    )
    tr: float | None = Field(
        None,
        gt=0,
        le=30,
        title="Repetition time (s)",
        description="By default from sidecars or a TR column.",
    )
    band: tuple[float, float] | None = Field(
        None,
        title="Pass band (Hz)",
        description="The band that the series were filtered to; by default it is estimated.",
    )

    id_column: str | None = _define_column_option("Match scans by", "the IDs in scans' names")
    label: str | None = _define_column_option("Label", "the groups, such as diagnosis")
    person: str | None = _define_column_option("Person", "who was scanned")
    site: str | None = _define_column_option("Site", "the site or scanner")
    session: str | None = _define_column_option("Session", "the session or visit")
    age: str | None = _define_column_option("Age", "age")
    sex: str | None = _define_column_option("Sex", "sex")
    motion: str | None = _define_column_option("Motion", "mean head motion")
    family: str | None = _define_column_option("Family", "the ID that relatives share")

    continuous: tuple[str, ...] = Field(
        (), title="Continuous", description="Columns to read as measurements, not as group codes."
    )
    categorical: tuple[str, ...] = Field(
        (), title="Categorical", description="Columns to read as groups, not as measurements."
    )
    column_names: dict[str, str] = Field(
        {}, title="Column names", description="Names for columns in figures and tables."
    )
    derived_columns: dict[str, DerivedColumn] = Field(
        {},
        title="Derived columns",
        description="Columns from Study.add_column.",
        json_schema_extra={"flag": False},
    )
    group_names: dict[str, dict[str, str]] = Field(
        {}, title="Group names", description="Names for coded groups. Equal names merge groups."
    )
    where: dict[str, tuple[str, ...]] = Field(
        {}, title="Keep only", description="Keep the scans with these values in these columns."
    )
    ranges: dict[str, Bounds] = Field(
        {}, title="Ranges", description="Keep the scans whose values are within these bounds."
    )
    exclude: tuple[str, ...] = Field((), title="Exclude", description="Scans to exclude, by name.")
    not_features: tuple[str, ...] = Field(
        (), title="Not features", description="Columns of feature tables that describe the scans."
    )
    also_features: tuple[str, ...] = Field(
        (), title="Also features", description="Columns that were taken for scores or totals."
    )
    max_missing: int | None = Field(
        None,
        ge=0,
        title="Missing regions allowed",
        description="Scans that lack more are excluded, then the regions still missing.",
    )
    censor_fd: float | None = Field(
        None,
        gt=0,
        title="Censor motion over (mm)",
        description="Framewise displacement, from confounds files.",
    )

    drop_first: int = Field(
        0, ge=0, title="Drop first volumes", description="Volumes to drop from each scan's start."
    )
    detrend: bool = Field(False, title="Detrend", description="Remove each region's linear trend.")
    high_pass: float | None = Field(
        None, gt=0, title="High-pass (Hz)", description="Filter out slower fluctuations."
    )
    low_pass: float | None = Field(
        None, gt=0, title="Low-pass (Hz)", description="Filter out faster fluctuations."
    )
    confounds: tuple[str, ...] = Field(
        (),
        title="Regress confounds",
        description="Columns of the confounds files, such as trans_*.",
    )

    @field_validator("where", mode="before")
    @classmethod
    def _parse_where(cls, where: Any) -> dict[str, tuple[str, ...]]:
        return parse_conditions(where)

    @field_validator("ranges", mode="before")
    @classmethod
    def _parse_ranges(cls, ranges: Any) -> dict[str, Bounds]:
        return parse_ranges(ranges)

    @field_validator("column_names", mode="before")
    @classmethod
    def _parse_column_names(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            return value
        pairs = [text.rpartition("=") for text in _to_strings(value or ())]
        if not all(column and name.strip() for column, _, name in pairs):
            raise ValueError("name each column as COLUMN=NAME, such as DX_GROUP=Diagnosis")
        return {column.strip(): name.strip() for column, _, name in pairs}

    @field_validator("group_names", mode="before")
    @classmethod
    def _parse_group_names(cls, value: Any) -> dict[str, dict[str, str]]:
        if isinstance(value, Mapping) and all(isinstance(v, Mapping) for v in value.values()):
            return {
                column: {str(code): name for code, name in names.items()}
                for column, names in value.items()
            }
        group_names: dict[str, dict[str, str]] = {}
        # A comma starts the next entry only before COLUMN:CODE=, so that a name may contain one.
        entries = ",".join(_to_strings(value or ()))
        for text in filter(None, re.split(r",(?=[^,:]+:[^,=]+=)", entries)):
            if not (match := re.fullmatch(r"(.+?):(.+?)=(.*\S.*)", text)):
                raise ValueError("name each group as COLUMN:CODE=NAME, such as DX_GROUP:1=Autism")
            column, code, name = map(str.strip, match.groups())
            group_names.setdefault(column, {})[code] = name
        return group_names

    @field_validator(
        "exclude",
        "not_features",
        "also_features",
        "confounds",
        "continuous",
        "categorical",
        mode="before",
    )
    @classmethod
    def _parse_names(cls, names: Any) -> tuple[str, ...]:
        return () if names is None else _to_strings(names)

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.band and not 0 <= self.band[0] < self.band[1]:
            raise ValueError("band must be a lower and then a higher frequency")
        if self.high_pass and self.low_pass and self.high_pass >= self.low_pass:
            raise ValueError("high_pass must be below low_pass")
        if both := {*map(str.casefold, self.continuous)} & {*map(str.casefold, self.categorical)}:
            raise ValueError(f"{min(both)!r} cannot be both continuous and categorical")
        return self

    def get_display_name(self, column: str) -> str:
        """Return the name in `Study.scans` of a column of the participants table."""
        names = {source.casefold(): name for source, name in self.column_names.items()}
        return self.column_names.get(column) or names.get(column.casefold(), column)

    def get_source_name(self, column: str) -> str:
        """Return the name in the participants table of a column of `Study.scans`."""
        return {name: source for source, name in self.column_names.items()}.get(column, column)

    def get_group_names(self, column: str) -> dict[str, str]:
        """Return the display name of each renamed code in the displayed `column`."""
        by_source = {source.casefold(): names for source, names in self.group_names.items()}
        return by_source.get(self.get_source_name(column).casefold(), {})

    def drop_filters(self) -> Self:
        return self.model_copy(update={"where": {}, "ranges": {}})

    def replace_fields(self, **changes: Any) -> Self:
        """Return a validated copy with `changes`; an invalid value raises InputError."""
        return validate_model(type(self), self.model_dump() | changes)


def parse_conditions(conditions: Any, parameter: str = "where") -> dict[str, tuple[str, ...]]:
    """Return {column: values} from {column: value or values}, or from "COLUMN=VALUE" strings."""
    if isinstance(conditions, Mapping):
        return {str(column): _to_strings(values) for column, values in conditions.items()}
    values_by_column: dict[str, tuple[str, ...]] = {}
    for condition in _to_strings(conditions or ()):
        column, separator, value = condition.partition("=")
        if not separator:
            raise ParameterError(parameter, condition, "write COLUMN=VALUE, such as site=NYU.")
        values_by_column[column] = (*values_by_column.get(column, ()), value)
    return values_by_column


def parse_ranges(ranges: Any) -> dict[str, Bounds]:
    """Return {column: (low, high)} from such a mapping, or from "COLUMN=LOW:HIGH" strings."""
    if not isinstance(ranges, Mapping):
        parts = (text.rpartition("=") for text in _to_strings(ranges or ()))
        ranges = {column: bounds.split(":") for column, _, bounds in parts}
    return {str(column): _parse_bounds(column, bounds) for column, bounds in ranges.items()}


def format_bounds(bounds: Bounds) -> str:
    low, high = bounds
    if low is None or high is None:
        return f"at most {high:g}" if low is None else f"at least {low:g}"
    return f"{low:g} to {high:g}"


def _parse_bounds(column: str, bounds: Any) -> Bounds:
    try:
        low, high = (None if bound in (None, "") else float(bound) for bound in bounds)
    except TypeError, ValueError:
        low = high = math.nan
    lower, upper = -math.inf if low is None else low, math.inf if high is None else high
    if isinstance(bounds, str) or not lower <= upper:
        reason = "give a lower and an upper bound, as in {'age': (7, 18)} or age=7:18."
        raise ParameterError("ranges", {column: bounds}, reason)
    return None if lower == -math.inf else low, None if upper == math.inf else high


def _to_strings(values: Any) -> tuple[str, ...]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return tuple(map(str, values))
    return (str(values),)
