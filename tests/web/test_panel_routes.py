"""The panel and table routes, on a stub analysis and an in-memory job queue."""

import errno
from base64 import b64decode
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from pydantic import Field

from fcdash.analyses.base import define_analysis
from fcdash.analyses.result import Result
from fcdash.errors import InputError, Keyword, NotApplicableError
from fcdash.features.parameters import Parameters
from fcdash.figures.theme import build_figure
from fcdash.runtime import jobs
from fcdash.runtime.stages import ResultPendingError, call_with_preview
from fcdash.web.page import Page, Section
from fcdash.web.pages import PAGES

ERRORS = {
    "input": InputError(t"Lower {Keyword('row_count')} or {Keyword('tr')}."),
    "disk": OSError(errno.ENOSPC, "No space left on device"),
    "bug": KeyError("x"),
    "pending": ResultPendingError("job1", "Slow step", print, (), {}),
}


class StubParameters(Parameters):
    row_count: int = Field(3, title="Number of rows")
    error: str = ""


def raise_not_applicable():
    raise NotApplicableError("There are no sites.")


def raise_pending():
    raise ERRORS["pending"]


@define_analysis(StubParameters)
def stub(study, parameters):
    """Return a table whose values rise with the row number."""
    if parameters.error == "preview":
        return call_with_preview(raise_pending, lambda: Result("Preview", {}))
    if parameters.error:
        raise ERRORS[parameters.error]
    numbers = np.arange(parameters.row_count)
    table = pd.DataFrame({"value": numbers / 8}, pd.Index([f"s{n}" for n in numbers], name="scan"))
    return Result(
        headline="<b>Headline</b>",
        summary={},
        figure_factories={
            "matrix": lambda: build_figure([{"type": "heatmap", "z": np.eye(2, 3)}]),
            "sites": raise_not_applicable,
            "slow": raise_pending,
        },
        table_factories={"values": lambda: table},
        chosen={"row_count": parameters.row_count},
        ranges={"row_count": (1, 9)},
    )


@pytest.fixture(autouse=True)
def stub_page(monkeypatch):
    actions = {"count": lambda result, view: {"rows": len(result.table("values"))}}
    sections = {
        "main": Section(stub, actions=actions),
        "manual": Section(stub, button=lambda view: "Run"),
    }
    monkeypatch.setitem(PAGES, "stub", Page("stub", "Stub", None, sections))


@pytest.fixture
def job_calls(monkeypatch):
    """Record the calls that change the job queue, and start no worker."""
    calls = []

    def submit_job(key, title, *_):
        calls.append(("submit", key))
        return jobs.Job(key=key, title=title)

    monkeypatch.setattr(jobs, "submit_job", submit_job)
    monkeypatch.setattr(jobs, "clear_job", lambda key: calls.append(("clear", key)))
    monkeypatch.setattr(jobs, "abandon_job", lambda key: calls.append(("abandon", key)))
    return calls


@pytest.fixture
def post(client, study_id):
    def post(query="", section="main", **body):
        body["query"] = f"study={study_id}&{query}"
        return client.post(f"/panels/stub/{section}", json=body).json

    return post


def test_a_response_has_the_requested_panels_in_order(post):
    names = [("text", "headline"), ("plot", "matrix"), ("plot", "sites"), ("plot", "absent")]
    response = post(panels=[{"kind": kind, "name": name} for kind, name in names])
    headline, matrix, sites, absent = response["panels"]
    assert "&lt;b&gt;Headline" in headline["content"]
    encoded = matrix["content"]["data"][0]["z"]
    assert encoded["shape"] == "2,3"
    assert np.frombuffer(b64decode(encoded["bdata"]), "<f4").tolist() == [1, 0, 0, 0, 1, 0]
    assert sites == {"message": "There are no sites."}
    assert absent["content"] is None
    assert response["automatic_values"] == {"row_count": 3}
    assert response["ranges"] == {"row_count": [1, 9]}
    assert "status" not in response


def test_the_panels_before_one_that_awaits_a_job_are_final(post, job_calls):
    response = post(panels=[{"kind": "plot", "name": name} for name in ("matrix", "slow", "sites")])
    (matrix,) = response["panels"]
    assert matrix["content"]["data"]
    assert (response["status"]["state"], response["is_final"]) == ("queued", True)
    assert job_calls == [("submit", "job1")]


