"""The route that fills a section's panels.

It is a Flask route rather than a Dash callback, so that the browser can keep one request in flight,
skip to the latest slider position, and request only the panels that are displayed.
"""

import hashlib
import logging
from base64 import b64encode
from typing import Any, Literal

import numpy as np
import orjson
from flask import Blueprint, Response, abort, request
from pydantic import BaseModel

from fcdash.analyses.result import Result
from fcdash.errors import InputError
from fcdash.export.printing import compute_aspect_ratio
from fcdash.export.tables import build_file_stem
from fcdash.runtime import cache, jobs
from fcdash.runtime.stages import ResultPendingError, compute_pending_result, defer_slow_calls
from fcdash.validation import validate_model
from fcdash.web.fragments import render_table, render_text
from fcdash.web.grids import serialize_grid
from fcdash.web.messages import format_error, serialize_job
from fcdash.web.page import Section
from fcdash.web.pages import PAGES
from fcdash.web.view import View

blueprint = Blueprint("panels", __name__)


class PanelRequest(BaseModel):
    kind: Literal["plot", "table", "grid", "text"]
    name: str
    content_hash: str = ""  # of the content that the browser already has


class SectionRequest(BaseModel):
    query: str
    panels: list[PanelRequest] = []
    is_idle: bool = True  # False while a slider is being dragged
    is_confirmed: bool = False  # whether the user has clicked the section's button
    retry: bool = False
    job: str | None = None  # the key of the job that the section was waiting for


@blueprint.post("/panels/<page>/<section_name>")
def update_section(page: str, section_name: str) -> Response:
    """Return the requested panels, a status, or both if some are partial or await a job."""
    section = get_section(page, section_name)
    body = validate_model(SectionRequest, request.get_json())
    response = _build_response(section, body)
    if body.job and body.is_idle and body.job != response.get("status", {}).get("key"):
        jobs.abandon_job(body.job)
    return Response(_encode_json(response), mimetype="application/json")


@blueprint.post("/prefetch/<page>")
def prefetch_answer(page: str) -> dict:
    """Compute the first section of a page's first tab, or start its job, ahead of its panels."""
    if page in PAGES and (sections := PAGES[page].sections) and "tab" not in request.args:
        body = SectionRequest(query=request.query_string.decode())
        _build_response(next(iter(sections.values())), body)
    return {}


def get_section(page: str, name: str) -> Section:
    if page not in PAGES or name not in PAGES[page].sections:
        abort(404)
    return PAGES[page].sections[name]


def is_figure_current(result: Result, name: str, content_hash: str) -> bool:
    """Return whether the browser's figure with `content_hash` equals that of `result`."""
    panel = PanelRequest(kind="plot", name=name)
    return _serialize_panel(result, panel).get("content_hash") == content_hash


def _build_response(section: Section, body: SectionRequest) -> dict[str, Any]:
    try:
        return _compute_panels(section, body)
    except (InputError, OSError) as error:
        state = "refused" if isinstance(error, InputError) else "failed"
        message = format_error(error, section.analysis.parameters)
        return {"status": {"state": state, "message": message}}
    except Exception as error:
        logging.getLogger(__name__).exception("The analysis %s failed", section.analysis.name)
        return {"status": {"state": "failed", "message": f"{type(error).__name__}: {error}"}}


def _compute_panels(section: Section, body: SectionRequest) -> dict[str, Any]:
    view = View.from_query(body.query)
    response: dict[str, Any] = {}
    with cache.use_owner(view.get("study") or ""):
        with defer_slow_calls() as pending_calls:  # those that gave a partial result, at first
            try:
                result = section.compute_result(view)
                response |= {"automatic_values": result.chosen, "ranges": result.ranges}
                response["panels"] = []  # those before the first that awaits a job
                for panel in body.panels:
                    response["panels"].append(_serialize_panel(result, panel))
            except ResultPendingError as pending_call:
                if response.get("panels") and not pending_calls:
                    response["is_final"] = True
                pending_calls.append(pending_call)
        if pending_calls:
            response["status"] = _start_job(pending_calls[0], section, view, body)
            if response["status"]["state"] == "unconfirmed" and "is_final" not in response:
                return {"status": response["status"]}  # no preview of what has not been started
    return response


def _start_job(
    call: ResultPendingError, section: Section, view: View, body: SectionRequest
) -> dict[str, Any]:
    """Submit `call` unless it must wait for the user, and return its status."""
    if body.retry:
        jobs.clear_job(call.key)
    job = jobs.get_job(call.key)
    if job is None and not body.is_confirmed and (button_label := section.button(view)):
        return {"state": "unconfirmed", "message": button_label}
    if (job is None or job.state == "done") and not body.is_idle:
        return {"state": "deferred"}  # no job for each value that a slider passes through
    job = jobs.submit_job(call.key, call.title, compute_pending_result, *call.call)
    return serialize_job(job, section.analysis.parameters)


def _serialize_panel(result: Result, panel: PanelRequest) -> dict[str, Any]:
    """Return the content's hash, and the content unless the browser already has it."""
    try:
        content = _encode_json(_build_content(result, panel))
    except InputError as error:
        return {"message": format_error(error, type(result.parameters))}
    content_hash = hashlib.sha1(content, usedforsecurity=False).hexdigest()
    if content_hash == panel.content_hash:
        return {"content_hash": content_hash}
    return {"content_hash": content_hash, "content": orjson.Fragment(content)}


def _build_content(result: Result, panel: PanelRequest) -> Any:
    """Return None, which hides the panel, if `result` has nothing under its name."""
    name = panel.name
    match panel.kind:
        case "plot" if name in result.figure_factories:
            figure = result.figure(name)
            file_stem = build_file_stem(result.study, result.analysis, name)
            return figure | {"file": file_stem, "shape": compute_aspect_ratio(figure)}
        case "table" if name in result.table_factories:
            return render_table(result.table(name), result.study)
        case "grid" if name in result.table_factories:
            return serialize_grid(result.table(name), result.study)
        case "text":
            return render_text(name, result) or None
    return None


def _encode_json(value: Any) -> bytes:
    return orjson.dumps(value, _encode_array, orjson.OPT_NON_STR_KEYS)


def _encode_array(value: Any) -> Any:
    """Encode a float matrix as a plotly.js typed array, and other NumPy values as lists."""
    if isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind == "f":
        encoded_bytes = b64encode(value.astype("<f4").tobytes()).decode()
        return {"dtype": "f4", "bdata": encoded_bytes, "shape": "{},{}".format(*value.shape)}
    return value.tolist()
