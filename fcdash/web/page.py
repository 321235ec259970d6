"""A page: a layout, and the analyses whose results fill its panels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dash import Dash
from dash.development.base_component import Component

from fcdash.analyses.base import Analysis
from fcdash.analyses.result import Result
from fcdash.features.parameters import Parameters
from fcdash.web.view import View


@dataclass(frozen=True)
class Section:
    """One analysis on a page. It runs when a parameter changes and one of its panels is displayed.

    An analysis with a `selected_scans` parameter receives the scans that the user has selected.

    Attributes
    ----------
    live : bool
        Whether to update while a slider is dragged, rather than after it stops.
    fixed : mapping
        Parameter values that the URL cannot override.
    button : callable
        Returns the label of a button that must be clicked before a job starts, or "" for none.
    actions : mapping
        Functions of the final result and the view, by name, for `Panels.build_action_button`.
    """

    analysis: Analysis
    live: bool = True
    fixed: Mapping[str, Any] = field(default_factory=dict)
    button: Callable[[View], str] = lambda view: ""
    actions: Mapping[str, Callable[[Result, View], Any]] = field(default_factory=dict)

    @property
    def keys(self) -> list[str]:
        """The URL keys that the result depends on."""
        names = self.analysis.parameters.model_fields
        return ["study", "where", "ranges", *(name for name in names if name not in self.fixed)]

    def parse_parameters(self, view: View) -> Parameters:
        return view.parse_parameters(self.analysis.parameters, **self.fixed)

    def compute_result(self, view: View) -> Result:
        return self.analysis.run(view.study, self.parse_parameters(view))


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    layout: Callable[[View], Component]  # raises InputError if the study does not suit the page
    sections: Mapping[str, Section] = field(default_factory=dict)  # the main answer's comes first
    shares_settings_with: str = ""  # the path of another page
    register_callbacks: Callable[[Dash], None] = lambda app: None  # and routes
