"""Subtypes: whether there are clusters, how many, and what distinguishes them."""

from dash import html

from fcdash.analyses.power import estimate_power
from fcdash.analyses.subtypes import describe_subtypes, find_clusters
from fcdash.web.components import cluster_controls as clustering
from fcdash.web.components import shared_controls as shared
from fcdash.web.components.controls import Controls, build_tabs, build_view_button, show_when
from fcdash.web.components.layout import SCAN_SECTION, build_page_layout
from fcdash.web.components.multiverse import (
    MULTIVERSE_SECTION,
    build_multiverse_controls,
    build_multiverse_panels,
)
from fcdash.web.components.panels import Panels, build_collapsible, build_row
from fcdash.web.components.profiles import build_profile_card, build_profile_section
from fcdash.web.components.replication import (
    REPLICATION_SECTION,
    build_replication_controls,
    build_replication_panels,
)
from fcdash.web.components.verdict import require_button_if_large
from fcdash.web.page import Page, Section
from fcdash.web.results import download_model
from fcdash.web.view import View

MAX_REFERENCE_LEVELS = 12
TABS = {
    "subtypes": "Subtypes",
    "checks": "Checks",
    "replication": "Replication",
    "multiverse": "Multiverse",
    "power": "Power",
}
SINGLE_TABS = [tab for tab in TABS if tab != "multiverse"]  # those that show one specification
ADVANCED_KEYWORDS = "linkage", "epsilon", "xi", "assign_outliers"
UNCOLOURED = {"colour": None}


def build_layout(view: View) -> html.Div:
    controls = Controls(view, find_clusters.parameters)
    groups = shared.list_group_conditions(view.study, MAX_REFERENCE_LEVELS)
    return build_page_layout(
        view,
        controls=[
            show_when(*build_multiverse_controls(view), tab="multiverse"),
            show_when(*build_replication_controls(view, groups), tab="replication"),
            show_when(
                shared.build_measure_select(controls),
                controls.build_select("level"),
                tab=SINGLE_TABS,
            ),
            controls.build_multi_select("reference", groups, "None"),
            shared.build_covariate_select(controls),
            show_when(clustering.build_method_select(controls), tab=SINGLE_TABS),
            clustering.build_keyword_control(controls, "k", or_when={"tab": "multiverse"}),
            show_when(clustering.build_keyword_control(controls, "min_samples"), tab=SINGLE_TABS),
            show_when(shared.build_colour_select(controls), tab="subtypes"),
        ],
        more=[
            show_when(
                *clustering.build_embedding_controls(controls),
                *shared.build_site_controls(controls),
                *shared.build_measure_controls(controls),
                *(clustering.build_keyword_control(controls, key) for key in ADVANCED_KEYWORDS),
                tab=SINGLE_TABS,
            ),
            shared.build_label_select(controls, allow_continuous=True),
            *shared.build_region_controls(controls),
            *shared.build_scan_controls(controls),
            controls.build_slider("seed", high=99),
        ],
        results=[
            build_tabs(TABS),
            show_when(*_build_subtype_panels(view), tab="subtypes"),
            show_when(*_build_check_panels(), tab="checks"),
            show_when(*build_replication_panels(), tab="replication"),
            show_when(*build_multiverse_panels(), tab="multiverse"),
            show_when(*_build_power_panels(), tab="power"),
        ],
    )


def _build_subtype_panels(view: View) -> list:
    panels, scans, pick = Panels("subtypes"), Panels("scans"), {"k": "x"}
    actions = [
        panels.build_action_button("Save as a column", "save"),
        panels.build_action_button("Download model", "model"),
        build_view_button("What could this sample detect?", tab="power"),
    ]
    return [
        panels.build_answer(html.Div(actions, className="answer-actions")),
        build_row(
            panels.build_plot("map", "Map of scans", "Lasso, or click a scan.", height=340),
            panels.build_plot("search", "Choice of k", "Click to set k.", height=340, pick=pick),
            panels.build_plot("structure", "Structure", "Against the unimodal null.", height=340),
            panels.build_plot(
                "flow", "How clusters split", "Click to set k.", height=340, pick=pick
            ),
        ),
        panels.build_findings("Should you believe it?"),
        build_profile_card(view),
        scans.build_status(),
        scans.build_grid("clusters", "Scans", "Cluster −1 holds the outliers."),
        panels.build_notes(),
    ]


def _build_check_panels() -> list:
    panels = Panels("checks")
    consensus_hint = "Not evidence: one group looks blocky too."
    return [
        panels.build_answer(),
        build_row(
            panels.build_plot("covariates", "Covariates", "Before and after adjustment."),
            panels.build_plot("agreement", "Agreement between methods", "At this k."),
        ),
        build_row(
            panels.build_plot("consensus", "Consensus matrix", consensus_hint),
            panels.build_plot("confounds", "What the clusters follow"),
        ),
        build_row(
            panels.build_table("stability", "Stability", "Stable from 0.75."),
            panels.build_table("confounds", "Associations", "With Holm's correction.", grow=2),
        ),
        build_collapsible("Every k", panels.build_table("search", "Tests by k")),
    ]


def _build_power_panels() -> list:
    panels = Panels("power")
    prompt = "How far apart would two subtypes have to be for this sample to show them?"
    return [
        panels.build_answer(prompt=prompt),
        panels.build_plot("power", "Detection of two planted subtypes", height=400),
        panels.build_findings("Meanwhile"),
        build_collapsible("Detection rates", panels.build_table("power", "Power")),
        panels.build_notes(),
    ]


PAGE = Page(
    "subtypes",
    "Subtypes",
    build_layout,
    {
        "subtypes": Section(
            find_clusters, actions={"save": clustering.save_clusters, "model": download_model}
        ),
        "scans": Section(find_clusters, live=False, fixed=UNCOLOURED),
        "checks": Section(find_clusters, live=False, fixed=UNCOLOURED),
        "power": Section(
            estimate_power,
            live=False,
            fixed=UNCOLOURED,
            button=require_button_if_large("Estimate the power"),
        ),
        **MULTIVERSE_SECTION,
        **build_profile_section(describe_subtypes),
        **REPLICATION_SECTION,
        **SCAN_SECTION,
    },
)
