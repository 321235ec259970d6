"""Uploads in chunks, and every change to the workspace as a job."""

import re
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from flask import Blueprint, request

from fcdash.datasets.demos import create_demo
from fcdash.datasets.downloads import create_abide
from fcdash.errors import InputError, make_choice_error
from fcdash.formatting import format_count
from fcdash.io.atlases import ATLASES
from fcdash.runtime import jobs
from fcdash.study import changes, uploads, workspace
from fcdash.study.options import Options
from fcdash.web.messages import serialize_job

routes = Blueprint("data", __name__)
INPUT_ROLES = ("series", "participants", "tables", "regions")
NUMERIC_OPTIONS = ("tr", "drop_first", "censor_fd", "high_pass", "low_pass")


@routes.post("/uploads")
def begin_upload() -> dict[str, Any]:
    files = [(str(name), int(size)) for name, size in request.get_json()["files"]]
    if not files:
        raise InputError("There are no files in what was dropped.")
    upload_id, sizes = uploads.begin_upload(files)
    return {"id": upload_id, "sizes": sizes}


@routes.put("/uploads/<upload_id>/<int:index>/<int:offset>")
def receive_chunk(upload_id: str, index: int, offset: int) -> dict:
    uploads.write_chunk(upload_id, index, offset, request.stream)
    return {}


@routes.delete("/uploads/<upload_id>")
def discard_upload(upload_id: str) -> dict:
    uploads.discard_upload(upload_id)
    return {}


@routes.post("/uploads/<upload_id>/import")
def import_upload(upload_id: str) -> dict[str, Any]:
    body = request.get_json()
    if (role := body.get("role", "series")) not in INPUT_ROLES:
        raise make_choice_error("role", role, INPUT_ROLES)
    return _start_job("Importing", uploads.import_upload, upload_id, body.get("into"), role)


@routes.post("/studies/demo/<name>")
def add_demo(name: str) -> dict[str, Any]:
    return _start_job("Simulating", create_demo, name)


@routes.post("/studies/abide")
def add_abide() -> dict[str, Any]:
    body = request.get_json()
    atlas, sites = body.get("atlas", "cc200"), body.get("sites", [])
    return _start_job("Downloading", create_abide, atlas, sites, body.get("quality") != "all")


@routes.post("/studies/<study_id>/options")
def propose_options(study_id: str) -> dict[str, Any]:
    options = workspace.read_metadata(study_id).draft_options
    values = {name: _parse_control_value(name, value) for name, value in request.get_json().items()}
    options.replace_fields(**values)  # validates before a job starts
    return _start_job("Checking", partial(changes.set_options, study_id, preview=True, **values))


@routes.post("/studies/<study_id>/atlas")
def propose_atlas(study_id: str) -> dict[str, Any]:
    if (atlas := request.get_json().get("regions")) not in ATLASES:
        raise InputError("Choose an atlas first.")
    add_atlas = partial(changes.add_files, study_id, regions=atlas, preview=True)
    return _start_job("Fetching the atlas", add_atlas)


@routes.post("/studies/<study_id>/remove-files")
def propose_removal(study_id: str) -> dict[str, Any]:
    if not (files := request.get_json().get("files")):
        raise InputError("Choose the files to remove first.")
    return _start_job("Checking", partial(changes.remove_files, study_id, files, preview=True))


@routes.post("/studies/<study_id>/apply")
def apply_pending(study_id: str) -> dict:
    changes.apply_pending(study_id, request.get_json()["key"])
    return {}


@routes.post("/studies/<study_id>/discard")
def discard_pending(study_id: str) -> dict:
    changes.discard_pending(study_id)
    return {}


@routes.post("/studies/<study_id>/undo")
def undo_change(study_id: str) -> dict[str, Any]:
    return _start_job("Undoing", changes.undo_change, study_id)


@routes.post("/studies/<study_id>/clear-history")
def clear_history(study_id: str) -> dict:
    changes.clear_history(study_id)
    return {}


@routes.post("/studies/<study_id>/sample")
def change_sample(study_id: str) -> dict[str, str]:
    """Apply a filter, range or exclusion at once: a job could wait behind long analyses."""
    body, before = request.get_json(), workspace.read_metadata(study_id)
    if "scans" in body:
        changes.exclude_scans(study_id, body["scans"])
    elif column := body.get("range_column"):
        bounds = [(body.get(key) or "").replace(",", ".") for key in ("range_low", "range_high")]
        ranges = before.options.ranges | {before.options.get_source_name(column): bounds}
        changes.set_options(study_id, ranges=ranges)
    else:
        changes.set_options(study_id, **{k: body[k] for k in ("where", "exclude") if k in body})
    after = workspace.read_metadata(study_id)
    if after.key == before.key:
        return {}
    count = format_count(after.n_scans, "scan")
    return {"undoable": f"The sample now has {count} (was {before.n_scans:,}), on every page."}


@routes.post("/studies/<study_id>/names")
def save_names(study_id: str) -> dict[str, str]:
    body, before = request.get_json(), workspace.read_metadata(study_id)
    changes.set_options(study_id, **{key: body[key] for key in ("column_names", "group_names")})
    is_unchanged = workspace.read_metadata(study_id).key == before.key
    return {} if is_unchanged else {"undoable": "The names now apply on every page."}


@routes.post("/studies/<study_id>/rename")
def rename_study(study_id: str) -> dict:
    workspace.rename_study(study_id, str(request.get_json()["name"]))
    return {}


@routes.post("/studies/<study_id>/delete")
def delete_study(study_id: str) -> dict[str, Any]:
    workspace.delete_study(study_id)
    return {"deleted": study_id}


@routes.get("/studies/jobs/<key>")
def get_job_status(key: str) -> dict[str, Any]:
    job = jobs.get_job(key)
    if job is None:
        return {"state": "cancelled", "title": "The import"}
    return serialize_job(job) | {"result": job.result}


def _start_job(title: str, function: Callable[..., str], *args: Any) -> dict[str, Any]:
    job = jobs.submit_job(uuid.uuid4().hex, title, function, *args)
    if not job.active:  # the workspace is full or read-only
        raise InputError(job.message)
    return {"job": job.key}


def _parse_control_value(name: str, value: Any) -> Any:
    """Parse the text of an option's control; empty text gives the default."""
    if not isinstance(value, str) or name not in Options.model_fields:
        return value
    if not value.strip():
        return Options.model_fields[name].default
    if name == "band":
        frequencies = re.findall(r"\d*[.,]?\d+", value)
        if len(frequencies) != 2:
            raise InputError("Write the pass band as two frequencies, such as 0.01 to 0.1.")
        return [frequency.replace(",", ".") for frequency in frequencies]
    return value.strip().replace(",", ".") if name in NUMERIC_OPTIONS else value
