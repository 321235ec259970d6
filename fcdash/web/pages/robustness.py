"""Noise robustness: R-CLAN on the Density page's clustering."""

from dash import html

from fcdash.analyses.robustness import add_noise, compare_robustness, robustness
from fcdash.features.measures import get_measure_titles
from fcdash.web.components import cluster_controls as clustering
from fcdash.web.components import shared_controls as shared
from fcdash.web.components.controls import Controls, build_tabs, show_when
from fcdash.web.components.layout import SCAN_SECTION, build_page_layout
from fcdash.web.components.panels import Panels, build_row
from fcdash.web.components.verdict import require_button_if_large
from fcdash.web.page import Page, Section
from fcdash.web.pages.density import COMPARISON_SETTINGS
from fcdash.web.view import View


def build_layout(view: View) -> html.Div:
    controls = Controls(view, robustness.parameters)
    method = clustering.build_method_select(controls)
    k, epsilon, xi, linkage = (
        clustering.build_keyword_control(controls, key) for key in ("k", "epsilon", "xi", "linkage")
    )
    against = Controls(view, compare_robustness.parameters).build_multi_select(
        "against", get_measure_titles(view.study), empty="The next measure"
    )
    return build_page_layout(
        view,
        controls=[
            show_when(Controls(view, add_noise.parameters).build_slider("snr"), tab="sweep"),
            shared.build_measure_select(controls),
            show_when(against, tab="compare"),
            *shared.build_site_controls(controls),
            show_when(method, k, epsilon, tab="sweep"),
            controls.build_slider("min_samples", high=40),
            *clustering.build_embedding_controls(controls),
            shared.build_label_select(controls),
        ],
        more=[
            controls.build_slider("repeats", high=50),
            shared.build_colour_select(controls),
            controls.build_select("level"),
            shared.build_covariate_select(controls, use_defaults=False),
            show_when(xi, linkage, tab="sweep"),
            *clustering.build_advanced_controls(controls),
        ],
        results=[
            build_tabs({"sweep": "Noise sweep", "compare": "Side by side"}),
            show_when(*_build_sweep_panels(), tab="sweep"),
            show_when(*_build_comparison_panels(), tab="compare"),
        ],
    )


def _build_sweep_panels() -> list:
    panels, level, pick = Panels("sweep"), Panels("level"), {"snr": "x"}
    return [
        panels.build_answer(),
        build_row(
            panels.build_plot(
                "ari",
                "Agreement under noise",
                "Click to set the SNR.",
                height=260,
                grow=2,
                pick=pick,
            ),
            panels.build_plot("purity", "Purity", height=260, pick=pick),
            panels.build_plot("clusters", "Number of clusters", height=260, pick=pick),
        ),
        html.Div([level.build_status(), level.build_text("headline")], className="status-line"),
        build_row(
            level.build_plot("reachability", "Reachability plot with noise", height=270, grow=3),
            level.build_plot("map", "Map with noise", "On the noiseless axes.", height=270, grow=2),
        ),
        build_row(
            panels.build_grid(
                "switching", "Scans that switch first", "Median SNR of the first switch."
            ),
            panels.build_grid("sweep", "The sweep", "Medians and ranges over the runs."),
        ),
        panels.build_notes(),
    ]


def _build_comparison_panels() -> list:
    panels = Panels("compare")
    return [
        panels.build_answer(),
        panels.build_plot(
            "ari", "Agreement under noise, compared", "Bands span the runs.", height=300
        ),
        build_row(
            panels.build_table("purity", "Purity without noise"),
            panels.build_table("snr", "Breaking SNR", "Lower is more robust.", grow=1.4),
            panels.build_table("separation", "Separation index", "OPTICS only."),
        ),
        build_row(
            panels.build_plot("purity", "Purity, compared", height=280),
            panels.build_plot("n_clusters", "Number of clusters, compared", height=280),
        ),
        panels.build_notes(),
    ]


RUN_BUTTON = require_button_if_large("Run the noise sweep")

PAGE = Page(
    "robustness",
    "Noise robustness",
    build_layout,
    {
        "sweep": Section(robustness, live=False, fixed={"colour": None}, button=RUN_BUTTON),
        "level": Section(add_noise),
        "compare": Section(
            compare_robustness,
            live=False,
            fixed={"colour": None} | COMPARISON_SETTINGS,
            button=RUN_BUTTON,
        ),
        **SCAN_SECTION,
    },
    shares_settings_with="density",
)
