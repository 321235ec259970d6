"""A server process and a browser tab, driven as a user would. The benchmarks use them too."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

PROJECT_ROOT = Path(__file__).parents[2]
SERVE_COMMAND = ("fcdash", "serve", "--port", "0", "--no-browser")
TIMEOUT_MS = 120_000
VIEWPORT = {"width": 1440, "height": 900}
IS_IDLE = """() => document.querySelector('#page[aria-busy=false][data-idle=true]') &&
  !document.querySelector('[data-importing]') &&
  ![...document.querySelectorAll('[data-section][aria-busy=true]')]
    .some((panel) => !panel.closest('[hidden], details:not([open])'))"""
GET_TRACES = """async (element) => {
  const { prefix } = document.documentElement.dataset;
  const { getPanel } = await import(`${prefix}assets/js/panels.js`);
  return getPanel(element).figure.data;
}"""


def launch_browser(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"))


class Server:
    """Runs `python -m *command` with `settings` as FCDASH_* variables, logging to `log`."""

    def __init__(self, log, command=SERVE_COMMAND, **settings):
        self.log = Path(log)
        variables = {f"FCDASH_{name.upper()}": str(value) for name, value in settings.items()}
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", *command],
                cwd=PROJECT_ROOT,
                env=os.environ | variables,
                stdout=output,
                stderr=output,
            )
        while not (match := re.search(r"(http://\S+/)\?token=(\S+)\n", self.log.read_text())):
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.05)
        self.url, self.token = match.groups()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()


class Dashboard:
    """A browser tab. `problems` collects console errors and requests to other servers."""

    def __init__(self, browser, server, **context_options):
        self.server, self.problems = server, []
        self.context = browser.new_context(viewport=VIEWPORT, **context_options)
        self.context.set_default_timeout(TIMEOUT_MS)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.problems.append(str(error.stack)))
        self.page.on("console", self._record_console_error)
        self.page.on("request", self._record_external_request)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.close()

    def reset(self):
        """Forget the view and settings, but keep the renderer with its compiled scripts."""
        self.page.unroute_all(behavior="ignoreErrors")
        self.page.goto(f"{self.server.url}health")
        self.page.evaluate("sessionStorage.clear(), localStorage.clear()")
        self.page.set_viewport_size(VIEWPORT)
        self.page.mouse.move(0, 0)
        self.problems.clear()

    def open(self, path="", **view):
        query = urlencode(view | {"token": self.server.token}, doseq=True)
        self.page.goto(f"{self.server.url}{path}?{query}")
        return self.wait_until_idle()

    def go_to_page(self, title):
        navigation = self.page.get_by_role("navigation")
        link = self.page.get_by_role("link", name=title)
        for menu in navigation.locator(".menu", has=link).all():
            menu.hover()
        navigation.locator(link).click()
        self.page.mouse.move(0, 0)  # closes the menu
        return self.wait_until_idle()

    def wait_until_idle(self):
        """Wait until every displayed panel shows the result of the current view."""
        self.page.evaluate("new Promise((resolve) => setTimeout(resolve, 50))")
        self.page.wait_for_function(IS_IDLE, polling=50)
        return self

    @property
    def view(self):
        query = parse_qs(urlsplit(self.page.url).query)
        return {key: ",".join(values) for key, values in query.items()}

    @property
    def answer(self):
        return self.page.locator(".answer:visible").first.inner_text()

    def get_panel(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def get_text(self, title):
        return " ".join(self.get_panel(title).inner_text().split())

    def get_traces(self, title):
        return self.get_panel(title).evaluate(GET_TRACES)

    def choose(self, control, option):
        self.page.get_by_label(control, exact=True).first.click()
        self.page.get_by_role("option", name=option, exact=True).click()
        return self.wait_until_idle()

    def drag(self, title, fraction):
        """Drag a slider's thumb to `fraction` of its track."""
        slider = self.page.get_by_role("slider", name=title, exact=True)
        slider.hover()
        track = slider.evaluate(
            "(slider) => slider.closest('.control, .mantine-Slider-root').getBoundingClientRect()"
        )
        x, y = track["x"] + fraction * track["width"], slider.bounding_box()["y"]
        self.page.mouse.down()
        self.page.mouse.move(x, y, steps=8)
        self.page.mouse.up()
        return self.wait_until_idle()

    def open_tab(self, title):
        self.page.get_by_role("tab", name=title).click()
        return self.wait_until_idle()

    def upload(self, files, button="Choose files"):
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name=button).first.click()
        chooser.value.set_files(files)
        return self

    def wait_for_answer(self, text):
        self.page.locator(".answer:visible", has_text=text).wait_for()
        return self.wait_until_idle()

    def pin(self, title):
        self.get_panel(title).get_by_role("button", name="Export").click()
        with self.page.expect_response("**/export/pin/**") as response:
            self.page.get_by_role("button", name="Pin to report").click()
        return response.value

    def download(self, label):
        return self._click_download(self.page.get_by_role("button", name=label))

    def download_csv(self, title):
        return self._click_download(self.get_panel(title).get_by_role("button", name="CSV"))

    def export(self, title, file_format, *choices):
        self.get_panel(title).get_by_role("button", name="Export").click()
        for choice in choices:
            self.page.get_by_label(choice).check()
        return self._click_download(self.page.get_by_role("button", name=file_format, exact=True))

    def _click_download(self, button):
        with self.page.expect_download() as download:
            button.click()
        assert re.fullmatch(r"\w[\w-]*\.\w+", download.value.suggested_filename)
        return download.value.path()

    def _record_console_error(self, message):
        # Chromium requests the default icon for the plain text that `reset` opens.
        if message.type == "error" and not message.location["url"].endswith("/favicon.ico"):
            self.problems.append(message.text)

    def _record_external_request(self, request):
        if not request.url.startswith((self.server.url, "blob:", "data:")):
            self.problems.append(request.url)
