"""Controls for import options. Unlike the view's controls, they are stored with the study."""

from collections.abc import Iterable
from typing import Any

import dash_mantine_components as dmc
from dash import html

from fcdash.study.options import Options
from fcdash.web.components.controls import (
    MAX_LISTED_OPTIONS,
    MAX_UNSEARCHABLE_OPTIONS,
    build_aria_label,
    build_data_attributes,
    build_option_items,
)

FIELDS = Options.model_fields


def build_select(name: str, choices: Iterable[str], value: str) -> html.Div:
    items = build_option_items(choices)
    props = {
        "data": items,
        "searchable": len(items) > MAX_UNSEARCHABLE_OPTIONS,
        "allowDeselect": False,
    }
    return _build_option_control(dmc.Select, name, value, limit=MAX_LISTED_OPTIONS, **props)


def build_multi_select(options: Options, name: str, choices: Iterable[str]) -> html.Div:
    selected = list(getattr(options, name))
    items = build_option_items(dict.fromkeys([*selected, *choices]).keys())
    props = {"data": items, "placeholder": "None", "searchable": True}
    return _build_option_control(dmc.MultiSelect, name, selected, limit=MAX_LISTED_OPTIONS, **props)


def build_tags_input(options: Options, name: str, suggestions: list[str]) -> html.Div:
    props = {"data": suggestions, "placeholder": "None", "limit": MAX_LISTED_OPTIONS}
    return _build_option_control(dmc.TagsInput, name, list(getattr(options, name)), **props)


def build_number_input(options: Options, name: str, placeholder: str) -> html.Div:
    """Use a text input, so that a half-typed number is never sent and a decimal comma works."""
    value = getattr(options, name)
    return build_text_input(name, f"{value:g}" if value else "", placeholder)


def build_text_input(name: str, value: str, placeholder: str) -> html.Div:
    return _build_option_control(dmc.TextInput, name, value, placeholder=placeholder, debounce=True)


def build_switch(options: Options, name: str) -> html.Div:
    value = getattr(options, name)
    label = build_aria_label(FIELDS[name].title)
    return wrap_widget(
        name, dmc.Switch(id={"setting_switch": name}, checked=value, size="xs", **label), value
    )


def wrap_widget(name: str, widget: Any, value: Any, *title_suffix: Any) -> html.Div:
    """Add the option's title and description; `value` is what the widget displays at first."""
    title = html.Div([html.Span(FIELDS[name].title), *title_suffix], className="title")
    return html.Div(
        [title, widget, html.P(FIELDS[name].description)],
        className="control",
        **build_data_attributes(setting={"name": name, "storedValue": value}),
    )


def build_post_button(
    label: str, action: str, *, primary: bool = False, **data: Any
) -> html.Button:
    """Return a button that posts `body`, or else the page's form values, to a study's route."""
    attributes = build_data_attributes(post=f"studies/{{study}}/{action}", **data)
    return html.Button(label, className="button primary" if primary else "button", **attributes)


def _build_option_control(component: Any, name: str, value: Any, **props: Any) -> html.Div:
    label = build_aria_label(FIELDS[name].title)
    return wrap_widget(
        name, component(id={"setting": name}, value=value, size="xs", **label, **props), value
    )
