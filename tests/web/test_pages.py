"""Every panel names a figure or table of its section's analysis."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from fcdash import analyses
from fcdash.errors import InputError
from fcdash.export import pins
from fcdash.study import workspace
from fcdash.web.pages import PAGES
from fcdash.web.shell import render_page
from fcdash.web.view import View
from tests.export import small_study

QUICK_SETTINGS = "repeats=1&subset_repeats=1&orders=2&classifiers=svm"
ANALYSES_SOURCE = "".join(path.read_text() for path in Path(analyses.__file__).parent.rglob("*.py"))


def list_panel_names(layout, section_name, kinds):
    return {
        getattr(component, "data-name")
        for component in layout._traverse()
        if getattr(component, "data-section", None) == section_name
        and getattr(component, "data-kind") in kinds
    }


@pytest.mark.parametrize("path", PAGES)
def test_every_panel_names_a_figure_or_table(study_id, path, quick_power):
    page = PAGES[path]
    view = View.from_query(f"study={study_id}&scan=scan00&{QUICK_SETTINGS}")
    layout = page.layout(view)
    section_names = {getattr(part, "data-section", "scan") for part in layout._traverse()}
    assert section_names - {"scan"} <= set(page.sections)
    for section_name, section in page.sections.items():
        table_names = list_panel_names(layout, section_name, ("table", "grid"))
        assert table_names <= set(section.analysis.tables), section_name
        figure_names = list_panel_names(layout, section_name, ("plot",))
        if figure_names and not section.button(view):  # one behind a button is too slow here
            with suppress(InputError):  # it needs another label, or a saved model
                figure_names -= set(section.compute_result(view).figure_factories)
        # The rest appear only for other data, such as missing regions.
        assert [name for name in figure_names if f'"{name}"' not in ANALYSES_SOURCE] == []


def test_a_renamed_column_in_the_url_resolves_to_its_display_name(tmp_path, shared_workspace):
    study_id = workspace.create_study(
        *small_study.write_files(tmp_path), column_names={small_study.LABEL: "Group"}
    )
    search = f"study={study_id}&label={small_study.LABEL}&colour=deleted"
    _, page_info = render_page({"page": "density", "search": search}).children
    assert page_info.data["column_names"] == {"label": "Group"}


def test_prediction_displays_an_unknown_label_and_its_error(study_id):
    layout = PAGES["classification"].layout(View.from_query(f"study={study_id}&label=deleted"))
    assert {"value": "deleted", "label": "deleted"} in layout[{"control": "label"}].data
    conditions = [json.loads(getattr(part, "data-when", "[{}]"))[0] for part in layout._traverse()]
    assert any("deleted" in condition.get("label", []) for condition in conditions)


def test_an_empty_report_links_to_the_studies_with_pins(study_id, tmp_path, monkeypatch):
    other_id = workspace.create_study(*small_study.write_files(tmp_path))
    monkeypatch.setattr(pins, "list_pins", lambda key: ["pin"] if key == other_id else [])
    layout = PAGES["report"].layout(View.from_query(f"study={study_id}"))
    changes = [json.loads(getattr(part, "data-set", "{}")) for part in layout._traverse()]
    assert [change["study"] for change in changes if "study" in change] == [other_id]
