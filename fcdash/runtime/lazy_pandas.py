"""pandas, imported on first use, as `lazy import` would from Python 3.15.

A helper process that reads plain numbers never needs it, and then starts in half the time.
"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    return globals().setdefault(name, getattr(import_module("pandas"), name))
