"""Two gunicorn workers with the project's own settings, under a prefix, behind a proxy."""

import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
import requests
from playwright.sync_api import expect

from tests.browser.driver import Dashboard
from tests.faults.proxy import run_proxy
from tests.faults.server import (
    GUNICORN,
    RESULT,
    FaultInjectionServer,
    PageClient,
    encode_npy,
    make_scans,
)
from tests.waiting import has_ended, wait_until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="gunicorn needs Unix")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with FaultInjectionServer(
        tmp_path_factory.mktemp("lab"), GUNICORN, jobs=1, prefix="/user/ada/fc"
    ) as server:
        yield server


def wait_for_web_workers(lab):
    """Return both gunicorn workers, once each has started its job worker."""
    master = psutil.Process(lab.process.pid)
    wait_until(lambda: sum(bool(worker.children()) for worker in master.children()) == 2)
    return master.children()


@contextmanager
def suspend_process(worker):
    """Suspend `worker`, so that the other one receives every request."""
    worker.suspend()
    try:
        yield
    finally:
        worker.resume()


def test_workers_share_studies_cache_jobs_and_one_bound(lab):
    tab, (first, second) = PageClient(lab), wait_for_web_workers(lab)
    scans, other_scans = make_scans(1), make_scans(2)
    with suspend_process(second):
        study, upload = tab.create_study(scans), tab.upload(other_scans)
    with suspend_process(first):
        other = tab.wait_for_job(tab.post(f"uploads/{upload}/import"))["result"]
    with lab.block_writes(RESULT) as wait_for_writer:
        with suspend_process(second):
            key = tab.get_status(study)["key"]
            assert wait_for_writer().parent() == first
        with suspend_process(first):
            assert tab.get_status(study).items() >= {"key": key, "state": "running"}.items()
            assert [tab.get_status(other)["state"] for _ in range(10)] == ["queued"] * 10
            tab.post(f"jobs/{key}/cancel")
        assert wait_for_writer().parent() == second
    assert tab.get_status(study)["state"] == "cancelled"
    with suspend_process(first):
        tab.wait_for_job({"job": tab.get_status(other).get("key", "none")})
    with suspend_process(second):
        assert tab.get_status(other) == {"state": "drawn"}
        tab.assert_correlations(other, other_scans)


@pytest.mark.parametrize("strips_prefix", [True, False])
@pytest.mark.parametrize("rewrites_host", [True, False])
def test_the_token_and_origin_hold_behind_a_proxy(lab, strips_prefix, rewrites_host):
    with run_proxy(lab.url, strips_prefix=strips_prefix, rewrites_host=rewrites_host) as url:
        tab, cancel = requests.Session(), f"{url}jobs/none/cancel"
        assert (tab.get(f"{url}health").text, tab.get(f"{url}jobs").status_code) == ("ok", 403)
        assert tab.get(f"{url}density?token={lab.token}&study=a").url == f"{url}density?study=a"
        assert tab.post(cancel, headers={"Origin": url.partition("/user")[0]}).ok
        assert tab.post(cancel, headers={"Origin": "http://other.example"}).status_code == 403


def test_a_view_that_lists_many_scans_can_be_reloaded(lab):
    assert PageClient(lab).send("GET", "density", params={"leave_out": ["sub-0123456789"] * 500}).ok


@pytest.mark.parametrize("strips_prefix", [True, False])
def test_from_token_to_download_behind_a_proxy(lab, browser, strips_prefix):
    scans = make_scans(3 + strips_prefix)
    files = [
        {"name": f"{n}.npy", "mimeType": "", "buffer": encode_npy(x)} for n, x in scans.items()
    ]
    with (
        run_proxy(lab.url, strips_prefix=strips_prefix, rewrites_host=not strips_prefix) as url,
        Dashboard(browser, SimpleNamespace(url=url)) as dashboard,
    ):
        page = dashboard.page
        page.goto(f"{url}data?tab=new")
        page.get_by_label("Token").fill(lab.token)
        dashboard.problems.clear()  # the refusal that showed the form
        page.get_by_role("button", name="Open").click()
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose files").first.click()
        previous_study = dashboard.view.get("study")
        chooser.value.set_files(files)
        page.wait_for_url(lambda _: dashboard.view.get("study") != previous_study)
        dashboard.wait_until_idle().go_to_page("Density clusters")
        assert page.url.startswith(f"{url}density?")
        assert list(pd.read_csv(dashboard.download_csv("Scans"))["scan"]) == list(scans)
        assert dashboard.problems == []


def test_a_page_shows_a_killed_web_worker_and_retries(lab, browser):
    study = PageClient(lab).create_study(make_scans(5))
    with Dashboard(browser, lab) as dashboard:
        with lab.block_writes(RESULT) as wait_for_writer:
            dashboard.page.goto(f"{lab.url}connectivity?study={study}&token={lab.token}")
            worker = wait_for_writer()
            worker.parent().kill()
            wait_until(lambda: has_ended(worker))
        status = dashboard.page.locator("[data-status=matrix]")
        expect(status).to_contain_text("failed. The server", timeout=60_000)
        status.get_by_role("button", name="Retry").click()
        expect(dashboard.page.locator(".answer:visible")).to_contain_text("6 scans", timeout=60_000)


def test_sigterm_leaves_no_process(lab):
    tab = PageClient(lab)
    study = tab.create_study(make_scans(6))
    wait_for_web_workers(lab)
    with lab.block_writes(RESULT) as wait_for_writer:
        tab.get_status(study)
        wait_for_writer()
        processes = lab.processes
        lab.process.terminate()
        wait_until(lambda: all(map(has_ended, processes)))
    assert lab.process.wait() == 0
    assert "Traceback" not in lab.log.read_text()
