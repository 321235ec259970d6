"""The Multiverse tab of the Subtypes page."""

from dash import html

from fcdash.analyses.multiverse import run_multiverse
from fcdash.analyses.multiverse.compute import resolve_grid
from fcdash.analyses.multiverse.parameters import FACTORS, MultiverseParameters
from fcdash.analyses.multiverse.report import format_choice
from fcdash.features.measures import get_measure_titles
from fcdash.methods.clustering.registry import CLUSTERERS
from fcdash.web.components.controls import Controls
from fcdash.web.components.panels import Panels, build_collapsible, build_row
from fcdash.web.page import Section
from fcdash.web.view import View

MULTIVERSE_SECTION = {
    "multiverse": Section(run_multiverse, live=False, button=lambda view: "Run the multiverse")
}


def build_multiverse_controls(view: View) -> list[html.Div]:
    """Return a multi-select for each factor of the grid."""
    study, controls = view.study, Controls(view, MultiverseParameters)
    defaults = resolve_grid(study, MultiverseParameters())
    values = {
        "measure": get_measure_titles(study),
        "level": ["edge", "network", "graph"],
        "harmonise": ["none", "regress", "combat"] if study.roles.site else ["none"],
        "n_features": [2, 3, 5, 10, 20, 30],
        "method": CLUSTERERS,
    }
    return [
        controls.build_multi_select(
            name,
            {str(value): format_choice(factor, value) for value in values[factor]},
            "Add",
            defaults[factor],
        )
        for factor, name in FACTORS.items()
    ]


def build_multiverse_panels() -> list:
    panels = Panels("multiverse")
    prompt = "Search for subtypes under every combination of the choices on the left."
    return [
        panels.build_answer(prompt=prompt),
        build_row(
            panels.build_plot(
                "specification_curve",
                "Specification curve",
                "Click a specification to open it.",
                height=440,
                grow=2,
            ),
            panels.build_plot("specification_agreement", "Agreement", height=440),
        ),
        panels.build_findings("What it means"),
        panels.build_grid("specifications", "Specifications"),
        build_collapsible(
            "Every choice",
            panels.build_table("choices", "Influence", "Over pairs that differ in one choice."),
        ),
        panels.build_notes(),
    ]
