"""The Data page: import files, review how they were read, and correct the import options."""

from contextlib import suppress
from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, html

from fcdash.analyses.overview import overview
from fcdash.analyses.quality import QualityParameters, quality
from fcdash.errors import InputError
from fcdash.features.variables import list_colouring_columns, list_grouping_columns
from fcdash.io.records import FileIndex
from fcdash.study import workspace
from fcdash.study.model import Study
from fcdash.study.workspace import StudyMetadata
from fcdash.web.components.controls import Controls, build_data_attributes, build_tabs, show_when
from fcdash.web.components.layout import SCAN_SECTION, build_page_layout, build_study_controls
from fcdash.web.components.panels import Panels, build_collapsible, build_row
from fcdash.web.page import Page, Section
from fcdash.web.pages.data import library, names, review, settings, widgets
from fcdash.web.pages.data.routes import routes
from fcdash.web.view import View

STUDY_TABS = {"overview": "Overview", "participants": "Participants", "quality": "Quality"}
WORKSPACE_TABS = {"add": "Files", "new": "New study", "studies": "All studies"}


def build_layout(view: View) -> html.Div | html.Main:
    try:
        metadata = workspace.read_metadata(view.get("study") or "")
    except InputError:
        return library.build_welcome_page()
    try:
        file_index, study = workspace.read_file_index(metadata.id), view.study
    except InputError as error:
        return _build_problem_layout(view, metadata, error)

    options, unfiltered_study = metadata.draft_options, workspace.open_unfiltered_study(metadata.id)
    panels = Panels("overview")
    tab_titles = STUDY_TABS | WORKSPACE_TABS
    if metadata.simulated:
        del tab_titles["add"]
    exclusions = widgets.build_multi_select(options, "exclude", study.scans.index)
    return build_page_layout(
        view,
        controls=[
            show_when(
                *settings.build_import_controls(options, study),
                *settings.build_feature_controls(options, study),
                tab="overview",
            ),
            show_when(
                *settings.build_column_controls(options, unfiltered_study), tab="participants"
            ),
            show_when(*_build_quality_controls(view), tab="quality"),
            show_when(exclusions, tab=["overview", "quality"]),
            show_when(
                *settings.build_cleaning_controls(options, study, file_index), tab="overview"
            ),
        ],
        results=[
            build_tabs(tab_titles),
            library.build_status_bar(),
            review.build_change_card(metadata),
            show_when(*_build_overview_tab(panels, metadata, study), tab="overview"),
            show_when(
                *_build_participants_tab(panels, metadata, unfiltered_study), tab="participants"
            ),
            show_when(*_build_quality_tab(Panels("quality")), tab="quality"),
            *_build_workspace_tabs(metadata, file_index, panels.build_grid("files", "Files")),
        ],
    )


def _build_workspace_tabs(
    metadata: StudyMetadata, file_index: FileIndex, file_grid: Any
) -> list[Any]:
    file_cards = library.build_file_cards(metadata, file_index)
    return [
        show_when(*file_cards, file_grid, review.build_history_card(metadata), tab="add"),
        show_when(*library.build_new_study_cards(), tab="new"),
        show_when(library.build_study_list(), tab="studies"),
    ]


def _build_quality_controls(view: View) -> list[Any]:
    controls, study = Controls(view, QualityParameters), view.study
    label = study.roles.label or "None"
    return [
        controls.build_select("by", list_grouping_columns(study), empty=study.roles.site or label),
        controls.build_select("colour", list_colouring_columns(study), empty=label),
    ]


def _build_next_steps(metadata: StudyMetadata, study: Study) -> html.Div:
    """Build links to the pages that apply to this study."""
    roles = study.roles
    has_repeats = roles.person and study.scans[roles.person].duplicated().any()
    pages = [
        ("subtypes", "Find subtypes", True),
        ("statistics", "Test group differences", roles.label),
        ("classification", "Tell the groups apart", roles.label),
        ("reliability", "Compare scanners" if roles.site else "Check reliability", has_repeats),
        ("connectivity", "See the connectivity", study.series),
    ]
    steps: list[Any] = [
        html.A(
            title,
            href=page,
            className="button" if index else "button primary",
            **build_data_attributes(page=page),
        )
        for index, (page, title, is_applicable) in enumerate(pages)
        if is_applicable
    ]
    if not (study.import_summary.join or roles.label or metadata.simulated):
        steps.insert(
            1, library.build_upload_button("Add a participants table", "add", "participants")
        )
    return html.Div([html.Span("Next"), *steps], className="next")


