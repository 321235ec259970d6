import os
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from fcdash.errors import InputError, ParameterError
from fcdash.runtime import cache, jobs
from fcdash.runtime.progress import report_progress
from fcdash.runtime.settings import Settings, get_settings, use_settings
from tests.waiting import has_ended, wait_until


def block_until_deleted(file, reporting=True):
    """Runs until the file, which it fills with its process id, is removed."""
    with Path(file).open("a") as starts:
        print(os.getpid(), file=starts)
    while Path(file).exists():
        try:
            time.sleep(0.01)
            if reporting:
                report_progress("Holding", 1, 4)
        except Exception:  # as a reader that skips a bad file would
            pass
    return "released"


def raise_error(error):
    raise error


def wait_for_job(key):
    return wait_until(lambda: not (job := jobs.get_job(key)).active and job)


@pytest.fixture
def start_job(empty_workspace, tmp_path):
    """A function that starts a blocking job and returns its worker process."""

    def submit_blocking_job(key, *args):
        file = tmp_path / key
        file.write_text("")
        jobs.submit_job(key, "Hold", block_until_deleted, file, *args)
        return psutil.Process(int(wait_until(file.read_text)))

    yield submit_blocking_job
    for job in jobs.list_active_jobs():
        jobs.cancel_job(job.key)
    wait_until(lambda: not jobs.list_active_jobs())


def test_a_job_reports_progress_runs_once_and_returns(start_job, tmp_path):
    start_job("a")
    wait_until(lambda: jobs.get_job("a").share == 0.25)
    assert jobs.submit_job("a", "Hold", raise_error, ValueError()).progress_label == "Holding"
    (tmp_path / "a").unlink()
    assert (wait_for_job("a").state, wait_for_job("a").result) == ("done", "released")


@pytest.mark.parametrize(
    ("error", "state", "message"),
    [
        (InputError("Too few scans."), "refused", "Too few scans."),
        (KeyError("x"), "failed", "KeyError: 'x'"),
        (MemoryError(), "failed", "not enough memory"),
    ],
)
def test_an_error_stays_until_a_retry(empty_workspace, error, state, message):
    jobs.submit_job("a", "Throw", raise_error, error)
    assert wait_for_job("a").state == state
    assert message in jobs.submit_job("a", "Add", sum, [1, 2]).message
    jobs.clear_job("a")
    jobs.submit_job("a", "Add", sum, [1, 2])
    assert wait_for_job("a").result == 3


def fill_memory_cache(key, megabytes):
    """Return the worker's process ID and whether it had `key`; loky checks its size each second."""
    was_cached = cache.read_memory(key) is not cache.MISSING
    if not was_cached:
        cache.write_memory(key, np.ones(megabytes * 10**6, np.uint8))
        time.sleep(1.1)
    return os.getpid(), was_cached


@pytest.mark.parametrize(("megabytes", "is_kept"), [(320, True), (520, False)])
def test_an_idle_worker_keeps_its_cache_up_to_a_limit(empty_workspace, megabytes, is_kept):
    results = []
    for key in "a", "b":
        jobs.submit_job(key, "Fill", fill_memory_cache, f"values-{megabytes}", megabytes)
        results.append(wait_for_job(key).result)
    assert results[1] == [results[0][0], is_kept]


def test_purging_a_study_clears_the_cache_of_idle_workers(empty_workspace):
    for key in "a", "b":
        jobs.submit_job(key, "Fill", fill_memory_cache, "values", 1)
        assert wait_for_job(key).result[1] is False
        jobs.purge_study("any")


def test_a_killed_worker_fails_its_own_job_alone(start_job):
    killed_worker, _ = start_job("a"), start_job("b")
    killed_worker.kill()
    assert wait_for_job("a").state == "failed"
    assert "killed" in wait_for_job("a").message
    assert jobs.get_job("b").state == "running"
    jobs.clear_job("a")
    assert start_job("a") != killed_worker


def test_a_worker_that_died_idle_is_replaced(start_job, tmp_path):
    worker = start_job("a")
    (tmp_path / "a").unlink()
    wait_for_job("a")
    worker.kill()
    wait_until(lambda: not worker.is_running())
    assert start_job("b") != worker


def test_cancel_keeps_a_worker_that_reports_progress_and_kills_one_that_does_not(start_job):
    worker = start_job("a")
    jobs.cancel_job("a")
    assert wait_for_job("a").state == "cancelled"
    assert start_job("b", False) == worker
    jobs.cancel_job("b")
    assert wait_for_job("b").state == "cancelled"
    assert has_ended(worker)


def test_an_abandoned_job_is_deleted_unless_it_is_resubmitted(start_job, monkeypatch):
    start_job("a")
    time.sleep(jobs.RECLAIM_SECONDS)  # so that it has work to lose
    started_at = jobs.get_job("a").started
    jobs.abandon_job("a")
    time.sleep(4 * jobs.POLL_SECONDS)
    again = jobs.submit_job("a", "Hold", raise_error, ValueError())
    assert (again.state, again.started) == ("running", started_at)
    jobs.abandon_job("a")
    wait_until(lambda: jobs.get_job("a") is None)


def test_jobs_past_the_bound_wait_their_turn(start_job, tmp_path, monkeypatch):
    monkeypatch.setenv("FCDASH_JOBS", "1")
    start_job("a")
    for key in "bcdef":
        jobs.submit_job(key, "Clock", time.time)
    jobs.cancel_job("c")
    assert wait_for_job("c").state == "cancelled"
    assert [job.state for job in jobs.list_active_jobs()] == ["running", *["queued"] * 4]
    (tmp_path / "a").unlink()
    times = [wait_for_job(key).result for key in "bdef"]
    assert times == sorted(times)


def test_a_job_without_a_supervisor_has_failed(empty_workspace):
    jobs.Job(key="a", title="Hold", state="running").save()
    assert jobs.get_job("a").state == "failed"
    assert jobs.list_active_jobs() == []


def test_a_job_receives_the_settings_and_not_the_environment(empty_workspace, tmp_path):
    def read_home():
        return str(get_settings().home), os.environ.get("FCDASH_MAX_SCANS")

    with use_settings(Settings(home=tmp_path / "other", max_scans=7)):
        jobs.submit_job("a", "Read", read_home)
        assert wait_for_job("a").result == [str(tmp_path / "other"), None]
    assert not empty_workspace.exists()


def test_a_refusal_keeps_its_keywords(empty_workspace):
    jobs.submit_job("a", "Raise", raise_error, ParameterError("min_samples", 1, "too few."))
    assert wait_for_job("a").message_parts[1] == "min_samples"


def test_purging_a_study_stops_its_job_and_keeps_other_studies_entries(start_job, empty_workspace):
    for owner in "deleted", "kept", "":
        with cache.use_owner(owner):
            jobs.submit_job(f"write{owner}", "Write", cache.write_disk, f"key{owner}", [owner])
        wait_for_job(f"write{owner}")
    with cache.use_owner("deleted"):
        start_job("running")
    jobs.purge_study("deleted")
    assert len(list(empty_workspace.glob("cache/*.npz"))) == 1
    assert cache.read_disk("keykept") == ["kept"]
    assert {path.stem for path in empty_workspace.glob("jobs/*.json")} == {"write", "writekept"}


def test_a_key_is_no_path():
    with pytest.raises(InputError, match="no job"):
        jobs.cancel_job("../x")
