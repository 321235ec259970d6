"""A real Dask scheduler with two worker processes, on loopback."""

import os
import socket
import time

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import fcdash
from fcdash.errors import InputError
from fcdash.runtime import cache, cluster, jobs
from fcdash.runtime.parallel import map_parallel
from fcdash.runtime.stages import defer_slow_calls
from tests.waiting import wait_until


@pytest.fixture(scope="module")
def local_cluster():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        LocalCluster(
            n_workers=2, threads_per_worker=1, silence_logs=50, **loopback
        ) as cluster_instance,
    ):
        yield cluster_instance


@pytest.fixture
def scheduler(local_cluster, empty_workspace, monkeypatch):
    monkeypatch.setenv("FCDASH_DASK", local_cluster.scheduler_address)
    return local_cluster.scheduler


def test_units_run_on_both_workers_but_a_slider_stays_here(scheduler):
    def get_process_id(_):
        time.sleep(0.01)
        return os.getpid()

    workers = set()
    wait_until(
        lambda: workers.update(map_parallel(get_process_id, range(20), "")) or len(workers) == 2
    )
    assert os.getpid() not in workers
    with defer_slow_calls():
        assert set(map_parallel(get_process_id, range(2), "")) == {os.getpid()}


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("connectivity", {"measure": "dynamic"}),
        ("classify", {"measure": "tangent", "folds": 3, "repeats": 1, "permutations": 19}),
        ("robustness", {"repeats": 2}),
        ("verdict", {}),
        ("run_multiverse", {"measures": ["pearson"], "component_counts": [2]}),
        ("states", {"k": 2, "window": 20}),
    ],
)
def test_the_numbers_are_the_same(scheduler, monkeypatch, tmp_path, name, keywords):
    def run_analysis():
        cache.clear_memory()
        rng = np.random.default_rng(0)
        series = {f"s{i}": rng.normal(size=(70, 8)) for i in range(24)}
        people = pd.DataFrame({"group": [*"ab"] * 12}, list(series))
        return getattr(fcdash, name)(fcdash.load(series, people), label="group", **keywords)

    before = scheduler.n_tasks
    remote_result = run_analysis()
    tables = remote_result.tables
    assert scheduler.n_tasks > before
    monkeypatch.delenv("FCDASH_DASK")
    monkeypatch.setenv("FCDASH_HOME", str(tmp_path / "cold"))
    local_result = run_analysis()
    assert remote_result.summary == local_result.summary
    for title, table in local_result.tables.items():
        pd.testing.assert_frame_equal(tables[title], table, check_exact=True)


def test_an_error_arrives_as_it_is(scheduler):
    def raise_error(_):
        raise InputError("Too few scans.")

    with pytest.raises(InputError, match="Too few scans"):
        list(map_parallel(raise_error, range(2), ""))


@pytest.mark.filterwarnings("ignore:.*cancelled")
def test_stopping_early_leaves_the_cluster_idle(scheduler):
    results = map_parallel(time.sleep, [0, *[0.2] * 1000], "")
    next(results)
    results.close()
    wait_until(lambda: not scheduler.tasks)


def test_a_worker_with_other_code_is_refused(scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "compute_code_version", lambda: "another")
    with pytest.raises(InputError, match="another version"):
        list(map_parallel(abs, range(2), ""))


def test_a_worker_that_cannot_see_the_workspace_says_so(tmp_path):
    task = cluster.SerializedTask(
        b"", cluster.compute_code_version(), tmp_path / "elsewhere" / "cache"
    )
    with pytest.raises(InputError, match=r"cannot access .*elsewhere"):
        task.function(0)


def test_work_lost_with_a_worker_runs_again(scheduler, tmp_path):
    def exit_once(item):
        if item == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return item

    assert list(map_parallel(exit_once, range(6), "")) == [*range(6)]


def test_a_job_fans_out_to_the_cluster(scheduler):
    before = scheduler.n_tasks
    jobs.submit_job("a", "Sum", lambda: sum(map_parallel(abs, [-1, -2], "")))
    wait_until(lambda: not jobs.get_job("a").active)
    assert (jobs.get_job("a").result, scheduler.n_tasks > before) == (3, True)


def test_a_unit_that_kills_its_workers_ends_in_an_error(scheduler):
    with pytest.raises(InputError, match="could not run this"):
        list(map_parallel(lambda item: item and os._exit(1), range(2), ""))


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("FCDASH_DASK", "tcp://{}:{}".format(*closed.getsockname()))
        with pytest.raises(InputError, match="No Dask scheduler answers at tcp"):
            list(map_parallel(abs, range(2), ""))


def test_local_work_stays_off_the_cluster(scheduler):
    process_ids = map_parallel(lambda _: os.getpid(), range(4), "Reading", is_local=True)
    assert set(process_ids) == {os.getpid()}
