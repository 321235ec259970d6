import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driver import Dashboard, Server, launch_browser

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def server(shared_workspace, tmp_path_factory):
    """A real server on the tests' workspace, so that studies made in Python appear in it.

    It has no Chrome, and runs under a prefix, outside which any request fails its test.
    """
    directory = tmp_path_factory.mktemp("server")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BROWSER_PATH", str(directory / "no-browser"))
        server = Server(directory / "log", prefix="/lab/fcdash/")
    with server:
        assert server.url.endswith("/lab/fcdash/")
        yield server


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch_browser(playwright)


@pytest.fixture(scope="session")
def shared_tab(server, browser):
    """One tab for all tests: a new one would spend seconds compiling the same scripts."""
    with Dashboard(browser, server) as tab:
        yield tab


@pytest.fixture
def dashboard(shared_tab):
    """Fails its test on any console error or request that leaves the server."""
    yield shared_tab
    problems = list(shared_tab.problems)
    shared_tab.reset()
    assert problems == []
