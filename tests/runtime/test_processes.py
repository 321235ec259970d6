import os
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing import get_context

import cloudpickle
import psutil
import pytest

from fcdash.errors import InputError
from fcdash.runtime import helper, processes
from fcdash.runtime.parallel import map_parallel
from fcdash.runtime.settings import Settings, get_settings, use_settings
from tests.waiting import wait_until

ITEMS = range(200)
TIMEOUT_SECONDS = 60


def map_on_two_cores(function):
    with use_settings(Settings(cores=2, max_scans=7)):
        return list(map_parallel(function, ITEMS, "", backend="processes"))


def map_with_helper(helper_function, marker):
    """Repeat the map until a process has taken part, which `helper_function` then runs in."""
    caller_pid, deadline = os.getpid(), time.monotonic() + TIMEOUT_SECONDS

    def compute_result(item):
        if os.getpid() == caller_pid:
            time.sleep(0.002)
            return item
        marker.touch()
        return helper_function(item)

    while not marker.exists():
        assert time.monotonic() < deadline
        results = map_on_two_cores(compute_result)
    return results


def test_results_are_in_order_and_processes_get_the_settings(tmp_path):
    results = map_with_helper(lambda item: item + get_settings().max_scans * 1j, tmp_path / "used")
    assert [result.real for result in results] == list(ITEMS)
    assert {result.imag for result in results} == {0, 7}


def test_the_caller_repeats_a_batch_that_fails_in_a_process(tmp_path):
    assert map_with_helper(lambda item: 1 / 0, tmp_path / "failed") == list(ITEMS)


def test_an_error_arrives_as_it_is():
    def raise_error(item):
        time.sleep(0.005)
        if item == ITEMS[-20]:
            raise InputError("unreadable")

    with pytest.raises(InputError, match="unreadable"):
        map_on_two_cores(raise_error)


def test_printed_text_does_not_corrupt_the_results(tmp_path):
    results = map_with_helper(lambda item: print(item, flush=True) or -item, tmp_path / "used")
    assert min(results) < 0
    assert list(map(abs, results)) == list(ITEMS)


def test_the_caller_does_the_work_of_a_killed_process(tmp_path):
    assert map_with_helper(lambda item: os._exit(1), tmp_path / "killed") == list(ITEMS)
    assert map_with_helper(abs, tmp_path / "replaced") == list(ITEMS)


def test_the_caller_does_the_work_if_no_process_can_start(monkeypatch):
    def raise_error(*args, **kwargs):
        raise PermissionError("no new processes")

    processes._idle_processes.clear()
    monkeypatch.setattr(helper, "Popen", raise_error)
    assert map_on_two_cores(abs) == list(ITEMS)


def test_an_idle_process_ends_and_is_replaced(monkeypatch):
    monkeypatch.setattr(helper, "IDLE_TIMEOUT_SECONDS", 0)
    process = helper.HelperProcess()
    for _ in range(2):
        process.load_function(cloudpickle.dumps(lambda _: os.getpid()))
        pid = process.call_function(cloudpickle.dumps(None)).result()
        process.schedule_stop()
        wait_until(lambda pid=pid: not psutil.pid_exists(pid))


def test_a_busy_process_ends_with_its_parent():
    script = """if True:
        import os, pickle, time
        from fcdash.runtime.helper import HelperProcess
        process = HelperProcess()
        process.load_function(pickle.dumps(time.sleep))
        process.call_function(pickle.dumps(0)).result()
        process.call_function(pickle.dumps(1000))
        process._sender.shutdown()
        print(process._process.pid, flush=True)
        os._exit(0)"""
    pid = int(subprocess.check_output([sys.executable, "-c", script]))
    with suppress(psutil.NoSuchProcess):
        wait_until(lambda: psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)


def test_a_map_works_in_a_daemon():
    with get_context("spawn").Pool(1) as pool:
        assert pool.apply(map_on_two_cores, [abs]) == list(ITEMS)
