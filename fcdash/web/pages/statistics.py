"""Statistics: one linear model per edge, with edge-level and network-level inference."""

from dash import html

from fcdash.analyses.contrast import contrast
from fcdash.analyses.contrast.parameters import ContrastParameters
from fcdash.features.levels import encode_network_pairs
from fcdash.features.variables import list_colouring_columns
from fcdash.web.components import shared_controls as shared
from fcdash.web.components.controls import Controls, show_when
from fcdash.web.components.layout import SCAN_SECTION, build_page_layout
from fcdash.web.components.panels import Panels, build_collapsible, build_row, build_stack
from fcdash.web.page import Page, Section
from fcdash.web.view import View

CORRECTIONS = {
    "fdr": "False discovery rate",
    "max_t": "Max-t",
    "nbs": "Network-based statistic",
    "tfnbs": "Threshold-free NBS",
}
FAMILYWISE = ["max_t", "nbs", "tfnbs"]
FEATURE_KEYS = ["measure", "level", "networks", "only_regions"]
PICK_EDGE = {"edge": "point.edge"}
PICK_PAIR = {"level": "edge", "pair": "point.edge"}
PLOTS = {  # title, hint and what a click sets
    "glass_brain": ("Glass brain", "", PICK_EDGE),
    "connectogram": ("Connectogram", "", PICK_EDGE),
    "t_matrix": ("Edges", "Click an edge.", PICK_EDGE),
    "networks": ("Network pairs", "Click a pair for its edges.", PICK_PAIR),
    "distribution": ("Scans", "Click a scan.", None),
    "effects": ("Largest effects", "Selection inflates them. Grey: not significant.", PICK_EDGE),
    "p_values": ("Distribution of p", "Flat without an effect.", None),
    "null_distribution": ("Null distribution", "", None),
}
# The threshold-free answer does not depend on what is selected or drawn.
THRESHOLD_FREE = {"correction": "tfnbs", "threshold": 3.1} | dict.fromkeys(
    ["pair", "edge", "one_scan", "n_edges"]
)


def build_layout(view: View) -> html.Div:
    study, controls = view.study, Controls(view, ContrastParameters)
    columns, pairs = list_colouring_columns(study), encode_network_pairs(study.regions)[1]
    pair_select = controls.build_select("pair", pairs, empty="All", reset_by=FEATURE_KEYS)
    return build_page_layout(
        view,
        controls=[
            shared.build_measure_select(controls),
            controls.build_select("level"),
            shared.build_label_select(controls, allow_continuous=True),
            controls.build_select("interaction", columns, empty="None"),
            shared.build_covariate_select(controls),
            controls.build_select("correction", CORRECTIONS),
            show_when(controls.build_slider("fdr", 0.001, 0.2), correction="fdr"),
            show_when(controls.build_slider("threshold", 2, 5), correction="nbs"),
            show_when(*([pair_select] if pairs else []), level="edge"),
        ],
        more=[
            controls.build_select("group", [], empty="All", reset_by=["label", "where"]),
            controls.build_select("minus", [], empty="All", reset_by=["label", "where"]),
            show_when(
                controls.build_slider("alpha", 0.001, 0.2),
                controls.build_slider("permutations", 1000, 20_000),
                controls.build_slider("seed", 0, 100),
                correction=FAMILYWISE,
            ),
            controls.build_select("edge", [], reset_by=[*FEATURE_KEYS, "pair"]),
            show_when(controls.build_slider("n_edges"), level="edge"),
            *shared.build_feature_controls(controls),
            *shared.build_scan_controls(controls),
        ],
        results=_build_results(),
    )


def _build_results() -> list:
    panels, threshold_free = Panels("contrast"), Panels("threshold_free")
    comparison = html.Div(
        [
            html.B("Without a threshold"),
            threshold_free.build_text("headline"),
            threshold_free.build_status(),
        ],
        className="comparison",
    )

    def build_plot(name: str, height: int, grow: float = 1) -> html.Section:
        title, hint, pick = PLOTS[name]
        return panels.build_plot(name, title, hint, height=height, grow=grow, pick=pick)

    return [
        panels.build_answer(show_when(comparison, correction="nbs")),
        show_when(
            build_row(build_plot("glass_brain", 330, 1.35), build_plot("connectogram", 330)),
            build_row(build_plot("t_matrix", 560, 1.35), build_plot("networks", 560)),
            level="edge",
        ),
        show_when(
            build_row(build_plot("networks", 440), build_plot("distribution", 440)), level="network"
        ),
        build_row(
            build_plot("effects", 500, 1.35),
            build_stack(
                show_when(build_plot("distribution", 270), level=["edge", "graph"]),
                build_plot("p_values", 180),
            ),
        ),
        build_row(
            panels.build_findings("Model"),
            build_plot("null_distribution", 260),
            panels.build_plot("design", "Design matrix", "Outlined: tested.", height=260),
        ),
        panels.build_grid("components", "Components", height=200),
        panels.build_table(
            "group_pairs", "Pairs of groups", "One FDR over all pairs and features."
        ),
        panels.build_grid(
            "strongest", "Lowest p", "Effects on correlations are in Fisher z.", pick="edge"
        ),
        build_collapsible(
            "Every test",
            panels.build_grid("edges", "Tests"),
            panels.build_grid("pairwise", "Pairwise tests"),
        ),
        panels.build_notes(),
    ]


PAGE = Page(
    "statistics",
    "Statistics",
    build_layout,
    {
        "contrast": Section(contrast),
        "threshold_free": Section(contrast, live=False, fixed=THRESHOLD_FREE),
        **SCAN_SECTION,
    },
)
