"""Properties of every page: it fits the window in both themes, and works by keyboard."""

import re

import pytest
from playwright.sync_api import expect

from fcdash.study import workspace
from fcdash.web.pages import PAGES
from tests.export import small_study

# Tab reaches only the selected radio button or tab; arrow keys reach the others.
CONTROLS = """:is(a[href], button, summary, input, [role=slider]):not(
  [type=hidden], :disabled, [tabindex="-1"], [type=radio]:not(:checked), .ag-root-wrapper *)"""
TRACK_FOCUS = """(selector) => {
  window.unfocused = new Set([...document.querySelectorAll(selector)]
    .filter((control) => control.checkVisibility({ visibilityProperty: true })));
  addEventListener("focusin", (event) => unfocused.delete(event.target));
  return unfocused.size;
}"""
UNNAMED_CONTROL = re.compile(
    r"^\s*- (button|link|slider|textbox|combobox|checkbox|switch|radio|tab)( \[\w+\])*(:.*)?$", re.M
)
LIST_OVERFLOWS = """() =>
  [document.documentElement, ...document.querySelectorAll("aside, nav, .card")]
  .filter((box) => box.scrollWidth > box.clientWidth + 1)
  .map((box) => box.ariaLabel ?? box.tagName)"""
LIST_BACKGROUNDS = """() =>
  [...document.querySelectorAll("main [data-state=drawn] .main-svg:first-child")]
  .filter((plot) => plot.checkVisibility()).map((plot) => plot.style.backgroundColor)
  .concat(getComputedStyle(document.querySelector("header.shell")).backgroundColor)"""


@pytest.fixture(scope="module")
def study_id(tmp_path_factory):
    files = small_study.write_files(tmp_path_factory.mktemp("files"))
    return workspace.create_study(*files, label=small_study.LABEL, tr=2)


@pytest.mark.parametrize("path", PAGES)
def test_a_page_fits_in_both_themes_and_works_by_keyboard(dashboard, study_id, path):
    page = dashboard.open(path, study=study_id, repeats=1).page
    if path not in ("data", "report"):
        main_figure = page.locator("main [data-kind=plot][data-state=drawn]:visible").first
        expect(main_figure).to_be_in_viewport(ratio=0.99)

    assert set(page.evaluate(LIST_BACKGROUNDS)) == {"rgb(255, 255, 255)"}
    page.get_by_label("Switch between light and dark").press("Enter")
    page.wait_for_function(
        f"() => ({LIST_BACKGROUNDS})().every((colour) => colour === 'rgb(27, 31, 38)')"
    )

    page.set_viewport_size({"width": 1024, "height": 720})
    for summary in page.locator("aside summary").all():
        summary.press("Enter")
    assert dashboard.wait_until_idle().page.evaluate(LIST_OVERFLOWS) == []
    assert not UNNAMED_CONTROL.findall(page.locator("body").aria_snapshot())

    page.get_by_role("link", name="Data", exact=True).focus()
    for _ in range(page.evaluate(TRACK_FOCUS, CONTROLS) + 20):
        page.keyboard.press("Tab")
    assert page.evaluate("[...unfocused].map((control) => control.outerHTML)") == []
