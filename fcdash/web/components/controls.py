"""Controls, each bound to one URL key. Titles, help and ranges come from the parameter model.

A control is rendered at its default; assets/js/controls.js parses the URL and sets its value.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component
from pydantic import BaseModel

from fcdash.export.headings import format_title
from fcdash.validation import get_literal_values
from fcdash.web.view import View

type Options = Mapping[str, str] | Iterable[str]  # labels by value, or values without labels

MAX_LISTED_OPTIONS = 200
MAX_UNSEARCHABLE_OPTIONS = 10
MAX_SEGMENTS = 3
MAX_SEGMENT_CHARACTERS = 24


def build_data_attributes(**values: Any) -> dict[str, Any]:
    """Return `data-*` attributes: strings unchanged, None omitted, other values as JSON."""
    return {
        f"data-{name.replace('_', '-')}": value if isinstance(value, str) else json.dumps(value)
        for name, value in values.items()
        if value is not None
    }


def build_aria_label(label: str | None) -> dict[str, Any]:
    return {"aria-label": label}


def show_when(
    *children: Any, or_when: dict[str, str] | None = None, **conditions: str | list[str] | bool
) -> html.Div:
    """Show `children` while each key has one of its listed values; True matches any value.

    `or_when` holds alternative conditions. Hidden panels are not computed.
    """
    alternatives = [conditions, or_when] if or_when else [conditions]
    return html.Div(list(children), className="when", **build_data_attributes(when=alternatives))


def build_view_button(label: str, **changes: Any) -> html.Button:
    """Return a button that sets keys of the view; None deletes a key."""
    return html.Button(label, className="button", **build_data_attributes(set=changes))


def build_action_button(label: str, path: str, accept: str = "") -> html.Button:
    """Return a button that POSTs to `path`, with the view as the query string.

    With `accept` (such as ".fcmodel") it asks for a file, and sends it as `request.files["file"]`.
    The response is an attachment to download, or a dict after which the page is rendered again,
    with the optional keys `message` (to display), `view` (changes to apply) and `undo` (the path
    and query to POST for the Undo button, whose response has the same form).
    """
    attributes = build_data_attributes(action={"path": path, "accept": accept})
    return html.Button(label, className="button", **attributes)


def build_page_link(label: str, page: str, **changes: Any) -> html.A:
    """Return a link to `page` that keeps the shared keys of the view and sets `changes`."""
    attributes = build_data_attributes(page=page, changes=changes)
    return html.A(label, href=page, className="button", **attributes)


def build_tabs(options: Mapping[str, str]) -> html.Div:
    """Return a tab bar. Wrap each tab's content in `show_when(..., tab=value)`."""
    default = next(iter(options))
    tab_list = dmc.TabsList([dmc.TabsTab(label, value=value) for value, label in options.items()])
    widget = dmc.Tabs(tab_list, id={"control": "tab"}, value=default)
    return bind_control("tab", "tabs", widget, default, options=list(options))


def bind_control(key: str, kind: str, content: Any, default: Any, **settings: Any) -> html.Div:
    """Wrap `content` in the element by which assets/js/controls.js binds it to `key`."""
    control = {"key": key, "kind": kind, "default": default, "displayedValue": default} | settings
    return html.Div(content, className=f"control {kind}", **build_data_attributes(control=control))


def build_option_items(options: Options) -> list[Any]:
    labels = options if isinstance(options, Mapping) else {value: value for value in options}
    return [{"value": str(value), "label": str(label)} for value, label in labels.items()]


def build_multi_select_widget(
    key: str, options: Options, value: list[str], title: str | None, placeholder: str
) -> dmc.MultiSelect:
    return dmc.MultiSelect(
        id={"control": key},
        data=build_option_items(options),
        value=value,
        placeholder=placeholder,
        searchable=True,
        limit=MAX_LISTED_OPTIONS,
        size="xs",
        **build_aria_label(title),
    )


