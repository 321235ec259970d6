"""Reliability: person against scanner, before and after harmonisation."""

from dash import html

from fcdash.analyses.reliability import reliability
from fcdash.analyses.reliability.parameters import ReliabilityParameters
from fcdash.features.variables import list_colouring_columns
from fcdash.web.components import shared_controls as shared
from fcdash.web.components.controls import Controls
from fcdash.web.components.layout import SCAN_SECTION, build_page_layout
from fcdash.web.components.panels import Panels, build_collapsible, build_row
from fcdash.web.page import Page, Section
from fcdash.web.view import View

# The scores without harmonisation are always shown as well.
HARMONISATION_OPTIONS = {"regress": "Remove scanner means", "combat": "ComBat"}


def build_layout(view: View) -> html.Div:
    controls, panels = Controls(view, ReliabilityParameters), Panels("reliability")
    return build_page_layout(
        view,
        controls=[
            shared.build_measure_select(controls),
            controls.build_select("colour", list_colouring_columns(view.study), empty="Person"),
            *shared.build_site_controls(controls, options=HARMONISATION_OPTIONS, default="regress"),
            *shared.build_scan_controls(controls),
        ],
        more=[
            controls.build_select("level"),
            shared.build_covariate_select(controls, use_defaults=False),
            *shared.build_measure_controls(controls),
            *shared.build_region_controls(controls),
        ],
        results=[
            panels.build_answer(),
            panels.build_findings("What it means"),
            build_row(
                panels.build_plot("means", "Each scan's mean", "Lines are scanner means.", grow=2),
                panels.build_plot("distances", "Pairs of scans", "Whiskers span 90%."),
            ),
            build_row(
                panels.build_table("comparison", "Before and after harmonisation", grow=1.25),
                panels.build_plot("icc", "ICC of people and scanners", height=280),
            ),
            build_row(
                panels.build_plot("feature_icc", "ICC of features", height=340),
                panels.build_grid("feature_icc", "ICC of each feature", grow=2.2),
            ),
            build_collapsible(
                "ICC of each person and scanner", panels.build_grid("icc", "ICC(3,1)")
            ),
            build_collapsible(
                "Scans", panels.build_grid("scans", "Scans", "Click a scan to open it.")
            ),
            build_collapsible(
                "Scanner effect on each feature",
                panels.build_grid("scanner_effects", "Scanner tests"),
            ),
            panels.build_notes(),
        ],
    )


PAGE = Page(
    "reliability",
    "Reliability",
    build_layout,
    {"reliability": Section(reliability, live=False), **SCAN_SECTION},
)
