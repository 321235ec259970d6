"""Participants columns as figure colours and as columns of per-scan tables."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from fcdash.features.variables import Variable, get_variable, resolve_column_name
from fcdash.figures.colours import Colouring, colour_by_group, colour_by_value
from fcdash.study.model import Study


def colour_by_column(study: Study, column: str, scans: pd.Index) -> Colouring:
    variable = get_variable(study, resolve_column_name(study, column, "colour"), scans)
    return colour_by_variable(variable, scans)


def colour_by_variable(variable: Variable | None, scans: pd.Index) -> Colouring:
    """Colour by value if `variable` is continuous, and otherwise by group."""
    if variable and variable.is_continuous and variable.values is not None:
        return colour_by_value(variable.column, variable.values)
    return colour_by_label(variable, scans)


def colour_by_label(label: Variable | None, scans: pd.Index) -> Colouring:
    if label is None:
        return colour_by_group("", ["All scans"], np.zeros(len(scans), int))
    return colour_by_group(label.column, label.names, label.codes)


def join_participants(study: Study, table: pd.DataFrame, *first: str | None) -> pd.DataFrame:
    """Append the participants columns `first`, then those with a role, to a per-scan table."""
    columns = list(filter(None, dict.fromkeys([*first, *asdict(study.roles).values()])))
    return table.join(study.scans[columns], suffixes=("", " (participants)")).rename_axis("scan")
