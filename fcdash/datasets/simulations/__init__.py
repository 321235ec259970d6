"""Simulated studies, one per paper or question."""

from dataclasses import dataclass, field
from importlib import import_module

import numpy as np
import pandas as pd

from fcdash.errors import make_choice_error


@dataclass(frozen=True)
class Demo:
    title: str
    description: str
    page: str  # the page to open, with an optional query string


@dataclass(frozen=True)
class SimulatedStudy:
    """The arguments of `fcdash.load`, as each module's `simulate_study` returns them."""

    series: dict[str, np.ndarray]  # volumes x regions
    participants: pd.DataFrame  # indexed by scan
    regions: pd.DataFrame  # name, x, y, z, network
    tr: float
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


DEMOS = {
    "subtypes": Demo(
        "Hidden subtypes",
        "240 scans from four sites, with three patient subtypes",
        "subtypes?reference=diagnosis%3DControl",
    ),
    "impairment": Demo(
        "Cognitive impairment", "132 scans in four diagnostic groups, 200 regions", "density"
    ),
    "phantoms": Demo(
        "Travelling phantoms", "27 scans of 4 people on 5 scanners over 3 years", "hierarchy"
    ),
    "memory": Demo(
        "Long memory",
        "62 scans whose groups differ beneath fractal noise",
        "classification?tab=compare&measure=nonfractal&classifiers=svm&classifiers=knn",
    ),
    "switching": Demo("Switching states", "314 scans that move among five states", "states"),
}


def simulate_demo(name: str) -> SimulatedStudy:
    if name not in DEMOS:
        raise make_choice_error("demo", name, DEMOS)
    return import_module(f"{__name__}.{name}").simulate_study()
