"""Job state, stored on disk so that it survives a reload and is shared by all server processes."""

import time
from pathlib import Path
from typing import Any, Literal, Self

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from fcdash.errors import InputError
from fcdash.runtime.files import write_atomically
from fcdash.runtime.settings import get_settings

SERVER_STOPPED = "The server stopped while this was running."


class Job(BaseModel):
    key: str
    title: str
    owner: str = ""  # the study's ID, from `cache.use_owner`
    state: Literal["queued", "running", "done", "refused", "failed", "cancelled"] = "queued"
    progress_label: str = ""
    share: float | None = None  # the completed fraction of the step named by `progress_label`
    message: str = ""  # why it was refused or failed
    message_parts: tuple[str, ...] = ()  # `InputError.parts`, if it was refused
    result: Any = None  # the function's JSON-compatible return value
    started: float = Field(default_factory=time.time)

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    def replace_fields(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def save(self) -> None:
        path, content = get_job_path(self.key), self.model_dump_json().encode()
        try:
            write_atomically(path, content, durable=False)
        except OSError:  # on a full disk, overwrite the block that the existing file already has
            if not path.exists():
                raise
            with path.open("r+b") as file:
                file.write(content)
                file.truncate()


def get_job_path(key: str, suffix: str = "json") -> Path:
    if not key.replace("-", "").isalnum():
        raise InputError(f"There is no job {key!r}.")
    return get_settings().get_directory("jobs") / f"{key}.{suffix}"


def create_job_lock(key: str) -> BaseFileLock:
    """Create the lock that a job's supervisor holds; the OS releases it if the server dies."""
    return FileLock(get_job_path(key, "lock"), poll_interval=0.002)


def get_job(key: str) -> Job | None:
    """Return the job's state. An active job without a supervisor is reported as failed."""
    job = _read_job(key)
    if job is None or not job.active:
        return job
    try:
        with create_job_lock(key).acquire(blocking=False):
            job = _read_job(key)  # it may have finished since the first read
    except Timeout:
        return job
    return job.replace_fields(state="failed", message=SERVER_STOPPED) if job and job.active else job


def is_job_active(key: str) -> bool:
    return (job := get_job(key)) is not None and job.active


def list_jobs() -> list[Job]:
    """Return all jobs, oldest first."""
    jobs = (get_job(path.stem) for path in (get_settings().home / "jobs").glob("*.json"))
    return sorted(filter(None, jobs), key=lambda job: job.started)


def list_active_jobs() -> list[Job]:
    """Return the queued and running jobs, oldest first."""
    return [job for job in list_jobs() if job.active]


def _read_job(key: str) -> Job | None:
    try:
        return Job.model_validate_json(get_job_path(key).read_bytes())
    except OSError, ValidationError:
        return None
