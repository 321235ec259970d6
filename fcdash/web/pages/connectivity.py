"""Connectivity: matrices and brains, measures side by side, the group contrast, long memory."""

from dash import html

from fcdash.analyses.connectivity import compare_measures, connectivity
from fcdash.analyses.connectivity.parameters import MeasureComparisonParameters
from fcdash.analyses.contrast import contrast
from fcdash.analyses.long_memory import long_memory
from fcdash.analyses.long_memory.parameters import MemoryParameters
from fcdash.features.measures import get_measure_titles
from fcdash.features.variables import get_variable
from fcdash.web.components import shared_controls as shared
from fcdash.web.components.controls import Controls, build_page_link, build_tabs, show_when
from fcdash.web.components.layout import SCAN_SECTION, build_page_layout
from fcdash.web.components.panels import Panels, build_collapsible, build_row, build_stack
from fcdash.web.page import Page, Section
from fcdash.web.view import View

TABS = {
    "matrix": "Matrix and brain",
    "measures": "Side by side",
    "contrast": "Group contrast",
    "memory": "Long memory",
}
PICK_EDGE = {"edge": "point.edge"}
# Each tab ignores the controls that only other tabs show.
UNADJUSTED = {"covariates": None}
ALL_GROUPS = {"group": None, "minus": None}


def build_layout(view: View) -> html.Div:
    study = view.study
    controls, memory = Controls(view, MeasureComparisonParameters), Controls(view, MemoryParameters)
    names = _list_group_names(view)
    group = controls.build_select("group", names, empty="All scans", reset_by=["label", "where"])
    minus = controls.build_select("minus", names, reset_by=["label", "where"])
    covariates = shared.build_covariate_select(memory)
    return build_page_layout(
        view,
        controls=[
            show_when(shared.build_measure_select(controls), tab=["matrix", "contrast"]),
            show_when(
                controls.build_multi_select("measures", get_measure_titles(study), "Default"),
                tab="measures",
            ),
            shared.build_label_select(controls),
            show_when(
                controls.build_select("show"),
                show_when(group, show=["mean", "difference"]),
                show_when(minus, show="difference"),
                tab=["matrix", "measures"],
            ),
            show_when(
                covariates, memory.build_slider("fdr", 0.001, 0.2), tab=["contrast", "memory"]
            ),
            show_when(
                controls.build_slider("n_edges"),
                controls.build_select("edge", [], reset_by=["measure", "networks", "only_regions"]),
                tab=["matrix", "contrast"],
            ),
            show_when(
                memory.build_select("region", study.regions["name"], empty="All"), tab="memory"
            ),
            controls.build_select("one_scan", study.scans.index, reset_by=["where"]),
        ],
        more=[
            *shared.build_measure_controls(controls, always=True),
            show_when(
                *shared.build_site_controls(controls),
                *shared.build_region_controls(controls),
                tab=["matrix", "measures", "contrast"],
            ),
            *shared.build_scan_controls(controls),
        ],
        results=[
            build_tabs(TABS),
            show_when(*_build_matrix_tab(), tab="matrix"),
            show_when(*_build_measures_tab(), tab="measures"),
            show_when(*_build_contrast_tab(), tab="contrast"),
            show_when(*_build_memory_tab(), tab="memory"),
        ],
    )


def _list_group_names(view: View) -> list[str]:
    """List the group menus' options, until a result replaces them."""
    label = view.get("label") or view.study.roles.label
    is_column = label in view.study.scans
    return get_variable(view.study, str(label), view.study.scans.index).names if is_column else []


def _build_matrix_tab() -> list:
    panels = Panels("matrix")
    return [
        panels.build_answer(),
        *_build_edge_panels(panels, "matrix", "Matrix", "Click an edge to see it in detail."),
        panels.build_plot("windows", "Adaptive window lengths", "Over all scans.", height=200),
        build_collapsible("Every edge", panels.build_grid("shown", "Edges, strongest first")),
        build_collapsible(
            "Every scan's edges", panels.build_grid("features", "Features", "Before Fisher z.")
        ),
        panels.build_notes(),
    ]


def _build_measures_tab() -> list:
    panels = Panels("measures")
    return [
        panels.build_answer(),
        panels.build_plot("matrices", "Matrices", "Each has its own colour scale.", height=440),
        panels.build_table(
            "likeness", "Similarity", "The correlation between two matrices, over edges."
        ),
        panels.build_notes(),
    ]


def _build_contrast_tab() -> list:
    panels = Panels("contrast")
    hint = "Click an edge."
    return [
        panels.build_answer(build_page_link("Scores, interactions and the NBS", "statistics")),
        *_build_edge_panels(panels, "p_matrix", "p values", hint),
        panels.build_plot(
            "p_values", "Distribution of p", "Flat when the groups do not differ.", height=200
        ),
        panels.build_grid("strongest", "Lowest p", "Differences of correlations are in Fisher z."),
        build_collapsible("Every test", panels.build_grid("edges", "Tests")),
        panels.build_notes(),
    ]


def _build_edge_panels(panels: Panels, matrix: str, title: str, hint: str) -> list:
    scan = {"one_scan": "point.customdata"}
    return [
        build_row(
            panels.build_plot(matrix, title, hint, height=520, grow=1.35, pick=PICK_EDGE),
            build_stack(
                panels.build_plot(
                    "distribution", "By group", "Click a scan.", height=270, pick=scan
                ),
                panels.build_plot("course", "Over windows", "Dashed: the whole scan.", height=195),
            ),
        ),
        build_row(
            panels.build_plot("glass_brain", "Glass brain", height=330, grow=1.35, pick=PICK_EDGE),
            panels.build_plot("connectogram", "Connectogram", height=330, pick=PICK_EDGE),
        ),
    ]


def _build_memory_tab() -> list:
    panels = Panels("memory")
    hint = "Mean and standard error. Click a region for its wavelet variance."
    return [
        panels.build_answer(),
        panels.build_plot(
            "memory", "Memory by region", hint, height=270, pick={"region": "point.x"}
        ),
        build_row(
            panels.build_plot(
                "wavelet_variance", "Wavelet variance", "Steeper means more memory.", height=260
            ),
            panels.build_plot(
                "spectrum", "Spectrum", "Override the band on the Data page.", height=260
            ),
        ),
        build_row(
            panels.build_grid("regions", "Regions", grow=1.5),
            panels.build_table("bands", "Pass bands"),
        ),
        build_collapsible("Every scan's memory", panels.build_grid("memory", "Memory parameters")),
        panels.build_notes(),
    ]


PAGE = Page(
    "connectivity",
    "Connectivity",
    build_layout,
    {
        "matrix": Section(connectivity, fixed=UNADJUSTED),
        "measures": Section(compare_measures, fixed=UNADJUSTED),
        "contrast": Section(contrast, fixed=ALL_GROUPS),
        "memory": Section(long_memory),
        **SCAN_SECTION,
    },
)