def test_content_is_sent_again_only_if_it_has_changed(post):
    panel = {"kind": "grid", "name": "values"}
    panel["content_hash"] = post("row_count=300", panels=[panel])["panels"][0]["content_hash"]
    assert "content" not in post("row_count=300", panels=[panel])["panels"][0]
    assert "content" in post("row_count=301", panels=[panel])["panels"][0]


def test_an_input_error_names_controls_by_title(post):
    message = "Lower “Number of rows” or “Repetition time (s)”."
    assert post("error=input") == {"status": {"state": "refused", "message": message}}
    assert post("row_count=many")["status"]["message"].startswith("“Number of rows” cannot be")


@pytest.mark.parametrize(("error", "cause"), [("disk", "No space left"), ("bug", "KeyError")])
def test_a_failure_is_a_status_that_names_its_cause(post, error, cause):
    status = post(f"error={error}")["status"]
    assert status["state"] == "failed"
    assert cause in status["message"]


@pytest.mark.parametrize(
    ("body", "state", "expected_calls"),
    [
        ({}, "queued", [("submit", "job1")]),
        ({"is_idle": False}, "deferred", []),
        ({"section": "manual"}, "unconfirmed", []),
        ({"section": "manual", "is_confirmed": True}, "queued", [("submit", "job1")]),
        ({"retry": True}, "queued", [("clear", "job1"), ("submit", "job1")]),
        ({"job": "job1"}, "queued", [("submit", "job1")]),
        ({"job": "job0"}, "queued", [("submit", "job1"), ("abandon", "job0")]),
        ({"job": "job0", "is_idle": False}, "deferred", []),
    ],
)
def test_when_a_slow_step_becomes_a_job(post, job_calls, body, state, expected_calls):
    assert post("error=pending", **body)["status"]["state"] == state
    assert job_calls == expected_calls


@pytest.mark.parametrize("is_confirmed", [False, True])
def test_a_preview_appears_only_once_its_analysis_is_started(post, job_calls, is_confirmed):
    response = post("error=preview", section="manual", is_confirmed=is_confirmed)
    assert ("panels" in response) == is_confirmed


def test_invalid_requests_are_refused(client, study_id):
    assert client.post("/panels/stub/absent", json={"query": ""}).status_code == 404
    assert client.post("/panels/stub/main", json={"panels": 1}).status_code == 422
    assert client.get(f"/table/stub/main/absent?study={study_id}").status_code == 422
    assert client.get(f"/table/stub/main/values?study={study_id}&error=pending").status_code == 409


def test_an_action_receives_the_final_result(client, study_id):
    url = f"/actions/stub/main/count?study={study_id}&row_count=7"
    assert client.post(url).json == {"rows": 7}
    assert client.post(f"{url}&error=pending").status_code == 409
    assert client.post(url.replace("count?", "absent?")).status_code == 404


def test_sorting_and_paging_cover_all_rows(client, study_id):
    url = f"/rows/stub/main/values?study={study_id}&row_count=54946"
    block = client.post(url, json={"sort": [{"column": 1, "ascending": False}], "start": 100}).json
    assert block["row_count"] == 54946
    assert [scan for scan, _ in block["rows"]] == [f"s{54845 - n}" for n in range(100)]


def test_a_csv_file_has_the_displayed_rows_at_full_precision(client, study_id):
    url = f"/table/stub/main/values?study={study_id}&row_count=2000"
    assert len(pd.read_csv(BytesIO(client.get(url).data))) == 2000
    body = {
        "scans": ["s1", "s1001", "s1999"],
        "filters": [{"column": 1, "operator": "greaterThan", "value": 1}],
        "sort": [{"column": 1, "ascending": False}],
    }
    response = client.post(url, json=body)
    assert response.text == "scan,value\ns1999,249.875\ns1001,125.125\n"
    assert response.headers["Content-Disposition"].endswith("values-subset.csv")


@pytest.mark.parametrize(
    ("query", "expected_calls"),
    [("error=pending", [("submit", "job1")]), ("error=pending&tab=other", []), ("error=input", [])],
)
def test_a_prefetch_starts_the_first_tabs_job(client, study_id, job_calls, query, expected_calls):
    assert client.post(f"/prefetch/stub?study={study_id}&{query}").json == {}
    assert job_calls == expected_calls
