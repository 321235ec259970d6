"""The participants columns, single or crossed, that the cuts of a tree are scored against."""

import numpy as np
import pandas as pd

from fcdash.features.variables import Variable, get_label, get_variable, resolve_column_name
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study

CROSS = " × "


@cache_result()
def encode_label(study: Study, name: str, scans: pd.Index, parameter: str = "label") -> Variable:
    """Encode a column, or columns crossed by `CROSS`, " x " or "*". Errors name `parameter`."""
    parts = [name]
    if name not in study.scans.columns:
        parts = name.replace(" x ", "×").replace("*", "×").split("×")
        parts = [part.strip() or name for part in parts]
    parts = [resolve_column_name(study, part, parameter) for part in parts]
    allow_continuous = len(parts) == 1
    variables = list(filter(None, (get_label(study, p, scans, allow_continuous) for p in parts)))
    crossed_codes = np.full(len(scans), -1)
    if len(variables) < len(parts):
        return Variable(name, [], crossed_codes)
    if len(variables) == 1:
        return variables[0]
    codes = np.column_stack([variable.codes for variable in variables])
    is_complete = (codes >= 0).all(axis=1)
    cells, crossed_codes[is_complete] = np.unique(codes[is_complete], axis=0, return_inverse=True)
    names = [
        CROSS.join(variable.names[code] for variable, code in zip(variables, cell, strict=True))
        for cell in cells
    ]
    return Variable(CROSS.join(variable.column for variable in variables), names, crossed_codes)


def is_scorable(label: Variable) -> bool:
    """Return whether `label` has two or more groups, and some group has two or more scans."""
    return not label.is_continuous and bool(1 < label.n_levels < (label.codes >= 0).sum())


def get_default_label(study: Study) -> str | None:
    """Return the study's label, else its person column, else its site column, if scorable."""
    roles = study.roles
    fallbacks = (
        column
        for column in (roles.person, roles.site)
        if column and is_scorable(get_variable(study, column, study.scans.index))
    )
    return roles.label or next(fallbacks, None)


def get_default_comparisons(study: Study) -> list[str]:
    """Return person, site and session, and person by site if people were scanned at several."""
    roles, scans = study.roles, study.scans.index
    names = [column for column in (roles.person, roles.site, roles.session) if column]
    labels = [encode_label(study, name, scans) for name in names]
    if roles.person and roles.site:
        crossed = encode_label(study, roles.person + CROSS + roles.site, scans)
        if crossed.n_levels > max(label.n_levels for label in labels[:2]):
            labels.append(crossed)
    return [label.column for label in labels if is_scorable(label)]
