"""A table's rows as its grid shows them: in blocks for scrolling, or whole as a CSV file."""

from io import BytesIO
from typing import Any

from flask import Blueprint, Response, request, send_file

from fcdash.export.tables import build_file_stem, encode_csv
from fcdash.validation import validate_model
from fcdash.web.grids import RowQuery, serialize_block
from fcdash.web.results import open_result
from fcdash.web.routes.panels import get_section

blueprint = Blueprint("tables", __name__)


@blueprint.post("/rows/<page>/<section_name>/<table_name>")
def get_rows(page: str, section_name: str, table_name: str) -> dict[str, Any]:
    with open_result(get_section(page, section_name)) as result:
        return serialize_block(result.table(table_name), _parse_row_query())


@blueprint.route("/table/<page>/<section_name>/<table_name>", methods=["GET", "POST"])
def download_table(page: str, section_name: str, table_name: str) -> Response:
    with open_result(get_section(page, section_name)) as result:
        table = result.table(table_name)
    positions = _parse_row_query().find_rows(table)
    suffix = ["subset"] if len(positions) < len(table) else []
    file_stem = build_file_stem(result.study, result.analysis, table_name, *suffix)
    content = BytesIO(encode_csv(table.iloc[positions]))
    return send_file(content, "text/csv", as_attachment=True, download_name=f"{file_stem}.csv")


def _parse_row_query() -> RowQuery:
    return validate_model(RowQuery, request.get_json(silent=True) or {})
