"""Errors and job states as a page shows them: parameters are named by their controls' titles."""

import logging
from functools import partial
from typing import Any

from flask import Flask, Response
from pydantic import BaseModel

from fcdash.errors import InputError
from fcdash.export.headings import format_title
from fcdash.runtime.jobs import Job, format_workspace_error
from fcdash.runtime.stages import ResultPendingError
from fcdash.study.options import Options


def format_error(error: InputError | OSError, model: type[BaseModel] = Options) -> str:
    """Word `error`, taking control titles from `model` and then from the import options."""
    if isinstance(error, OSError):
        return format_workspace_error(error)
    return error.format(partial(_format_control_title, model))


def serialize_job(job: Job, model: type[BaseModel] = Options) -> dict[str, Any]:
    """Return the status that assets/js/status.js displays."""
    status = job.model_dump(include={"key", "title", "state", "progress_label", "share", "message"})
    if job.message_parts:
        status["message"] = format_error(InputError(*job.message_parts), model)
    return status


def install_error_handlers(server: Flask) -> None:
    """Answer expected errors on every route with plain text, which the HTTP client displays."""

    @server.errorhandler(InputError)
    def handle_input_error(error: InputError) -> Response:
        return Response(format_error(error), 422, mimetype="text/plain")

    @server.errorhandler(OSError)
    def handle_storage_error(error: OSError) -> Response:
        logging.getLogger(__name__).warning("A request failed: %s", error)
        return Response(format_error(error), 507, mimetype="text/plain")

    @server.errorhandler(ResultPendingError)
    def handle_pending_result(error: ResultPendingError) -> Response:
        return Response("This result is still being computed.", 409, mimetype="text/plain")


def _format_control_title(model: type[BaseModel], keyword: str) -> str:
    field = model.model_fields.get(keyword) or Options.model_fields.get(keyword)
    return f"“{field.title if field and field.title else format_title(keyword)}”"
