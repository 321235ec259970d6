"""The .fcmodel format: a zip of model.json and .npy arrays. Reading one runs no code."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import is_dataclass
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np

from fcdash.analyses.models.model import SavedModel, Target, TrainingRange
from fcdash.errors import InputError
from fcdash.methods.prediction.estimators import LinearEstimator, TreeEstimator

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 500_000_000  # unpacked
MANIFEST = "model.json"
DAMAGE_ERRORS = (
    *(BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(ValueError, LookupError, TypeError, AttributeError),
)


def encode_model(model: SavedModel) -> bytes:
    """Return the file's content; equal models give equal bytes."""
    arrays: list[np.ndarray] = []
    manifest = {"format": FORMAT_VERSION, "model": _encode_value(model, arrays)}
    buffer = BytesIO()
    with ZipFile(buffer, "w") as archive:
        archive.writestr(ZipInfo(MANIFEST), json.dumps(manifest))
        for index, array in enumerate(arrays):
            with archive.open(ZipInfo(f"{index}.npy"), "w") as file:
                np.lib.format.write_array(file, array, allow_pickle=False)
    return buffer.getvalue()


def read_model(path: Path) -> SavedModel:
    if not path.is_file():
        raise InputError(f"There is no model file at {path}.")
    with path.open("rb") as file:
        return decode_model(file, path.name)


def decode_model(file: IO[bytes], name: str) -> SavedModel:
    """Read a model, or raise InputError with the file's `name` and the cause."""
    try:
        with ZipFile(file) as archive:
            _check_archive(archive.infolist(), name)
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT_VERSION:
                raise InputError(
                    f"{name} has model format {manifest['format']}, and this version of fcdash "
                    f"reads up to format {FORMAT_VERSION}. Upgrade fcdash."
                )
            model = _decode_value(manifest["model"], archive)
            if not isinstance(model, SavedModel):
                raise TypeError("The manifest holds no model.")
            return model
    except InputError:
        raise
    except DAMAGE_ERRORS as error:
        raise InputError(
            f"{name} is damaged, or is not an fcdash model. Save or copy the model again."
        ) from error


def _check_archive(members: Iterable[ZipInfo], name: str) -> None:
    if (size := sum(member.file_size for member in members)) > MAX_MODEL_BYTES:
        raise InputError(
            f"{name} unpacks to {size / 1e6:,.0f} MB, and a model has at most "
            f"{MAX_MODEL_BYTES / 1e6:,.0f} MB."
        )


@cache
def _get_stored_classes() -> dict[str, type]:
    """Return the only classes that a file can name. Their attributes are part of the format."""
    from fcdash.features.pipeline import TangentProjection  # imports scikit-learn
    from fcdash.features.transformers import CovariateRemoval, DesignEncoder, SiteHarmoniser
    from fcdash.methods.harmonise import ComBat, SiteMeanRemoval

    return {
        "model": SavedModel,
        "target": Target,
        "training_range": TrainingRange,
        "linear": LinearEstimator,
        "trees": TreeEstimator,
        "tangent": TangentProjection,
        "covariates": CovariateRemoval,
        "encoder": DesignEncoder,
        "harmoniser": SiteHarmoniser,
        "site_means": SiteMeanRemoval,
        "combat": ComBat,
    }


def _encode_value(value: Any, arrays: list[np.ndarray]) -> Any:
    match value:
        case np.generic():
            return value.item()
        case None | str() | int() | float():
            return value
        case np.ndarray():
            arrays.append(value)
            return {"type": "array", "index": len(arrays) - 1}
        case list() | tuple():
            return [_encode_value(item, arrays) for item in value]
    names = {cls: name for name, cls in _get_stored_classes().items()} | {dict: "dict"}
    fields = value if isinstance(value, dict) else vars(value)
    encoded = {key: _encode_value(item, arrays) for key, item in fields.items()}
    return {"type": names[type(value)], "fields": encoded}


def _decode_value(data: Any, archive: ZipFile) -> Any:
    if isinstance(data, list):
        return [_decode_value(item, archive) for item in data]
    if not isinstance(data, dict):
        return data
    if data["type"] == "array":
        content = BytesIO(archive.read(f"{data['index']}.npy"))  # a whole read checks the CRC
        return np.lib.format.read_array(content, allow_pickle=False)
    fields = {key: _decode_value(item, archive) for key, item in data["fields"].items()}
    if data["type"] == "dict":
        return fields
    cls = _get_stored_classes()[data["type"]]
    if is_dataclass(cls):
        return cls(**fields)
    transformer: object = object.__new__(cls)
    vars(transformer).update(fields)
    return transformer
