"""Density clusters: DBSCAN and OPTICS, following the sliders."""

from dash import html

from fcdash.analyses.density import compare_density, density
from fcdash.analyses.parameter_map import parameter_map
from fcdash.analyses.profiles import describe_clusters
from fcdash.features.measures import get_measure_titles
from fcdash.web.components import cluster_controls as clustering
from fcdash.web.components import shared_controls as shared
from fcdash.web.components.controls import Controls, build_tabs, show_when
from fcdash.web.components.layout import SCAN_SECTION, build_page_layout
from fcdash.web.components.panels import Panels, build_collapsible, build_row
from fcdash.web.components.profiles import build_profile_card, build_profile_section
from fcdash.web.components.verdict import (
    build_verdict_card,
    build_verdict_line,
    build_verdict_section,
)
from fcdash.web.page import Page, Section
from fcdash.web.view import View

# A comparison hides these controls, so it must not read their values.
COMPARISON_SETTINGS = {"method": "optics", "epsilon": None, "xi": None}


def build_layout(view: View) -> html.Div:
    controls = Controls(view, compare_density.parameters)
    method = clustering.build_method_select(controls)
    epsilon = clustering.build_keyword_control(controls, "epsilon")
    against = controls.build_select(
        "against", get_measure_titles(view.study), empty="The next measure"
    )
    return build_page_layout(
        view,
        controls=[
            shared.build_measure_select(controls),
            show_when(against, tab="compare"),
            *shared.build_site_controls(controls),
            show_when(method, epsilon, tab="clusters"),
            clustering.build_keyword_control(controls, "min_samples"),
            *clustering.build_embedding_controls(controls),
            shared.build_label_select(controls, allow_continuous=True),
            shared.build_colour_select(controls),
        ],
        more=[
            controls.build_select("level"),
            shared.build_covariate_select(controls, use_defaults=False),
            show_when(clustering.build_keyword_control(controls, "xi"), tab="clusters"),
            *clustering.build_advanced_controls(controls),
        ],
        results=[
            build_tabs({"clusters": "Clusters", "compare": "Side by side"}),
            show_when(*_build_cluster_panels(view), tab="clusters"),
            show_when(*_build_comparison_panels(), tab="compare"),
        ],
    )


def _build_cluster_panels(view: View) -> list:
    panels = Panels("density")
    return [
        panels.build_answer(build_verdict_line()),
        build_row(
            panels.build_plot(
                "reachability",
                "Reachability plot",
                "Drag the cut. Valleys under the minimum size are outliers.",
                grow=3,
                pick={"epsilon": "y"},
            ),
            panels.build_plot("map", "Map of scans", "Lasso, or click a scan.", grow=2),
        ),
        build_verdict_card(),
        build_row(
            panels.build_plot(
                "epsilon",
                "Epsilon plot",
                "Click to set it.",
                height=220,
                pick={"epsilon": "x"},
            ),
            panels.build_plot("k_distance", "k-distance graph", height=220, grow=0.75),
            panels.build_table("groups", "Groups by cluster", grow=1.6),
        ),
        build_collapsible("Parameter map", *_build_parameter_map_panels()),
        build_collapsible(
            "Profiles and outcomes",
            build_profile_card(view),
            panels.build_action_button("Save as a column", "save"),
        ),
        panels.build_grid(
            "clusters", "Scans", "Cluster −1 holds the outliers. Click a scan to open it."
        ),
        panels.build_notes(),
    ]


def _build_parameter_map_panels() -> list:
    panels, pick = Panels("parameters"), {"epsilon": "point.x", "min_samples": "point.y"}
    hint = "Click to move the sliders. A wide area of one colour is a robust choice."
    return [
        panels.build_status(),
        panels.build_plot("parameter_map", "Clusters by setting", hint, pick=pick),
    ]


def _build_comparison_panels() -> list:
    panels = Panels("compare")
    return [
        panels.build_answer(),
        panels.build_table("comparison", "Methods and measures", "Each chooses its own epsilon."),
        *(
            build_row(
                panels.build_plot(f"epsilon_{number}", f"DBSCAN, {name} measure", height=220),
                panels.build_plot(
                    f"reachability_{number}", f"OPTICS, {name} measure", height=220, grow=2
                ),
            )
            for number, name in ((1, "first"), (2, "second"))
        ),
    ]


PAGE = Page(
    "density",
    "Density clusters",
    build_layout,
    {
        "density": Section(density, actions={"save": clustering.save_clusters}),
        "compare": Section(compare_density, fixed=COMPARISON_SETTINGS),
        "parameters": Section(parameter_map, live=False),
        **build_verdict_section(k=None, linkage="ward"),
        **build_profile_section(describe_clusters, k=None, linkage="ward"),
        **SCAN_SECTION,
    },
)
