"""Takes the docs' screenshots, of simulated data alone: `python -m docs.screenshots`."""

import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

from fcdash.datasets.simulations import DEMOS
from tests.browser.driver import PROJECT_ROOT, TIMEOUT_MS, Dashboard, Server, launch_browser

IMAGES = Path(__file__).parent / "images"


def save_screenshot(dashboard, name):
    dashboard.page.mouse.move(0, 0)
    expect(dashboard.page.locator("#toast")).to_be_hidden(timeout=TIMEOUT_MS)
    expect(dashboard.page.locator("#jobs")).to_be_empty(timeout=TIMEOUT_MS)
    content = dashboard.wait_until_idle().page.screenshot(animations="disabled")
    image = Image.open(BytesIO(content)).convert("RGB")
    image.save(IMAGES / f"{name}.png", optimize=True)


def open_demo(dashboard, title):
    dashboard.go_to_page("Data").open_tab("New study")
    dashboard.page.get_by_role("button", name=title).click()
    dashboard.page.wait_for_url(lambda url: "/data" not in url)
    return dashboard.wait_until_idle()


def capture_pages(dashboard):
    dashboard.open().upload(PROJECT_ROOT / "data/simulated", "Choose a folder")
    save_screenshot(dashboard.wait_for_answer("24 usable"), "data")
    save_screenshot(open_demo(dashboard, DEMOS["subtypes"].title), "subtypes")
    dashboard.pin("Map of scans")
    dashboard.pin("Choice of k")
    dashboard.go_to_page("Report").page.get_by_role("button", name="Combine with Figure 1").click()
    dashboard.get_panel("Figure 1. Map of scans, Choice of k").wait_for()
    save_screenshot(dashboard, "report")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as home,
        Server(Path(home, "log"), home=home) as server,
        sync_playwright() as playwright,
        Dashboard(launch_browser(playwright), server) as dashboard,
    ):
        capture_pages(dashboard)
