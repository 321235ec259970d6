"""Access to a displayed result, for routes that export it or act on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from flask import Response, request, send_file

from fcdash.analyses.result import MODEL_SUFFIX, Result
from fcdash.errors import InputError
from fcdash.runtime import cache
from fcdash.runtime.stages import defer_slow_calls
from fcdash.web.page import Section
from fcdash.web.view import View


@contextmanager
def open_result(section: Section) -> Iterator[Result]:
    """Yield the result for the request's query string, without starting slow work.

    Raises ResultPendingError (status 409) if the result, or what the block reads, is not final.
    """
    view = View.from_query(request.query_string.decode())
    with cache.use_owner(view.get("study") or ""), defer_slow_calls() as pending_calls:
        result = section.compute_result(view)
        if not pending_calls:
            yield result
    if pending_calls:
        raise pending_calls[0]


def download_model(result: Result, view: View) -> Response:
    """A section's action that sends its result's model."""
    if result.model_factory is None:
        raise InputError("This result has no model to save.")
    content = BytesIO(result.model_factory())
    return send_file(content, as_attachment=True, download_name=f"{result.analysis}{MODEL_SUFFIX}")
