"""The list of running jobs, and cancellation."""

from typing import Any

from flask import Blueprint

from fcdash.runtime import jobs
from fcdash.web.messages import serialize_job

blueprint = Blueprint("jobs", __name__)


@blueprint.get("/jobs")
def list_jobs() -> list[dict[str, Any]]:
    return [serialize_job(job) for job in jobs.list_active_jobs()]


@blueprint.post("/jobs/<key>/cancel")
def cancel_job(key: str) -> dict:
    jobs.cancel_job(key)
    return {}
