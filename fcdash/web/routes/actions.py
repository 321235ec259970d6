"""The route behind a section's action buttons."""

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue

from fcdash.web.results import open_result
from fcdash.web.routes.panels import get_section
from fcdash.web.view import View

blueprint = Blueprint("actions", __name__)


@blueprint.post("/actions/<page>/<section_name>/<action_name>")
def run_action(page: str, section_name: str, action_name: str) -> ResponseReturnValue:
    section = get_section(page, section_name)
    if action_name not in section.actions:
        abort(404)
    with open_result(section) as result:
        view = View.from_query(request.query_string.decode())
    return section.actions[action_name](result, view)
