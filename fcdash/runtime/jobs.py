"""Background jobs with progress, cancellation, retry and a concurrency limit across processes."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from fcdash.errors import InputError
from fcdash.runtime import cache, workers
from fcdash.runtime.files import remove_stale_paths, sweep_temporary_directories
from fcdash.runtime.job_state import (
    Job,
    create_job_lock,
    get_job,
    get_job_path,
    is_job_active,
    list_active_jobs,
    list_jobs,
)
from fcdash.runtime.progress import listen_to_progress
from fcdash.runtime.settings import get_settings

__all__ = [
    "Job",
    "abandon_job",
    "cancel_job",
    "clear_job",
    "format_workspace_error",
    "get_job",
    "list_active_jobs",
    "purge_study",
    "submit_job",
]

POLL_SECONDS = 0.05
GRACE_SECONDS = 1.0  # before the worker of a cancelled job is killed
RECLAIM_SECONDS = 2.0  # for another tab to resubmit an abandoned job
STOP_TIMEOUT_SECONDS = 10
JOB_TTL_SECONDS = 3600  # for the state of a finished job


class JobCancelled(BaseException):
    """Derives from BaseException so that `except Exception` in a job does not swallow it."""


def submit_job(key: str, title: str, function: Callable[..., Any], *args: Any) -> Job:
    """Run function(*args) on a worker, unless the job `key` exists and is not done.

    A refused, failed or cancelled job keeps its state until `clear_job`.
    """
    job = Job(key=key, title=title, owner=cache.get_owner())
    try:
        with _create_submission_lock():
            get_job_path(key, "abandoned").unlink(missing_ok=True)
            if (existing_job := get_job(key)) and existing_job.state != "done":
                return existing_job
            paths = get_settings().get_directory("jobs").glob("[!.]*")
            remove_stale_paths(paths, JOB_TTL_SECONDS, lambda path: is_job_active(path.stem))
            get_job_path(key, "cancelled").unlink(missing_ok=True)
            accepted: Future[None] = Future()
            supervise = partial(_supervise_job, job, partial(function, *args), accepted)
            threading.Thread(target=supervise, daemon=True, context=copy_context()).start()
            accepted.result()
    except OSError as error:
        return job.replace_fields(state="failed", message=format_workspace_error(error))
    return job


def cancel_job(key: str) -> None:
    _request_stop(key, "cancelled")


def abandon_job(key: str) -> None:
    """Stop a job and delete its state, unless it is resubmitted within RECLAIM_SECONDS."""
    _request_stop(key, "abandoned")


def clear_job(key: str) -> None:
    """Delete a finished job's state, so that submitting it again is a retry."""
    with _create_submission_lock():
        if not is_job_active(key):
            get_job_path(key).unlink(missing_ok=True)


def purge_study(study_id: str) -> None:
    """Stop a deleted study's jobs, and delete its job states, cache entries and temporary files."""
    for job in list_active_jobs():
        if job.owner == study_id:
            cancel_job(job.key)
            with suppress(Timeout), create_job_lock(job.key).acquire(STOP_TIMEOUT_SECONDS):
                pass  # the job has stopped, and can write no further cache entry
    for job in list_jobs():
        if job.owner == study_id or (not job.owner and job.message):  # messages may name scans
            clear_job(job.key)
    cache.evict_study(study_id)
    workers.clear_idle_caches()
    sweep_temporary_directories()


def format_workspace_error(error: OSError) -> str:
    reason = error.strerror or error
    return f"The workspace cannot be used: {reason}. Is its disk full or read-only?"


def _create_submission_lock() -> BaseFileLock:
    return FileLock(get_settings().get_directory("jobs") / ".submit", poll_interval=0.002)


def _request_stop(key: str, suffix: str) -> None:
    if is_job_active(key):
        get_job_path(key, suffix).touch()  # an empty file can be created on a full disk


def _should_stop(job: Job) -> bool:
    with suppress(FileNotFoundError):
        abandoned_at = get_job_path(job.key, "abandoned").stat().st_mtime
        had_just_started = abandoned_at - job.started < RECLAIM_SECONDS
        if had_just_started or time.time() - abandoned_at > RECLAIM_SECONDS:
            return True
    return get_job_path(job.key, "cancelled").exists()


def _supervise_job(job: Job, function: Callable[[], Any], accepted: Future) -> None:
    with ExitStack() as stack:
        try:
            stack.enter_context(create_job_lock(job.key))
            job.save()
        except Exception as error:
            accepted.set_exception(error)
            return
        accepted.set_result(None)
        finished_job = job.replace_fields(**_run_job(job, function))
        if finished_job.state == "cancelled" and not get_job_path(job.key, "cancelled").exists():
            get_job_path(job.key).unlink(missing_ok=True)  # it was abandoned
        else:
            finished_job.save()


def _run_job(job: Job, function: Callable[[], Any]) -> dict[str, Any]:
    """Run the job to its end, and return its final field values."""
    try:
        with _acquire_slot(job), workers.run_on_worker(_call_on_worker, job, function) as future:
            while not wait([future], POLL_SECONDS).done:
                if _should_stop(job) and not wait([future], GRACE_SECONDS).done:
                    raise JobCancelled
            return {"state": "done", "result": future.result()}
    except JobCancelled:
        return {"state": "cancelled"}
    except InputError as error:
        return {"state": "refused", "message": str(error), "message_parts": error.parts}
    except workers.WorkerLostError as error:
        message = str(error)
    except MemoryError:
        message = "There is not enough memory for it."
    except OSError as error:
        message = format_workspace_error(error)
    except Exception as error:
        logging.getLogger(__name__).exception("The job %r failed", job.title)
        message = f"{type(error).__name__}: {error}"
    return {"state": "failed", "message": message}


@contextmanager
def _acquire_slot(job: Job) -> Iterator[None]:
    """Hold one of the `Settings.jobs` slot locks, which are granted in submission order."""
    settings = get_settings()
    while not _should_stop(job):
        for index in range(settings.jobs):
            slot = FileLock(settings.get_directory("jobs") / f".slot-{index}", blocking=False)
            with ExitStack() as stack:
                try:
                    stack.enter_context(slot)
                except Timeout:
                    continue
                queued_jobs = [other for other in list_active_jobs() if other.state == "queued"]
                if any(other.started < job.started for other in queued_jobs):
                    break
                job.replace_fields(state="running").save()
                yield
                return
        time.sleep(POLL_SECONDS)
    raise JobCancelled


def _call_on_worker(job: Job, function: Callable[[], Any]) -> Any:
    saved_at = 0.0

    def save_progress(progress_label: str, completed_count: int, total_count: int) -> None:
        nonlocal saved_at
        if time.monotonic() - saved_at > POLL_SECONDS:
            if _should_stop(job):
                raise JobCancelled
            share = completed_count / max(total_count, 1)
            job.replace_fields(state="running", progress_label=progress_label, share=share).save()
            saved_at = time.monotonic()

    with cache.use_owner(job.owner), listen_to_progress(save_progress):
        return function()
