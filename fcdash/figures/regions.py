"""Regions and networks as figures show them: labels, customary order and customary colours."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd

from fcdash.figures.theme import NEUTRAL_COLOUR

# The networks of Yeo et al. (2011), in order: the start of a name in lower case, and its colour.
NETWORKS = {
    r"vis|vn$": "#781286",
    r"som|sensori|motor|smn?$": "#4682b4",
    r"dors(al)?att|dan$": "#00760e",
    r"sal|vent(ral)?att|van$|sn$": "#c43afa",
    r"limb|lim$": "#c8e08c",
    r"cont|frontopar|fpn?$|exec": "#e69422",
    r"def|dmn": "#cd3e4e",
    r"temppar": "#0c30ff",
}
HEMISPHERE = re.compile(r"(?<![a-z])(l|r|lh|rh|left|right)(?![a-z])", re.IGNORECASE)
DUPLICATE_SUFFIX = re.compile(r" \(\d+\)$")


def sort_networks(names: Iterable[str]) -> list[str]:
    """Return the known networks in their customary order, then the others as they came."""
    return sorted(names, key=_get_network_rank)


def get_network_colour(name: str) -> str:
    return [*NETWORKS.values(), NEUTRAL_COLOUR][_get_network_rank(name)]


def get_region_labels(regions: pd.DataFrame) -> list[str]:
    """Return labels such as "L Postcentral G [21]", without what a name already says."""
    names = regions["name"].astype(str).tolist()
    numbers = regions["number"].tolist() if "number" in regions else [None] * len(names)
    hemispheres = [""] * len(names)
    if "hemisphere" in regions:
        hemispheres = regions["hemisphere"].fillna("").tolist()
    elif "x" in regions:
        hemispheres = np.select([regions["x"] < 0, regions["x"] > 0], ["L", "R"], "").tolist()
    return list(map(_format_region_label, names, hemispheres, numbers, strict=True))


@lru_cache(4096)
def _format_region_label(name: str, hemisphere: str, number: int | None) -> str:
    if number is not None and re.sub(r"^\D*0*", "", name) != str(number):
        name = f"{DUPLICATE_SUFFIX.sub('', name)} [{number}]"
    return f"{hemisphere} {name}" if hemisphere and not HEMISPHERE.search(name) else name


def _get_network_rank(name: str) -> int:
    key = re.sub(r"[^a-z]", "", str(name).lower())
    return next((i for i, pattern in enumerate(NETWORKS) if re.match(pattern, key)), len(NETWORKS))
