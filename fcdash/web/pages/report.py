"""Report: the pinned figures, the text written from them, and the downloads."""

from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

import dash_mantine_components as dmc
from dash import html

from fcdash.export import pins
from fcdash.export.download import build_report
from fcdash.export.report import Paragraph, ReportFigure, ReportTable
from fcdash.export.report_html import encode_data_url
from fcdash.export.svg import measure_svg
from fcdash.runtime.settings import get_settings
from fcdash.study.model import Study
from fcdash.study.workspace import list_studies
from fcdash.web.components.controls import (
    build_aria_label,
    build_data_attributes,
    build_view_button,
)
from fcdash.web.components.layout import build_page_layout
from fcdash.web.page import Page
from fcdash.web.view import View

MAX_UNDO_COUNT = 3
MAX_PAGE_HEIGHT_MM = 240


def build_layout(view: View) -> html.Div:
    if not view.get("study") and (studies := list_studies()):
        view.query["study"] = [studies[0].id]
    for key in "where", "ranges":  # each figure keeps the filters that it was pinned with
        view.query.pop(key, None)
    study, study_id = view.study, str(view.get("study"))
    removed_pins = pins.list_removed_pins(study_id)[:MAX_UNDO_COUNT]
    results: list[Any] = [_build_undo_bar(study_id, pin) for pin in removed_pins]
    if pinned := pins.list_pins(study_id):
        report = build_report(pinned)
        figures = zip(report.figures, pins.group_pins(pinned), strict=True)
        cards = [_build_figure_card(study, study_id, figure, group) for figure, group in figures]
        results += [
            html.Div(cards, className="pins"),
            _build_text_card("Methods", _build_paragraphs(report.methods)),
            _build_text_card("Results", _build_paragraphs(report.results)),
            *map(_build_table_card, report.tables),
            *(
                _build_text_card(heading, [html.Ul([html.Li(line) for line in lines])])
                for heading, lines in report.appendices
            ),
        ]
    else:
        results.append(_build_empty_state())
    controls = _build_downloads(study, study_id, bool(pinned))
    return build_page_layout(view, controls=controls, results=results, filters=False)


def _build_downloads(study: Study, study_id: str, has_pins: bool) -> list[html.Div]:
    def build_download(route: str, label: str, description: str, extra: Any = None) -> html.Div:
        button = html.Button(
            label,
            className="button primary" if route == "everything" else "button",
            disabled=not has_pins and route != "study",
            **build_data_attributes(download=f"export/{route}/{study_id}"),
        )
        return html.Div([button, html.P(description), extra], className="control download")

    data_checkbox = dmc.Checkbox(
        id="with-data",
        label="Include the study's data",
        description="Every scan and participant. Without them, a rerun needs your files.",
        checked=False,
        size="xs",
    )
    return [
        build_download(
            "everything",
            "Download everything",
            "One zip: the files below, figures as SVG, PDF and PNG, tables, and recipe.json, from "
            "which fcdash rerun reproduces every number.",
            None if study.demo else data_checkbox,
        ),
        build_download("docx", "Download for Word", "Text, Table 1, figures and flow diagram."),
        build_download("bibtex", "Download references", "BibTeX, for a reference manager."),
        build_download("report", "Download the report", "One HTML file that opens offline."),
        build_download("study", "Export the study", "Its data, settings and pins in one file."),
    ]


def _build_empty_state() -> html.Section:
    text = (
        "On any page, open a figure's Export menu and choose Pin to report. The figures gather "
        "here, with Table 1 and the methods and results text of the analyses that made them."
    )
    links = [
        build_view_button(f"Open the report of {entry.name}", study=entry.id)
        for entry in list_studies()
        if pins.list_pins(entry.id)
    ]
    title = html.H1("No figures yet for this study")
    content = [title, html.P(text), html.Div(links, className="answer-actions")]
    return html.Section(content, className="card unavailable")


def _build_pin_button(label: str, study_id: str, pin: pins.Pin, action: str) -> html.Button:
    path = f"export/pinned/{study_id}/{pin.id}/{action}"
    return html.Button(label, className="button", **build_data_attributes(pin=path))


