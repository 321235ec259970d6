"""The panels that describe a page's clusters, its selection, or without clusters its dimensions."""

from typing import Any

from dash import html

from fcdash.analyses.base import Analysis
from fcdash.analyses.profiles.outcomes import list_outcome_columns
from fcdash.analyses.profiles.parameters import ProfileOptions
from fcdash.web.components.controls import Controls
from fcdash.web.components.panels import Panels, build_collapsible, build_row
from fcdash.web.page import Section
from fcdash.web.view import View

DESCRIPTIVE_HINT = "A description, not evidence of clusters: any split has profiles."
PICK_COMPONENT = {"component": "point.customdata"}
PICK_OUTCOME = {"outcome": "point.customdata"}


def build_profile_section(analysis: Analysis, **fixed: Any) -> dict[str, Section]:
    """Return the section of an `analysis` that returns `report_profiles`."""
    return {"profiles": Section(analysis, live=False, fixed={"colour": None} | fixed)}


def build_profile_card(view: View) -> html.Div:
    """Return the panels. Those of clusters and those of dimensions never both apply."""
    panels, controls = Panels("profiles"), Controls(view, ProfileOptions)
    columns = list_outcome_columns(view.study)
    clusters = [
        panels.build_plot(
            "profiles",
            "Profiles",
            "No p values, as these features defined the groups. Click one to see it on the brain.",
            pick={"cluster": "point.customdata"},
        ),
        build_row(
            panels.build_plot(
                "profile_brain", "Profile on the brain", "Largest effects.", grow=1.6
            ),
            panels.build_plot("profile_connectogram", "Connectogram"),
        ),
    ]
    dimensions = [
        panels.build_plot(
            "dimensions", "Dimensions", "Click one to see it on the brain.", pick=PICK_COMPONENT
        ),
        build_row(
            panels.build_plot("dimension_variance", "Variance explained", pick=PICK_COMPONENT),
            panels.build_plot("dimension_brain", "Dimension on the brain", grow=2),
        ),
    ]
    outcomes = [
        build_row(
            panels.build_plot("outcomes", "Outcomes", "Click one to plot it.", pick=PICK_OUTCOME),
            panels.build_plot("outcome", "Outcome by cluster"),
        ),
        build_row(
            panels.build_plot(
                "dimension_outcomes",
                "Outcomes and dimensions",
                "* passes FDR. Click a cell to plot it.",
                pick=PICK_OUTCOME | {"component": "point.x"},
            ),
            panels.build_plot("dimension_outcome", "Outcome by dimension"),
        ),
    ]
    if columns:
        outcomes.append(controls.build_select("outcome", columns, empty="Strongest"))
    tables = build_collapsible(
        "Profile tables",
        panels.build_grid("outcomes", "Every outcome", "With each cluster's mean (SD)."),
        panels.build_grid("profiles", "Effect sizes", "Cohen's d."),
        panels.build_grid("edge_profiles", "Effect sizes by edge", "Cohen's d."),
        panels.build_table("dimensions", "Leading dimensions"),
        panels.build_grid("dimension_outcomes", "Every outcome and dimension"),
    )
    summary = [
        panels.build_status(),
        panels.build_findings("How the scans differ", DESCRIPTIVE_HINT),
    ]
    content = [*summary, *clusters, *dimensions, *outcomes, tables]
    return html.Div(content, className="stack")
