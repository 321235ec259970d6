"""Cluster, compare and classify fMRI connectivity, with every result beside chance.

study = fcdash.load("rois.zip", participants="participants.tsv")
result = fcdash.density(study, measure="dynamic", label="diagnosis")
"""

from importlib import import_module
from typing import Any

from fcdash.analyses import ANALYSES
from fcdash.errors import InputError

__version__ = "0.2.0"

# Imported on first use, so that the command starts at once.
_MODULES = {
    "load": "study.load",
    "demo": "datasets.demos",
    "open_study": "api",
    "Study": "study.model",
    "Result": "api",
}
__all__ = ["InputError", *_MODULES, *ANALYSES]


def __getattr__(name: str) -> Any:
    if name in ANALYSES:
        return import_module("fcdash.api").build_function(name)
    if name in _MODULES:
        return getattr(import_module(f"fcdash.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'fcdash' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
