"""The editor for the display names of columns and groups. assets/js/names.js adds its inputs."""

from typing import Any

from dash import html

from fcdash.features.variables import MAX_GROUPS, is_numeric_column
from fcdash.io.participants.columns import MAX_CATEGORY_CODES
from fcdash.study.model import Study
from fcdash.web.components.controls import build_aria_label, build_data_attributes
from fcdash.web.components.panels import build_collapsible
from fcdash.web.pages.data.widgets import build_post_button


def build_name_editor(study: Study) -> html.Section | None:
    """Build a row of inputs per column: first those with a role, and the others collapsed."""
    columns = [name for name in study.scans if name not in study.options.derived_columns]
    role_columns = [name for name in dict.fromkeys(vars(study.roles).values()) if name in columns]
    other_columns = [name for name in columns if name not in role_columns]
    if not columns:
        return None
    body: list[Any] = [_build_rows(study, role_columns)]
    if other_columns:
        body.append(build_collapsible("Other columns", _build_rows(study, other_columns)))
    names = study.options.model_dump(include={"column_names", "group_names"})
    body.append(build_post_button("Save the names", "names", primary=True, body=names))
    hint = "For figures, tables and filters. Groups with equal names are merged."
    header = html.Header([html.H2("Names"), html.P(hint)])
    return html.Section(
        [header, html.Div(body, className="body")],
        className="card names",
        **build_aria_label("Names"),
    )


def _build_rows(study: Study, columns: list[str]) -> html.Div:
    rows = [(study.options.get_source_name(name), _list_codes(study, name)) for name in columns]
    return html.Div(**build_data_attributes(name_rows=rows))


def _list_codes(study: Study, column: str) -> list[str]:
    """List the groups of `column` as the participants table spells them, if they can be named."""
    if is_numeric_column(study, column):
        return []
    names = study.options.group_names.get(study.options.get_source_name(column), {})
    codes = set(map(str, study.scans[column].dropna())) - set(names.values()) | names.keys()
    has_role = column in (study.roles.label, study.roles.site)
    if len(codes) > (MAX_GROUPS if has_role else MAX_CATEGORY_CODES):
        return []
    return sorted(codes, key=lambda code: (len(code), code))