def _build_undo_bar(study_id: str, pin: pins.Pin) -> html.Div:
    button = _build_pin_button("Undo", study_id, pin, "restore")
    return html.Div([f"Removed “{pin.metadata.title}”.", button], className="undo", role="status")


def _build_figure_card(
    study: Study, study_id: str, figure: ReportFigure, group: Sequence[pins.Pin]
) -> html.Section:
    title = f"Figure {figure.label}. {', '.join(pin.metadata.title for pin in group)}"
    buttons = []
    if (number := int(figure.label)) > 1:
        buttons = [
            _build_pin_button(f"Combine with Figure {number - 1}", study_id, group[0], "combine"),
            _build_pin_button("Move up", study_id, group[0], "up"),
        ]
    width, height = measure_svg(figure.svg)
    warnings = [_describe_staleness(study, pin) for pin in group]
    if height > MAX_PAGE_HEIGHT_MM:
        warnings.append("It is taller than a journal page. Separate a panel, or narrow one.")
    return html.Section(
        [
            html.Header([html.H2(title), html.P(f"{width:.0f} × {height:.0f} mm"), *buttons]),
            html.Img(src=encode_data_url(figure.svg), alt=title, style={"width": f"{width}mm"}),
            html.P(figure.caption),
            *(html.P(text, className="warning") for text in dict.fromkeys(warnings) if text),
            *(_build_panel_row(study_id, group, index) for index in range(len(group))),
        ],
        className="card",
        **build_aria_label(title),
    )


def _build_panel_row(study_id: str, group: Sequence[pins.Pin], index: int) -> html.Div:
    pin, metadata = group[index], group[index].metadata
    actions, letter = {}, ""
    if len(group) > 1:
        letter = f"{ascii_lowercase[index]} "
        actions = {"up": "Earlier"} if index else {}
        actions |= {
            "width": "Half width" if metadata.is_wide else "Full width",
            "separate": "Separate",
        }
    url = f"{get_settings().prefix}{metadata.page}?{metadata.query}"
    return html.Div(
        [
            html.Span([html.B(letter), metadata.record.headline], title=metadata.record.headline),
            *(_build_pin_button(label, study_id, pin, action) for action, label in actions.items()),
            html.A("Open", href=url, className="button"),
            _build_pin_button("Remove", study_id, pin, "remove"),
        ],
        className="panel-actions",
        role="group",
        **build_aria_label(metadata.title),
    )


def _describe_staleness(study: Study, pin: pins.Pin) -> str:
    if pin.has_stale_files(study):
        return "The study's files have changed since. Pin it again, or remove it."
    if pin.metadata.record.sample is None:
        return "Pinned by an earlier fcdash. Pin it again for corrected methods and Table 1."
    if pin.has_stale_options(study):
        return "Made with the study's earlier settings, which the recipe keeps."
    return ""


def _build_paragraphs(paragraphs: Sequence[Paragraph]) -> list[html.P]:
    return [html.P([html.B(f"{heading}. "), text]) for heading, text in paragraphs]


def _build_table_card(table: ReportTable) -> html.Section:
    blocks = [
        html.Table(
            [
                html.Thead(html.Tr([html.Th(text) for text in header])),
                html.Tbody([html.Tr([html.Td(text) for text in row]) for row in rows]),
            ],
            className="plain",
        )
        for header, *rows in table.blocks
    ]
    content = [html.P(table.caption), *blocks, html.P(table.note)]
    return _build_text_card(f"Table {table.number}", content)


def _build_text_card(title: str, content: list[Any]) -> html.Section:
    element_id = title.lower().replace(" ", "-")
    button = html.Button("Copy", className="button", **build_data_attributes(copy=f"#{element_id}"))
    return html.Section(
        [
            html.Header([html.H2(title), html.P(), button]),
            html.Div(content, id=element_id, className="body manuscript"),
        ],
        className="card",
        **build_aria_label(title),
    )


PAGE = Page("report", "Report and downloads", build_layout)
