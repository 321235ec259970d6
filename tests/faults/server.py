"""A real server whose writes can be blocked, and an HTTP client that acts as a page does."""

import os
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import psutil
import pytest
import requests

from tests.browser.driver import Server
from tests.waiting import wait_until

GUNICORN = "gunicorn", "app:server", "--bind", "127.0.0.1:0", "--workers", "2"
RESULT, STUDY = "npz", "json"  # file suffixes for `block_writes`
ACTIVE = "queued", "running"


class FaultInjectionServer(Server):
    def __init__(self, directory, *command, **settings):
        self.home, self.gates = directory / "workspace", directory / "gates"
        self.gates.mkdir(exist_ok=True)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GATE", str(self.gates))
            patch.setenv("PYTHONPATH", str(Path(__file__).with_name("hooks")), prepend=os.pathsep)
            super().__init__(directory / "log", *command, home=self.home, **settings)

    @property
    def processes(self):
        server = psutil.Process(self.process.pid)
        return [server, *server.children(recursive=True)]

    @contextmanager
    def block_writes(self, suffix):
        """Block writes of files with this suffix. Yield a function that waits for the writer."""
        (self.gates / suffix).touch()

        def wait_for_writer():
            marker = wait_until(lambda: next(self.gates.glob(f"{suffix}.*"), None))
            marker.unlink()
            return psutil.Process(int(marker.suffix[1:]))

        try:
            yield wait_for_writer
        finally:
            for file in self.gates.glob(f"{suffix}*"):
                file.unlink()


class PageClient:
    def __init__(self, server, url=None):
        self.url, self.headers = url or server.url, {"Authorization": f"Bearer {server.token}"}

    def send(self, method, path, **content):
        return requests.request(method, self.url + path, headers=self.headers, **content)

    def post(self, path, **body):
        response = self.send("POST", path, json=body)
        assert response.ok, response.text
        return response.json()

    def upload(self, scans):
        files = {f"{name}.npy": encode_npy(series) for name, series in scans.items()}
        upload = self.post("uploads", files=[(name, len(x)) for name, x in files.items()])["id"]
        for number, content in enumerate(files.values()):
            assert self.send("PUT", f"uploads/{upload}/{number}/0", data=content).ok
        return upload

    def wait_for_job(self, started):
        path = f"studies/jobs/{started['job']}"
        return wait_until(
            lambda: (job := self.send("GET", path).json())["state"] not in ACTIVE and job
        )

    def create_study(self, scans):
        return self.wait_for_job(self.post(f"uploads/{self.upload(scans)}/import"))["result"]

    def get_status(self, study, **body):
        """What the Connectivity page says in place of its result; nothing once that is drawn."""
        body |= {"query": urlencode({"study": study}), "panels": []}
        return self.post("panels/connectivity/matrix", **body).get("status", {"state": "drawn"})

    def wait_for_status(self, study):
        return wait_until(
            lambda: (status := self.get_status(study))["state"] not in ACTIVE and status
        )

    def assert_correlations(self, study, scans):
        """The page arrives at a result, and its download is these scans' correlations."""
        assert self.wait_for_status(study) == {"state": "drawn"}
        csv = self.send("GET", f"table/connectivity/matrix/features?study={study}").content
        features = pd.read_csv(BytesIO(csv), index_col=0)
        assert list(features.index) == sorted(scans)
        for name, series in scans.items():
            r = np.corrcoef(series.T)
            assert features.loc[name].to_numpy() == pytest.approx(r[np.triu_indices_from(r, 1)])


def make_scans(seed, names="abcdef"):
    """Smooth in time, which shows the reader which way round they are."""
    noise = np.random.default_rng(seed).normal(size=(len(names), 82, 12))
    smooth = noise[:, :-2] + noise[:, 1:-1] + noise[:, 2:]
    return {f"sub-{name}": series for name, series in zip(names, smooth, strict=True)}


def encode_npy(series):
    file = BytesIO()
    np.save(file, series)
    return file.getvalue()
