"""Where studies come from (files, demos, ABIDE), and the list of those stored."""

from typing import Any

import dash_mantine_components as dmc
from dash import html

from fcdash.datasets.downloads import ABIDE_ATLASES, ABIDE_SITES, ABIDE_TERMS
from fcdash.datasets.simulations import DEMOS
from fcdash.export.pins import list_pins
from fcdash.formatting import format_count, format_list
from fcdash.io.atlases import ATLASES
from fcdash.io.records import FileIndex
from fcdash.study.workspace import StudyMetadata, list_studies
from fcdash.web.components.controls import (
    MAX_LISTED_OPTIONS,
    build_aria_label,
    build_data_attributes,
    build_option_items,
)
from fcdash.web.pages.data.widgets import build_post_button

SUPPORTED_FORMATS = (
    "CSV, TSV, text, .1D, .netts, .mat, .npy, .xlsx and CIFTI series; connectivity matrices; "
    "FreeSurfer and ENIGMA tables"
)


ABIDE_QUALITY_FILTERS = {"checked": "Passed quality ratings", "all": "All scans"}


def build_welcome_page() -> html.Main:
    heading = [
        html.H1("Do your scans fall into groups?"),
        html.P("Cluster, compare and classify fMRI connectivity, with every result beside chance."),
    ]
    studies = build_study_list() if list_studies() else None
    return html.Main(
        [html.Header(heading), build_status_bar(), *build_new_study_cards(), studies],
        className="welcome",
    )


def build_status_bar() -> html.Div:
    return html.Div(id="import-status", className="status", role="status")


def build_new_study_cards() -> list[Any]:
    demos = [
        html.Button(
            [html.Strong(demo.title), html.Span(demo.description)],
            className="card demo",
            **build_data_attributes(post=f"studies/demo/{name}", then=demo.page),
        )
        for name, demo in DEMOS.items()
    ]
    return [
        _build_drop_zone(
            "Drop your time series here",
            "Files, a folder or a zip, with a participants table if you have one. They stay on "
            "this server.",
            "new",
        ),
        html.H2(
            ["Or try a demo", html.Span("Simulated data", className="simulated")],
            className="divider",
        ),
        html.Div(demos, className="demos"),
        _build_abide_card(),
    ]


def build_file_cards(metadata: StudyMetadata, file_index: FileIndex) -> list[Any]:
    drop_zone = _build_drop_zone(
        f"Add to {metadata.name}",
        "More scans, corrected copies, confounds or tables. You see the effect before it applies.",
        "add",
    )
    file_select = dmc.MultiSelect(
        id={"choice": "files"},
        data=list(dict.fromkeys(record.file for record in file_index.items)),
        placeholder="Files to remove",
        searchable=True,
        limit=MAX_LISTED_OPTIONS,
        size="xs",
        **build_aria_label("Files to remove"),
    )
    removal = html.Div([build_post_button("Remove files", "remove-files"), file_select])
    return [
        drop_zone,
        build_table_uploads("participants", "regions", "tables"),
        html.Section(removal, className="card actions removal"),
    ]


def build_table_uploads(*roles: str) -> html.Section:
    descriptions = {
        "participants": (
            "Choose a participants table",
            "CSV, TSV or xlsx, a row per scan or person. It replaces or extends the current one.",
        ),
        "regions": ("Choose a region table", "Name, x, y, z and network; or an atlas image."),
        "tables": ("Add a feature table", "A row per scan, such as cortical thickness."),
    }
    rows = [
        html.Div(
            [
                build_upload_button(descriptions[role][0], "add", role),
                html.Span(descriptions[role][1]),
            ]
        )
        for role in roles
    ]
    if "regions" in roles:
        atlas = dmc.Select(
            id={"choice": "regions"},
            data=build_option_items(ATLASES),
            placeholder="Atlas",
            searchable=True,
            size="xs",
            **build_aria_label("Atlas"),
        )
        use_button = build_post_button("Use as the region table", "atlas")
        rows.append(
            html.Div(
                [
                    atlas,
                    use_button,
                    html.Span(
                        "Schaefer, AAL and Harvard-Oxford are downloaded by nilearn, under their "
                        "authors' terms."
                    ),
                ]
            )
        )
    return html.Section(rows, className="card actions")