@dataclass
class Controls:
    """Builds the controls for the fields of `model`."""

    view: View
    model: type[BaseModel]

    def build_select(
        self,
        key: str,
        options: Options | None = None,
        default: str | None = None,
        empty: str = "",
        reset_by: Iterable[str] = (),
    ) -> html.Div:
        """Return a single-choice control. If `empty` is given, it is clearable and shows that text.

        `Result.ranges` replaces the options, and `Result.chosen` gives the automatic choice.
        """
        field = self.model.model_fields[key]
        items = build_option_items(self._get_literal_options(key) if options is None else options)
        is_literal, value = get_origin(field.annotation) is Literal, self.view.get(key)
        if value and items and not is_literal and all(item["value"] != value for item in items):
            items += build_option_items([value])  # otherwise the widget displays its default
        if not default:
            default = None if field.default is None else str(field.default)
        props = {"id": {"control": key}, "data": items, "value": default, "size": "xs"}
        props |= build_aria_label(field.title)
        fits_in_segments = (
            1 < len(items) <= MAX_SEGMENTS
            and sum(len(item["label"]) for item in items) <= MAX_SEGMENT_CHARACTERS
        )
        widget: Component
        if fits_in_segments and options is None and default:
            widget = dmc.SegmentedControl(fullWidth=True, **props)
        else:
            widget = dmc.Select(
                searchable=not 0 < len(items) <= MAX_UNSEARCHABLE_OPTIONS,
                limit=MAX_LISTED_OPTIONS,
                clearable=bool(empty),
                clearButtonProps=build_aria_label(f"Clear {field.title}"),
                allowDeselect=False,
                placeholder=empty,
                **props,
            )
        content = self._add_labels(key, widget)
        # Another page may offer a literal value that this one lacks; it is shown as the default.
        values = [item["value"] for item in items] if is_literal else None
        return bind_control(key, "choice", content, default, options=values, resetBy=list(reset_by))

    def build_multi_select(
        self,
        key: str,
        options: Options | None = None,
        empty: str = "All",
        default: Iterable[str] = (),
        extra_default: tuple[str, dict[str, str]] | None = None,
    ) -> html.Div:
        """`extra_default` holds a value and the `show_when` conditions that make it a default."""
        field = self.model.model_fields[key]
        default = [str(value) for value in field.default or default]
        options = self._get_literal_options(key) if options is None else options
        widget = build_multi_select_widget(key, options, default, field.title, empty)
        return bind_control(
            key, "choices", self._add_labels(key, widget), default, extraDefault=extra_default
        )

    def build_slider(
        self,
        key: str,
        low: float | None = None,
        high: float | None = None,
        *,
        auto: str = "Auto",
        reset_by: Iterable[str] = (),
    ) -> html.Div:
        """Return a slider from `low` to `high`, by default the field's bounds.

        `Result.ranges` overrides the bounds. A field without a numeric default shows the value in
        `Result.chosen`, and returns to it by a button labelled `auto` or a change in `reset_by`.
        """
        field = self.model.model_fields[key]
        if low is None:
            low = next((rule.ge for rule in field.metadata if hasattr(rule, "ge")), 0)
        if high is None:
            high = next((rule.le for rule in field.metadata if hasattr(rule, "le")), 1)
        default = field.default if isinstance(field.default, int | float) else None
        accessories: list[Component] = [html.Span(className="readout")]
        if default is None:
            attributes = build_data_attributes(set={key: None})
            accessories.insert(0, html.Button(auto, className="auto", **attributes))
        return bind_control(
            key,
            "slider",
            self._add_labels(key, html.Div(className="track"), *accessories),
            default,
            title=field.title,
            isInteger=float not in (field.annotation, *get_args(field.annotation)),
            range=[low, high],
            resetBy=list(reset_by),
        )

    def build_switch(self, key: str) -> html.Div:
        field = self.model.model_fields[key]
        widget = dmc.Switch(id={"switch": key}, checked=field.default, label=field.title, size="xs")
        return bind_control(key, "switch", [widget, html.P(field.description)], field.default)

    def _get_literal_options(self, key: str) -> dict[str, str]:
        values = get_literal_values(self.model.model_fields[key].annotation)
        return {str(value): format_title(str(value)) for value in values}

    def _add_labels(self, key: str, widget: Component, *accessories: Component) -> list[Component]:
        field = self.model.model_fields[key]
        title = html.Div([html.Span(field.title), *accessories], className="title")
        return [title, widget, html.P(field.description)]
