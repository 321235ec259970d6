"""The Prediction page's tab that applies a saved model."""

import hashlib
import re
from io import BytesIO
from pathlib import Path

from dash import Dash
from flask import request

from fcdash.analyses.apply_model import apply_model
from fcdash.analyses.models.file import MAX_MODEL_BYTES, decode_model
from fcdash.analyses.result import MODEL_SUFFIX
from fcdash.errors import InputError
from fcdash.features.parameters import Parameters
from fcdash.features.variables import list_colouring_columns
from fcdash.runtime.files import remove_stale_paths, write_atomically
from fcdash.runtime.settings import get_settings
from fcdash.web.components.controls import Controls, build_action_button
from fcdash.web.components.panels import Panels, build_row
from fcdash.web.pages.classification.tab_sections import TabSection
from fcdash.web.view import View

# A URL names an uploaded model by its hash, never by a path on the server.
URL_KEYS = {"model": "saved_model", "label": "model_label", "reference": "model_reference"}
MAX_AGE_SECONDS = 30 * 24 * 3600


class ApplySection(TabSection):
    def parse_parameters(self, view: View) -> Parameters:
        path = _get_model_path(view.get(URL_KEYS["model"]) or "")
        return super().parse_parameters(view).model_copy(update={"model": str(path)})


SECTION = ApplySection(apply_model, live=False, url_keys=URL_KEYS)


def register_routes(app: Dash) -> None:
    app.server.add_url_rule("/models", view_func=_upload_model, methods=["POST"])


def build_controls(view: View, conditions: dict[str, str]) -> list:
    controls, columns = Controls(view, SECTION.control_model), list_colouring_columns(view.study)
    return [
        build_action_button("Choose a model file", "models", accept=MODEL_SUFFIX),
        controls.build_select(URL_KEYS["label"], columns, empty="The model's"),
        controls.build_multi_select(URL_KEYS["reference"], conditions, "The model's"),
    ]


def build_panels() -> list:
    panels = Panels("apply")
    return [
        panels.build_answer(),
        build_row(
            panels.build_plot("scores", "Scores and distance from the training data", grow=3),
            panels.build_plot("accuracy", "Predicted against known labels", grow=2),
        ),
        panels.build_findings("Can the model be trusted here?"),
        panels.build_grid("predictions", "Predictions for this study"),
        panels.build_table("metrics", "Metrics in this study"),
        panels.build_notes(),
    ]


def _upload_model() -> dict:
    request.max_content_length = MAX_MODEL_BYTES
    file = request.files["file"]
    content = file.read()
    decode_model(BytesIO(content), file.filename or "The file")
    directory = get_settings().get_directory("models")
    key = hashlib.sha256(content).hexdigest()[:32]
    remove_stale_paths(directory.iterdir(), MAX_AGE_SECONDS)
    write_atomically(directory / f"{key}{MODEL_SUFFIX}", content)
    return {"view": {URL_KEYS["model"]: key, "tab": "apply"}}


def _get_model_path(key: str) -> Path:
    path = get_settings().get_directory("models") / f"{key}{MODEL_SUFFIX}"
    if not re.fullmatch(r"[0-9a-f]{32}", key) or not path.is_file():
        raise InputError(
            "Choose a model file on the left. To make one, press Download model under the answer "
            "of a prediction or of subtypes."
        )
    return path