def _build_overview_tab(panels: Panels, metadata: StudyMetadata, study: Study) -> list[Any]:
    return [
        panels.build_answer(_build_next_steps(metadata, study)),
        panels.build_findings("How it was read"),
        build_row(
            panels.build_table("left_out", "Excluded", grow=1.5),
            panels.build_plot("holes", "Keep scans or regions", height=210),
        ),
        panels.build_table("assumed", "Assumed or noticed"),
        panels.build_grid("features", "Features", "Every other column describes the scans."),
        panels.build_grid(
            "scans", "Scans", "Click a scan for its carpet plot." if study.series else ""
        ),
        panels.build_table("unused_files", "Files not used"),
        build_collapsible("Regions", panels.build_grid("regions", "Regions")),
    ]


def _build_participants_tab(panels: Panels, metadata: StudyMetadata, study: Study) -> list[Any]:
    cards = [
        panels.build_status(),
        build_row(
            panels.build_grid(
                "matches", "Scans and their rows", "The unmatched come first.", grow=3
            ),
            panels.build_grid("spare_rows", "Rows without a scan"),
        ),
        names.build_name_editor(study),
        panels.build_table(
            "columns", "Columns", "Text is read as groups, and numbers as measurements."
        ),
    ]
    return cards if metadata.simulated else [library.build_table_uploads("participants"), *cards]


def _build_quality_tab(panels: Panels) -> list[Any]:
    return [
        panels.build_answer(),
        build_row(
            panels.build_plot("similarity", "Similarity to the mean", "Click a scan to open it."),
            panels.build_plot("motion", "Motion", "Bars are medians."),
        ),
        build_row(
            panels.build_plot("volumes", "Length", height=240),
            panels.build_plot("censored_share", "Censoring", height=240),
            panels.build_plot("missing_regions", "Missing regions", height=240),
        ),
        panels.build_grid("quality", "Quality of each scan", "Click a scan to open it."),
        build_collapsible("Means by group", panels.build_table("by_group", "Means by group")),
    ]


def _build_problem_layout(view: View, metadata: StudyMetadata, problem: InputError) -> html.Div:
    """Build the page of a stored study that cannot be analysed until `problem` is resolved."""
    file_index = FileIndex()
    with suppress(InputError):  # the problem may be that it is damaged
        file_index = workspace.read_file_index(metadata.id)
    cards = review.build_problem_cards(metadata, problem, file_index)
    if metadata.problem and not metadata.ambiguous_option:
        cards.append(library.build_table_uploads("participants", "regions"))
    main = [
        build_tabs({"overview": "Overview"} | WORKSPACE_TABS),
        library.build_status_bar(),
        review.build_change_card(metadata),
        show_when(*cards, tab="overview"),
        *_build_workspace_tabs(metadata, file_index, None),
    ]
    controls = show_when(*settings.build_import_controls(metadata.options, None), tab="overview")
    sidebar = html.Aside([*build_study_controls(view), controls])
    return html.Div([sidebar, html.Main(main)], className="page-layout")


def register_callbacks(app: Dash) -> None:
    app.server.register_blueprint(routes)
    app.clientside_callback(
        ClientsideFunction("fcdash", "handleSettingInput"),
        Input({"setting": ALL}, "value"),
        Input({"setting_switch": ALL}, "checked"),
        Input({"rename": ALL}, "value"),
        Input({"choice": ALL}, "value"),
        prevent_initial_call=True,
    )


SECTIONS = {"overview": Section(overview), "quality": Section(quality), **SCAN_SECTION}
PAGE = Page("data", "Data", build_layout, SECTIONS, register_callbacks=register_callbacks)
