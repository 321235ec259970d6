"""Content hashes, used as cache keys."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from fcdash.runtime import lazy_pandas as pd

PRESENTATION_LAYERS = {"cli", "web", "export", "figures"}
LIBRARIES = "nilearn", "numpy", "pandas", "pywavelets", "scikit-learn", "scipy"


def compute_hash(*values: Any) -> str:
    """Hash the content of `values`. An object with a `key` attribute is represented by it."""
    return hashlib.sha256(repr(_canonicalize(values)).encode()).hexdigest()[:32]


def compute_file_hash(path: Path) -> str:
    """Return the SHA-256 of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def compute_code_version() -> str:
    """Hash the source files and library versions on which cached results depend."""
    package = Path(__file__).parents[1]
    paths = sorted(
        path
        for path in package.rglob("*.py")
        if path.relative_to(package).parts[0] not in PRESENTATION_LAYERS
    )
    return compute_hash([path.read_bytes() for path in paths], list(map(version, LIBRARIES)))


def _canonicalize(value: Any) -> Any:
    match value:
        case np.generic():
            return value.item()
        case None | str() | int() | float() | bytes():
            return value
        case list() | tuple() | range():
            return [_canonicalize(item) for item in value]
        case np.ndarray() if value.dtype != object:
            content = hashlib.sha256(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
            return value.dtype.str, value.shape, content.hexdigest()
        case np.ndarray() | pd.Index():
            # Convert nested arrays too: the repr of a long array is abbreviated.
            return [_canonicalize(x) if isinstance(x, np.ndarray) else x for x in value.tolist()]
        case pd.Series():
            return _canonicalize((value.name, value.index, value.to_numpy()))
        case pd.DataFrame():
            return _canonicalize((value.columns, value.index, value.to_numpy()))
        case BaseModel():
            return value.model_dump()  # as JSON, infinity would equal None
        case Mapping():
            return [(key, _canonicalize(item)) for key, item in value.items()]
        case object(key=str(key)):
            return key
        case _ if is_dataclass(value):
            values = [getattr(value, field.name) for field in fields(value)]
            return type(value).__qualname__, _canonicalize(values)
    raise TypeError(f"{type(value).__name__} has no content hash")
