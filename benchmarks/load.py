"""Ten users drag sliders on two gunicorn workers while a long job runs, all on loopback.

Each user behaves as the Density page does in a drag: it requests the visible panels, waits for the
duration of a repaint, and repeats. No epsilon is requested twice.
"""

import itertools
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import requests

from benchmarks.harness import Row, format_duration
from fcdash.datasets.demos import create_demo
from tests.browser.driver import Server
from tests.faults.server import GUNICORN
from tests.waiting import wait_until

USER_COUNT = 10
MOVE_COUNT = 100
MAX_RATIO = 3
REPAINT_SECONDS = 0.03  # as benchmarks/slider.py measures it at 132 scans
MAX_GROWTH_MB = 20
VISIBLE_PANELS = [("text", "answer"), ("plot", "reachability"), ("plot", "map")]


class User:
    def __init__(self, server, study):
        self.url, self.study, self.session = server.url, study, requests.Session()
        self.session.trust_env = False
        self.session.headers["Authorization"] = f"Bearer {server.token}"

    def request_panels(self, section, view="", panels=(), **body):
        body["query"] = f"study={self.study}&{view}"
        body["panels"] = [{"kind": kind, "name": name, "content_hash": ""} for kind, name in panels]
        response = self.session.post(f"{self.url}panels/{section}", json=body, timeout=60)
        response.raise_for_status()
        return response.json()

    def drag(self, epsilons, pause=REPAINT_SECONDS):
        """Return each response time in seconds. Every response must hold all panels."""
        times = []
        for epsilon in epsilons:
            start = time.perf_counter()
            response = self.request_panels("density/density", f"epsilon={epsilon}", VISIBLE_PANELS)
            times.append(time.perf_counter() - start)
            assert "status" not in response, response
            assert all(panel.get("content") for panel in response["panels"])
            time.sleep(pause)
        return times

    def start_long_job(self):
        def request_sweep():
            return self.request_panels("robustness/sweep", "repeats=200", is_confirmed=True)

        wait_until(lambda: request_sweep()["status"].get("share"))
        return request_sweep()["status"]["key"]

    def list_job_keys(self):
        return [job["key"] for job in self.session.get(f"{self.url}jobs").json()]


def measure_rows():
    study, seeds = create_demo("impairment"), itertools.count()
    with (
        tempfile.TemporaryDirectory() as directory,
        Server(Path(directory) / "log", GUNICORN) as server,
    ):
        users = [User(server, study) for _ in range(USER_COUNT)]
        automatic_values = wait_until(
            lambda: users[0].request_panels("density/density").get("automatic_values")
        )

        def measure_p95_latency(users, moves, **drag_options):
            def simulate_user(user):
                factors = np.random.default_rng(next(seeds)).uniform(0.7, 1.3, moves)
                return user.drag(automatic_values["epsilon"] * factors, **drag_options)

            with ThreadPoolExecutor(len(users)) as pool:
                return np.percentile(list(pool.map(simulate_user, users)), 95)

        def measure_memory_mb():
            workers = psutil.Process(server.process.pid).children()
            return sum(worker.memory_info().rss for worker in workers) / 1e6

        measure_p95_latency(users, 20, pause=0)  # warms both workers
        single_latency = measure_p95_latency(users[:1], MOVE_COUNT)
        initial_mb = measure_memory_mb()
        job = users[0].start_long_job()
        loaded_latency = measure_p95_latency(users, MOVE_COUNT)
        assert job in users[0].list_job_keys(), "the job ended too soon"
        growth_mb = measure_memory_mb() - initial_mb

    for label, repaint_seconds in (("server's reply", 0), ("reply and repaint", REPAINT_SECONDS)):
        ratio = (loaded_latency + repaint_seconds) / (single_latency + repaint_seconds)
        yield Row(
            f"Ten users and a job against one user: {label}, 95th percentile, no errors",
            format_duration(loaded_latency + repaint_seconds),
            format_duration(single_latency + repaint_seconds),
            f"{ratio:.1f} of one user's",
            f"within {MAX_RATIO}",
            ratio <= MAX_RATIO,
        )
    moves = f"The server's memory over {USER_COUNT * MOVE_COUNT:,} slider moves"
    yield Row(
        moves,
        f"{growth_mb:+.0f} MB",
        f"{initial_mb:.0f} MB",
        "",
        f"{MAX_GROWTH_MB} MB",
        growth_mb <= MAX_GROWTH_MB,
    )
