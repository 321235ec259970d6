"""The header, and the callback that renders the page named in the URL."""

import uuid
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, ClientsideFunction, Dash, Input, Output, dcc, html

from fcdash.errors import InputError
from fcdash.runtime import cache
from fcdash.study.workspace import list_studies
from fcdash.web.components.controls import build_aria_label, build_data_attributes
from fcdash.web.components.layout import build_unavailable_layout
from fcdash.web.messages import format_error
from fcdash.web.pages import NAVIGATION, PAGES
from fcdash.web.view import View

# The interface uses only slate, so that colour is reserved for data.
SLATE_SHADES = "#f2f5f9 #e3e8ef #c6d0de #a6b5ca #8b9eb9 #7189aa #59739a #3f587e #34496a #283a56"
THEME: Any = {
    "primaryColor": "slate",
    "primaryShade": {"light": 7, "dark": 5},
    "colors": {"slate": SLATE_SHADES.split()},
    "fontFamily": "var(--font)",
    "defaultRadius": 6,
    # By default, every closed menu renders all its options with the page.
    "components": {"Combobox": {"defaultProps": {"keepMounted": False}}},
}


def install_shell(app: Dash) -> None:
    app.layout = dmc.MantineProvider(
        [dcc.Store(id="route"), _build_header(), html.Div(id="page")],
        id="shell",
        theme=THEME,
        defaultColorScheme="auto",
    )
    app.callback(Output("page", "children"), Input("route", "data"), prevent_initial_call=True)(
        render_page
    )
    app.clientside_callback(
        ClientsideFunction("fcdash", "getRoute"), Output("route", "data"), Input("shell", "id")
    )
    app.clientside_callback(
        ClientsideFunction("fcdash", "mountPage"),
        Output("page-info", "id"),
        Input("page-info", "data"),
    )
    app.clientside_callback(
        ClientsideFunction("fcdash", "handleControlInput"),
        Input({"control": ALL}, "value"),
        Input({"switch": ALL}, "checked"),
        prevent_initial_call=True,
    )


def render_page(route: dict[str, str]) -> html.Div:
    """Render `route["page"]`, or the home page if there is no such page."""
    page = PAGES.get(route["page"], next(iter(PAGES.values())))
    view = View.from_query(route["search"])
    column_names = {}
    try:
        if page.sections and not view.get("study") and (studies := list_studies()):
            view.query["study"] = [studies[0].id]
        with cache.use_owner(view.get("study") or ""):
            column_names = view.resolve_column_names()
            content, sections = page.layout(view), page.sections
    except (InputError, OSError) as error:
        content, sections = build_unavailable_layout(view, page.title, format_error(error)), {}
    page_info = {
        "page": page.path,
        "title": page.title,
        "study": view.get("study"),
        "column_names": column_names,
        "sections": {
            name: {"keys": section.keys, "live": section.live} for name, section in sections.items()
        },
    }
    # A unique key stops React from reusing DOM nodes that the scripts have modified.
    return html.Div([content, dcc.Store(id="page-info", data=page_info)], key=uuid.uuid4().hex)


def _build_header() -> html.Header:
    entries = [
        _build_link(entry) if isinstance(entry, str) else _build_menu(*entry)
        for entry in NAVIGATION
    ]
    return html.Header(
        [
            html.Span("fcdash", className="brand"),
            html.Nav(entries, **build_aria_label("Pages")),
            html.Div(id="jobs"),
            html.Button("Code", id="show-code", className="button", title="This view as code"),
            dmc.ColorSchemeToggle(
                lightIcon=html.Span(className="icon sun"),
                darkIcon=html.Span(className="icon moon"),
                variant="subtle",
                **build_aria_label("Switch between light and dark"),
            ),
        ],
        className="shell",
    )


def _build_menu(title: str, paths: list[str]) -> html.Div:
    links = html.Div([_build_link(path) for path in paths], role="group", **build_aria_label(title))
    return html.Div([html.Span(title), links], className="menu")


def _build_link(path: str) -> html.A:
    page = PAGES[path]
    attributes = build_data_attributes(page=path, settings=page.shares_settings_with or path)
    return html.A(page.title, href=path, **attributes)
