"""Hierarchy: the dendrogram, cut by slider or pointer, and the labels that it follows."""

from itertools import combinations

from dash import html

from fcdash.analyses.hierarchy import hierarchy
from fcdash.analyses.hierarchy.labels import CROSS, get_default_comparisons, get_default_label
from fcdash.analyses.hierarchy.parameters import HierarchyParameters
from fcdash.analyses.profiles import describe_clusters
from fcdash.features.variables import list_grouping_columns
from fcdash.web.components import shared_controls as shared
from fcdash.web.components.controls import Controls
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

MAX_CROSSED_COLUMNS = 5


def build_layout(view: View) -> html.Div:
    controls, panels = Controls(view, HierarchyParameters), Panels("hierarchy")
    columns = list_grouping_columns(view.study)
    crossed = [CROSS.join(pair) for pair in combinations(columns[:MAX_CROSSED_COLUMNS], 2)]
    label = get_default_label(view.study)
    return build_page_layout(
        view,
        controls=[
            shared.build_measure_select(controls),
            controls.build_slider("k", high=20, reset_by=["label"]),
            controls.build_select("label", columns, label, "" if label else "None"),
            controls.build_multi_select(
                "compare", columns + crossed, "Add", get_default_comparisons(view.study)
            ),
            *shared.build_site_controls(controls),
            shared.build_covariate_select(controls, use_defaults=False),
            *shared.build_scan_controls(controls),
        ],
        more=[
            controls.build_select("linkage"),
            controls.build_select("level"),
            shared.build_colour_select(controls),
            *shared.build_measure_controls(controls),
            *shared.build_region_controls(controls),
            controls.build_slider("permutations", 100),
            controls.build_switch("as_published"),
            controls.build_slider("seed", high=99),
        ],
        results=[
            panels.build_answer(build_verdict_line()),
            build_row(
                panels.build_plot(
                    "dendrogram",
                    "Dendrogram and distances",
                    "Drag in the tree to cut it; click a node or number to select its scans.",
                    height=500,
                    grow=2,
                    pick={"k": "x"},
                ),
                panels.build_plot(
                    "ari", "Agreement", "Click to set k.", height=500, pick={"k": "x"}
                ),
            ),
            build_verdict_card(),
            build_profile_card(view),
            build_row(
                panels.build_plot(
                    "map", "Map of scans", "Lasso to describe or exclude.", height=340
                ),
                panels.build_grid("clusters", "Scans", "Click a scan to open it.", grow=1.6),
            ),
            build_collapsible(
                "Agreement at every cut", panels.build_grid("ari", "Adjusted Rand index")
            ),
            panels.build_notes(),
        ],
    )


PAGE = Page(
    "hierarchy",
    "Hierarchy",
    build_layout,
    {
        "hierarchy": Section(hierarchy),
        **build_verdict_section(method="ward", features="all", n_features=None),
        **build_profile_section(describe_clusters, method="ward", features="all", n_features=None),
        **SCAN_SECTION,
    },
)
