"""Cards that ask the user to decide: a pending change, the last change, or an import problem."""

from typing import Any

from dash import html

from fcdash.errors import InputError
from fcdash.formatting import format_count
from fcdash.io.records import FileIndex
from fcdash.study.storage import Revision, StudyMetadata
from fcdash.web.components.controls import build_aria_label, build_view_button
from fcdash.web.messages import format_error
from fcdash.web.pages.data.settings import ORIENTATIONS
from fcdash.web.pages.data.widgets import build_post_button

MAX_LISTED_FAILURES = 50


def build_change_card(metadata: StudyMetadata) -> html.Section | None:
    """Show the effects of the pending change, or else offer to undo the last one."""
    if metadata.pending:
        return _build_pending_card(metadata.pending)
    if not metadata.history:
        return None
    return html.Section(
        [
            html.Div(
                [html.P(f"Last change: {metadata.title}."), build_post_button("Undo", "undo")]
            ),
            *(html.P(notice, className="notice") for notice in metadata.notices),
        ],
        className="last-change",
        **build_aria_label("Last change"),
    )


def build_history_card(metadata: StudyMetadata) -> html.Section | None:
    if not metadata.history:
        return None
    text = (
        f"{format_count(len(metadata.history), 'change')} can be undone, so replaced and removed "
        "files are still stored. Exports do not include them."
    )
    confirmation = "Permanently delete the replaced and removed files, and the undo history?"
    button = build_post_button("Clear the undo history", "clear-history", confirm=confirmation)
    return html.Section(html.Div([button, html.Span(text)]), className="card actions")


def build_problem_cards(
    metadata: StudyMetadata, problem: InputError, file_index: FileIndex
) -> list[Any]:
    option = metadata.ambiguous_option
    labels = ORIENTATIONS if option == "orientation" else {}
    buttons = [
        build_post_button(
            labels.get(choice, choice), "options", primary=True, body={option: choice}
        )
        for choice in metadata.choices
    ]
    if option:
        title = "One question before these files can be read"
    elif metadata.problem:
        title = "These files cannot be analysed yet"
    else:
        title = "This view cannot be shown"
        buttons = [build_view_button("Clear this view's filter", where=None, ranges=None)]
    content = [
        html.P(title, className="headline"),
        html.P(format_error(problem)),
        html.Div(buttons),
    ]
    cards = [html.Section(content, className="card question")]
    if records := file_index.select_records("failed")[:MAX_LISTED_FAILURES]:
        failures = html.Ul([html.Li(f"{r.file}: {r.note}.") for r in records], className="notes")
        header = html.Header(html.H2("Files that could not be read"))
        cards.append(html.Section([header, html.Div(failures, className="body")], className="card"))
    return cards


def _build_pending_card(revisions: tuple[Revision, ...]) -> html.Section:
    has_choice = len(revisions) > 1
    alternatives = []
    for index, revision in enumerate(revisions):
        effects = [html.Li(notice, className="notice") for notice in revision.notices]
        effects += map(html.Li, revision.effects)
        if revision.problem:
            problem = format_error(revision.make_error())
            effects.append(html.Li(f"A question follows: {problem}", className="notice"))
        button = build_post_button("Apply", "apply", primary=not index, body={"key": revision.key})
        content = [html.H3(revision.title), html.Ul(effects), button]
        alternatives.append(html.Div(content, role="group", **build_aria_label(revision.title)))
    title = "Not applied yet: choose one" if has_choice else "Not applied yet"
    header = html.Header([html.H2(title), html.P(), build_post_button("Discard", "discard")])
    return html.Section(
        [header, html.Div(alternatives, className="body")],
        className="card pending",
        **build_aria_label("Pending change"),
    )
