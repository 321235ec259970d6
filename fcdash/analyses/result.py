"""What every analysis returns."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from fcdash.errors import NotApplicableError, make_choice_error
from fcdash.features.parameters import Parameters
from fcdash.features.sample import Sample
from fcdash.figures.theme import Figure, add_simulated_label, to_plotly
from fcdash.study.model import Study

if TYPE_CHECKING:
    import plotly.graph_objects as go

MODEL_SUFFIX = ".fcmodel"


@dataclass(frozen=True)
class Highlight:
    """A number worth reading first."""

    name: str
    value: str
    beside: str = ""  # what chance would give, or the interval


@dataclass(frozen=True)
class Finding:
    """One question answered in a sentence."""

    question: str
    answer: str
    tone: Literal["good", "warning", "neutral"] = "neutral"


@dataclass(repr=False, eq=False)
class Result:
    """Figures and tables are built on request; one that cannot apply raises NotApplicableError."""

    headline: str
    summary: dict[str, Any]
    highlights: list[Highlight] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    figure_factories: Mapping[str, Callable[[], Figure]] = field(default_factory=dict)
    table_factories: Mapping[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what was excluded or assumed
    methods: list[str] = field(default_factory=list)  # sentences for a paper, citing as [key]
    chosen: dict[str, Any] = field(default_factory=dict)  # resolved automatic parameters
    ranges: dict[str, tuple] = field(default_factory=dict)  # sliders' ends, menus' options

    sample: Sample | None = None  # the analysed scans, and the reason for each exclusion
    model_factory: Callable[[], bytes] | None = None  # builds the content of a model file
    # Set by the analysis that ran.
    analysis: str = field(init=False)
    study: Study = field(init=False)
    parameters: Parameters = field(init=False)

    def figure(self, name: str) -> Figure:
        """Build one figure, as a plain plotly dict without a theme."""
        if name not in self.figure_factories:
            raise make_choice_error("The figure", name, self.figure_factories)
        figure = self.figure_factories[name]()
        return add_simulated_label(figure) if self.study.simulated else figure

    def table(self, name: str) -> pd.DataFrame:
        """Build one table."""
        if name not in self.table_factories:
            raise make_choice_error("The table", name, self.table_factories)
        return self.table_factories[name]().copy()  # edits must not reach a cached table

    @cached_property
    def figures(self) -> dict[str, go.Figure]:
        return _build_applicable(self.figure_factories, lambda name: to_plotly(self.figure(name)))

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        return _build_applicable(self.table_factories, self.table)

    def __repr__(self) -> str:
        return f"<Result of {self.analysis}: {self.headline}>"


def _build_applicable(names: Iterable[str], build: Callable[[str], Any]) -> dict[str, Any]:
    items = {}
    for name in names:
        with suppress(NotApplicableError):
            items[name] = build(name)
    return items
