import pytest

from fcdash.runtime.settings import Settings
from fcdash.study import workspace
from fcdash.web.app import create_app
from tests.export import small_study


@pytest.fixture(scope="session")
def app(shared_workspace):
    return create_app(Settings(token="sesame")).server


@pytest.fixture
def client(app):
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = "Bearer sesame"
    return client


@pytest.fixture(scope="session")
def study_id(tmp_path_factory, shared_workspace):
    files = small_study.write_files(tmp_path_factory.mktemp("files"))
    return workspace.create_study(*files, label=small_study.LABEL, tr=2)
