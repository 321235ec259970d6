"""States: recurring patterns of windowed connectivity, and how groups move among them."""

from dash import html

from fcdash.analyses.states import states
from fcdash.analyses.states.parameters import StateParameters
from fcdash.web.components import shared_controls as shared
from fcdash.web.components.controls import Controls
from fcdash.web.components.layout import SCAN_SECTION, build_page_layout
from fcdash.web.components.panels import Panels, build_collapsible, build_row
from fcdash.web.page import Page, Section
from fcdash.web.view import View

PICK_STATE = {"state": "point.customdata"}
MEANS_CAPTION = "Mean and standard error; * passes FDR."


def build_layout(view: View) -> html.Div:
    controls, panels = Controls(view, StateParameters), Panels("states")
    return build_page_layout(
        view,
        controls=[
            controls.build_slider("k"),
            controls.build_slider("window", high=80),
            controls.build_select(
                "distance", {"euclidean": "Euclidean", "cityblock": "City-block"}
            ),
            shared.build_label_select(controls, allow_continuous=True),
            shared.build_covariate_select(controls),
            controls.build_slider("state"),
        ],
        more=[
            controls.build_slider("fdr", 0.001, 0.2),
            *shared.build_scan_controls(controls),
            controls.build_slider("seed", high=99),
        ],
        results=[
            panels.build_answer(),
            panels.build_plot(
                "centroids", "States", "Centroids, with their share of time.", height=240
            ),
            panels.build_findings("What it means"),
            build_row(
                panels.build_plot(
                    "sequences",
                    "Sequences",
                    "A row for each scan; click its left end to open it.",
                    height=300,
                    grow=2,
                ),
                panels.build_plot(
                    "elbow", "Elbow curve", "Click to set k.", height=300, pick={"k": "x"}
                ),
            ),
            build_row(
                panels.build_plot(
                    "share", "Share of time", MEANS_CAPTION, height=250, pick=PICK_STATE
                ),
                panels.build_plot("dwell", "Dwell", MEANS_CAPTION, height=250, pick=PICK_STATE),
            ),
            build_row(
                panels.build_plot(
                    "brain", "State on the brain", "Its largest departures from the mean.", grow=1.6
                ),
                panels.build_plot("connectogram", "Connectogram"),
            ),
            build_row(
                panels.build_plot("transitions", "Transitions", height=290, grow=1.3),
                panels.build_plot(
                    "transition_matrix",
                    "Transition matrix",
                    "Probability of the next state, in %.",
                    height=290,
                    grow=3,
                ),
            ),
            panels.build_grid(
                "tests",
                "Group tests",
                "F tests on ranks. The excess is each scan minus its surrogate.",
            ),
            build_collapsible("Each scan's metrics", panels.build_grid("metrics", "Scans")),
            build_collapsible(
                "Each scan's states", panels.build_grid("sequences", "States by window")
            ),
            build_collapsible(
                "Centroid values", panels.build_grid("centroids", "Centroids", "Correlations.")
            ),
            panels.build_notes(),
        ],
    )


PAGE = Page("states", "States", build_layout, {"states": Section(states), **SCAN_SECTION})
