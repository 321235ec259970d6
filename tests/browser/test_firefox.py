"""A smoke test in the system's Firefox, which Playwright cannot drive, over WebDriver BiDi."""

import json
import re
import shutil
import subprocess

import pytest
from websockets.sync.client import connect

from fcdash.study import workspace
from tests.browser.driver import IS_IDLE
from tests.export import small_study
from tests.waiting import wait_until

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")


class FirefoxTab:
    def __init__(self, socket):
        self.socket = socket
        self.send_command("session.new", capabilities={})
        self.context = self.send_command("browsingContext.getTree")["contexts"][0]["context"]

    def send_command(self, method, **parameters):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        response = json.loads(self.socket.recv(timeout=90))
        assert response["type"] == "success", response
        return response["result"]

    def evaluate_script(self, expression):
        """Return the value of `expression`, which must be a primitive."""
        target = {"context": self.context}
        outcome = self.send_command(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert outcome["type"] == "success", outcome
        return outcome["result"].get("value")

    def wait_until_idle(self):
        wait_until(lambda: self.evaluate_script(f"Boolean(({IS_IDLE})())"))


@pytest.fixture
def tab(tmp_path):
    log = tmp_path / "firefox.log"
    command = [FIREFOX, "--headless", "--profile", tmp_path, "--remote-debugging-port=0"]
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            url = wait_until(lambda: re.search(r"(ws://\S+)\n", log.read_text()))[1]
            with connect(f"{url}/session", proxy=None, max_size=None) as socket:
                yield FirefoxTab(socket)
        finally:
            process.terminate()


def test_a_page_draws_and_follows_a_slider(tab, server, tmp_path):
    study_id = workspace.create_study(*small_study.write_files(tmp_path), label=small_study.LABEL)
    url = f"{server.url}hierarchy?study={study_id}&k=2&token={server.token}"
    viewport = {"width": 1440, "height": 900}
    tab.send_command("browsingContext.setViewport", context=tab.context, viewport=viewport)
    tab.send_command("browsingContext.navigate", context=tab.context, url=url, wait="complete")
    tab.wait_until_idle()

    tab.evaluate_script("document.querySelector('aside .track input').focus()")
    arrow_right = [{"type": kind, "value": "\ue014"} for kind in ("keyDown", "keyUp")]
    actions = [{"type": "key", "id": "keyboard", "actions": arrow_right}]
    tab.send_command("input.performActions", context=tab.context, actions=actions)
    tab.wait_until_idle()

    assert tab.evaluate_script("new URLSearchParams(location.search).get('k')") == "3"
    scan_map = "document.querySelector('[data-kind=plot][data-name=map]')"
    assert tab.evaluate_script(f"{scan_map}.querySelectorAll('.scatterlayer .trace').length") == 3
    assert tab.evaluate_script(f"{scan_map}.querySelectorAll('.scatterlayer .point').length") == 36
    wait_until(lambda: tab.evaluate_script("document.querySelector('.ag-cell')?.textContent"))
