"""Routes for the export menu, the Code button and the Report page."""

from contextlib import suppress
from io import BytesIO
from tempfile import TemporaryFile
from typing import IO, Any

from flask import Blueprint, Response, request, send_file

from fcdash.errors import InputError
from fcdash.export import download, pins
from fcdash.export.bibtex import format_bibtex
from fcdash.export.printing import ONE_COLUMN_MM, TWO_COLUMNS_MM, ExportSize
from fcdash.export.report_docx import render_docx
from fcdash.export.snippets import Snippets
from fcdash.export.svg import convert_svg
from fcdash.export.tables import build_file_stem
from fcdash.runtime import cache
from fcdash.runtime.settings import get_settings
from fcdash.runtime.stages import ResultPendingError, defer_slow_calls
from fcdash.study import archive
from fcdash.study.options import parse_ranges
from fcdash.study.workspace import open_study
from fcdash.validation import validate_model
from fcdash.web.routes.panels import get_section, is_figure_current
from fcdash.web.view import View

blueprint = Blueprint("exports", __name__, url_prefix="/export")

PIN_ACTIONS = {
    "remove": pins.remove_pin,
    "restore": pins.restore_pin,
    "up": pins.move_pin_up,
    "combine": pins.combine_with_previous,
    "separate": pins.separate_pin,
    "width": pins.toggle_pin_width,
}


@blueprint.post("/plan")
def build_render_options() -> dict[str, Any]:
    body = request.get_json()
    size = validate_model(ExportSize, body["paper"])
    return size.build_render_options(body["shape"], body["screen"])


@blueprint.post("/figure/<any(svg, png, pdf):suffix>")
def download_figure(suffix: str) -> Response:
    """Return the image that the browser rendered, with its physical size set."""
    images = _read_uploaded_images()
    content = convert_svg(images["svg"], "pdf") if suffix == "pdf" else images[suffix]
    return _send_attachment(BytesIO(content), f"{request.form['file']}.{suffix}")


@blueprint.post("/pin/<page>/<section_name>/<figure>")
def pin_figure(page: str, section_name: str, figure: str) -> str:
    """Pin the uploaded figure, and return the number of figures in the report."""
    section = get_section(page, section_name)
    view = View.from_query(request.query_string.decode())
    study_id, is_current = str(view.get("study")), False
    with cache.use_owner(study_id):
        with suppress(ResultPendingError), defer_slow_calls():
            result = section.compute_result(view)
            is_current = is_figure_current(result, figure, request.form["content_hash"])
        if not is_current:
            raise InputError("The study has changed since this was drawn. Reload the page.")
        label = pins.PinLabel(
            title=request.form["title"], figure=figure, page=page, query=request.form["view"]
        )
        images = _read_uploaded_images()
        for width in ONE_COLUMN_MM, TWO_COLUMNS_MM:
            content = request.files[f"svg-{width}"].read()
            images[f"svg-{width}"] = ExportSize(width=width).finalize_image(content, "svg")
        pins.add_pin(study_id, result, label, images)
    return str(len(pins.group_pins(pins.list_pins(study_id))))


@blueprint.post(f"/pinned/<study_id>/<pin_id>/<any({', '.join(PIN_ACTIONS)}):action>")
def update_pin(study_id: str, pin_id: str, action: str) -> dict:
    PIN_ACTIONS[action](study_id, pin_id)
    return {}


@blueprint.get("/report/<study_id>")
def download_html(study_id: str) -> Response:
    study = open_study(study_id)
    content = download.render_pinned_report(study, pins.list_pins(study_id)).encode()
    return _send_attachment(BytesIO(content), f"{build_file_stem(study, 'report')}.html")


@blueprint.get("/docx/<study_id>")
def download_docx(study_id: str) -> Response:
    study = open_study(study_id)
    content = render_docx(download.build_current_report(study, pins.list_pins(study_id)), study)
    return _send_attachment(BytesIO(content), f"{build_file_stem(study, 'report')}.docx")


@blueprint.get("/bibtex/<study_id>")
def download_bibtex(study_id: str) -> Response:
    study = open_study(study_id)
    report = download.build_current_report(study, pins.list_pins(study_id))
    content = format_bibtex(report.references).encode()
    return _send_attachment(BytesIO(content), f"{build_file_stem(study, 'references')}.bib")


@blueprint.get("/everything/<study_id>")
def download_zip(study_id: str) -> Response:
    study, file = open_study(study_id), _create_temporary_file()
    download.write_zip(study, pins.list_pins(study_id), file, request.args.get("data") == "yes")
    return _send_attachment(file, f"{build_file_stem(study, 'report')}.zip")


@blueprint.get("/study/<study_id>")
def download_study(study_id: str) -> Response:
    study, file = open_study(study_id), _create_temporary_file()
    study.write_archive(file, include_pins=True)
    return _send_attachment(file, (build_file_stem(study) or "study") + archive.SUFFIX)


@blueprint.post("/code/<page>")
def build_snippets(page: str) -> dict[str, str]:
    body = request.get_json()
    view = View.from_query(body["query"])
    sections = [get_section(page, name) for name in body["sections"]]
    runs = [(section.analysis.name, section.parse_parameters(view)) for section in sections]
    filters = {"where": view.where, "ranges": parse_ranges(view.get_list("ranges"))}
    snippets = Snippets.from_study(view.study, str(view.get("study")), filters, runs)
    return {"python": snippets.format_python(), "command": snippets.format_commands()}


def _read_uploaded_images() -> dict[str, bytes]:
    size = validate_model(ExportSize, {key: request.form[key] for key in ExportSize.model_fields})
    return {
        suffix: size.finalize_image(request.files[suffix].read(), suffix)
        for suffix in ("svg", "png")
        if suffix in request.files
    }


def _create_temporary_file() -> IO[bytes]:
    """Create an unnamed file in the workspace, which disappears even if the server is killed."""
    return TemporaryFile(dir=get_settings().get_directory("tmp"))


def _send_attachment(file: IO[bytes], name: str) -> Response:
    size_bytes = file.seek(0, 2)
    file.seek(0)
    response = send_file(file, as_attachment=True, download_name=name)
    response.content_length = size_bytes
    return response