def build_study_list() -> html.Section:
    head = html.Tr([html.Th(title) for title in ("Name", "Size", "Added", "")])
    table = html.Table(
        [html.Thead(head), html.Tbody([_build_study_row(metadata) for metadata in list_studies()])],
        className="plain",
    )
    header = html.Header([html.H2("Studies"), html.P("Type over a name to change it.")])
    return html.Section(
        [header, html.Div(table, className="body")],
        className="card studies",
        **build_aria_label("Studies"),
    )


def _build_study_row(metadata: StudyMetadata) -> html.Tr:
    name = dmc.TextInput(
        id={"rename": metadata.id},
        value=metadata.name,
        debounce=True,
        size="xs",
        **build_aria_label(f"Name of {metadata.name}"),
    )
    regions = f", {format_count(metadata.n_regions, 'region')}" if metadata.n_regions else ""
    size = (
        "Needs your attention"
        if metadata.problem
        else format_count(metadata.n_scans, "scan") + regions
    )
    badge = html.Span("Simulated data", className="simulated") if metadata.simulated else None
    actions = [
        html.A("Open", href=f"data?study={metadata.id}", className="button"),
        html.A("Export", href=f"export/study/{metadata.id}", className="button")
        if not metadata.problem
        else None,
        html.Button(
            "Delete",
            className="button",
            **build_data_attributes(
                post=f"studies/{metadata.id}/delete", confirm=_describe_deletion(metadata)
            ),
            **build_aria_label(f"Delete {metadata.name}"),
        ),
    ]
    cells = [
        html.Td(
            name,
            **build_data_attributes(
                setting={"name": f"rename {metadata.id}", "storedValue": metadata.name}
            ),
        ),
        html.Td([size, " ", badge]),
        html.Td(metadata.created[:10]),
        html.Td(actions),
    ]
    return html.Tr(cells)


def _describe_deletion(metadata: StudyMetadata) -> str:
    parts = ["its copy of the scans and tables", "its settings", "its cached results"]
    if pin_count := len(list_pins(metadata.id)):
        parts.append(f"the report's {format_count(pin_count, 'pinned figure')}")
    return (
        f"Delete {metadata.name}? This permanently deletes {format_list(parts)}. Export it first "
        "to keep a copy. Your original files are not touched."
    )


def _build_drop_zone(title: str, detail: str, into: str) -> html.Section:
    buttons = [
        build_upload_button("Choose files", into, primary=True),
        build_upload_button("Choose a folder", into, is_directory=True),
    ]
    if into == "new":  # for a table that would be inferred to be a participants table
        buttons.append(build_upload_button("Start from a feature table", into, "tables"))
    return html.Section(
        [html.H2(title), html.P(detail), html.Div(buttons), html.Small(SUPPORTED_FORMATS)],
        className="drop",
        **build_data_attributes(drop=into),
    )


def build_upload_button(
    label: str,
    into: str,
    role: str = "series",
    *,
    is_directory: bool = False,
    primary: bool = False,
) -> html.Button:
    choice = {"into": into, "role": role, "isDirectory": is_directory}
    return html.Button(
        label,
        className="button primary" if primary else "button",
        **build_data_attributes(upload=choice),
    )


def _build_abide_card() -> html.Section:
    controls = [
        dmc.Select(
            id={"choice": "atlas"},
            data=build_option_items(ABIDE_ATLASES),
            value="cc200",
            allowDeselect=False,
            size="xs",
            **build_aria_label("ABIDE atlas"),
        ),
        dmc.MultiSelect(
            id={"choice": "sites"},
            data=build_option_items(ABIDE_SITES),
            value=[],
            placeholder="All sites",
            size="xs",
            **build_aria_label("ABIDE sites"),
        ),
        dmc.Select(
            id={"choice": "quality"},
            data=build_option_items(ABIDE_QUALITY_FILTERS),
            value="checked",
            allowDeselect=False,
            size="xs",
            **build_aria_label("ABIDE quality filter"),
        ),
        html.Button(
            "Download ABIDE", className="button", **build_data_attributes(post="studies/abide")
        ),
    ]
    header = html.Header(
        [
            html.H2("Or download real data"),
            html.P(
                "Autism and controls: 871 of 1,035 scans passed quality ratings. Needs a network."
            ),
        ]
    )
    body = html.Div([html.Div(controls), html.P(ABIDE_TERMS)], className="body")
    return html.Section([header, body], className="card download")
