"""The verdict on a page's clustering: a line for its answer card, and a card with the evidence."""

from collections.abc import Callable
from typing import Any

from dash import html

from fcdash.analyses.verdict import verdict
from fcdash.web.components.controls import build_page_link
from fcdash.web.components.panels import Panels, build_collapsible, build_row
from fcdash.web.page import Section
from fcdash.web.view import View

MAX_AUTOMATIC_SCANS = 500
_panels = Panels("verdict")


def require_button_if_large(label: str) -> Callable[[View], str]:
    """Return a `Section.button` that shows `label` above `MAX_AUTOMATIC_SCANS` scans."""
    return lambda view: label if len(view.study.scans) > MAX_AUTOMATIC_SCANS else ""


def build_verdict_section(**fixed: Any) -> dict[str, Section]:
    """Return a page's verdict section; `fixed` sets parameters that have no control."""
    return {
        "verdict": Section(
            verdict,
            live=False,
            fixed={"colour": None} | fixed,
            button=require_button_if_large("Check the clusters"),
        )
    }


def build_verdict_line() -> html.Div:
    """Return the headline for an answer card; it keeps its height while the job runs."""
    content = [html.Span("Verdict"), _panels.build_status(), _panels.build_text("headline")]
    return html.Div(content, className="status-line")


def build_verdict_card() -> html.Div:
    links = [
        build_page_link("Search for subtypes", "subtypes", tab="subtypes"),
        build_page_link("What could this sample detect?", "subtypes", tab="power"),
    ]
    evidence = build_collapsible(
        "Show the evidence",
        build_row(
            _panels.build_plot("structure", "Structure", "Against the unimodal null.", height=220),
            _panels.build_plot("confounds", "What the clusters follow", height=220),
            _panels.build_plot("chance", "Purity by chance", height=220),
        ),
        build_row(
            _panels.build_table("stability", "Stability", "Stable from 0.75."),
            _panels.build_table(
                "confounds", "Associations", "p is corrected over the rows.", grow=2
            ),
        ),
    )
    return html.Div(
        [
            _panels.build_findings("Should you believe it?"),
            evidence,
            html.Div(links, className="answer-actions"),
        ],
        className="verdict",
    )
