"""Sample: Table 1 and the exclusion flow diagram."""

from dash import html

from fcdash.analyses.sample import SampleParameters, describe_sample
from fcdash.features.variables import list_colouring_columns, list_grouping_columns
from fcdash.web.components import shared_controls as shared
from fcdash.web.components.controls import Controls
from fcdash.web.components.layout import SCAN_SECTION, build_page_layout
from fcdash.web.components.panels import Panels, build_row, build_stack
from fcdash.web.page import Page, Section
from fcdash.web.view import View


def build_layout(view: View) -> html.Div:
    study, controls, panels = view.study, Controls(view, SampleParameters), Panels("sample")
    label = study.roles.label
    return build_page_layout(
        view,
        controls=[
            controls.build_select(
                "label", list_grouping_columns(study), label, "" if label else "None"
            ),
            controls.build_multi_select("variables", list_colouring_columns(study), "Add"),
            *shared.build_scan_controls(controls),
        ],
        results=[
            panels.build_answer(),
            build_row(
                panels.build_table(
                    "table_1", "Table 1", "SMD: standardised mean difference.", grow=1.25
                ),
                build_stack(
                    panels.build_plot(
                        "flow", "Flow of scans", "Pinning it also pins Table 1.", height=400
                    ),
                    panels.build_grid("exclusions", "Excluded scans", height=240),
                ),
            ),
        ],
    )


PAGE = Page("sample", "Sample", build_layout, {"sample": Section(describe_sample), **SCAN_SECTION})
