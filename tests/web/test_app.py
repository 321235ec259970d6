"""The app factory's settings, and its behaviour on a workspace that cannot be written."""

import errno
import os
import re
import sys

import pytest

from fcdash.runtime.settings import Settings, use_settings
from fcdash.study import workspace
from fcdash.web.app import create_app
from fcdash.web.auth import load_token
from tests.export import small_study

WRITE_EVENTS = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "shutil.rmtree"}
storage_faults = {}  # error numbers by directory


def raise_storage_fault(event, arguments):
    """Fail writes under `storage_faults`. Unlike file permissions, this also applies to root."""
    if storage_faults and (
        event in WRITE_EVENTS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
    ):
        for directory, error_number in storage_faults.items():
            if str(arguments[0]).startswith(directory):
                raise OSError(error_number, os.strerror(error_number))


sys.addaudithook(raise_storage_fault)


def create_client(settings):
    client = create_app(settings).server.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {load_token(settings)}"
    return client


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return Settings(home=tmp_path_factory.mktemp("workspace"))


@pytest.fixture(scope="module")
def study_id(settings, tmp_path_factory):
    load_token(settings)
    with use_settings(settings):
        return workspace.create_study(*small_study.write_files(tmp_path_factory.mktemp("files")))


def test_each_app_serves_its_own_workspace(settings, study_id, client):
    environment, body = dict(os.environ), {"query": f"study={study_id}"}
    assert "panels" in create_client(settings).post("/panels/data/overview", json=body).json
    assert client.post("/panels/data/overview", json=body).json["status"]["state"] == "refused"
    assert os.environ == environment


@pytest.mark.parametrize("error_number", [errno.ENOSPC, errno.EROFS])
def test_every_write_reports_an_unusable_workspace(settings, study_id, monkeypatch, error_number):
    monkeypatch.setitem(storage_faults, str(settings.home), error_number)
    client = create_client(settings)
    responses = {
        "rename": client.post(f"/studies/{study_id}/rename", json={"name": "New"}),
        "delete": client.post(f"/studies/{study_id}/delete", json={}),
        "options": client.post(f"/studies/{study_id}/options", json={"drop_first": "2"}),
        "demo": client.post("/studies/demo/memory", json={}),
        "upload": client.post("/uploads", json={"files": [["a.csv", 10]]}),
        "export": client.get(f"/export/study/{study_id}"),
        "job": client.post("/panels/connectivity/matrix", json={"query": f"study={study_id}"}),
    }
    if responses["export"].status_code == 200:  # it may be built outside the workspace
        assert responses.pop("export").data.startswith(b"PK")
    for name, response in responses.items():
        assert response.status_code != 500, name
        assert os.strerror(error_number) in response.text, name
    with use_settings(settings):
        assert len(workspace.open_study(study_id).scans) == 36


def test_only_versioned_assets_stay_in_the_browsers_cache(client):
    url = re.search(r"/assets/js/view\.js\?m=[\d.]+", client.get("/").text)[0]
    with client.get(url) as versioned, client.get("/assets/js/view.js") as unversioned:
        assert versioned.cache_control.max_age > 0
        assert unversioned.cache_control.no_cache
    assert client.get("/jobs").cache_control.no_store
