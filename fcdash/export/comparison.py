"""Comparison of a rerun's summaries and tables with the recipe's."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fcdash.export.recipe import Step
from fcdash.formatting import format_count, format_list

# Other processors and library versions round differently, and features are float32.
TOLERANCES: dict[str, Any] = {"rtol": 1e-4, "atol": 1e-6}


def list_differences(
    old_step: Step, new_step: Step, old_directory: Path, new_directory: Path
) -> list[str]:
    """Describe each difference beyond TOLERANCES. The directories hold the two recipes."""
    new_values = dict(_flatten_summary(new_step.summary))
    differences = [
        f"{name} was {value} and is now {new_values.get(name, 'missing')}"
        for name, value in _flatten_summary(old_step.summary)
        if name not in new_values or not _is_close(value, new_values[name])
    ]
    for name, sha256 in old_step.tables.items():
        path = Path(old_step.folder, name)
        if name not in new_step.tables:
            differences.append(f"{name} is no longer written")
        elif new_step.tables[name] != sha256:
            differences += _compare_tables(old_directory / path, new_directory / path)
    return [f"{old_step.folder or old_step.analysis}: {text}." for text in differences]


def is_identical(old_step: Step, new_step: Step) -> bool:
    """Return whether `new_step` has every summary value and table hash of `old_step`."""
    return (
        old_step.summary.items() <= new_step.summary.items()
        and old_step.tables.items() <= new_step.tables.items()
    )


def _flatten_summary(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict | list):
        yield name, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _flatten_summary(item, f"{name}[{key}]" if name else str(key))
    if isinstance(value, list):
        yield f"the length of {name}", len(value)


def _is_close(old_value: Any, new_value: Any) -> bool:
    if isinstance(old_value, float) and isinstance(new_value, float):
        return bool(np.isclose(new_value, old_value, **TOLERANCES))
    return old_value == new_value


def _compare_tables(old_path: Path, new_path: Path) -> list[str]:
    """Compare the old table's columns; a later version may have added others."""
    name = new_path.name
    if not old_path.exists():
        return [f"{name} differs, and the original is not beside the recipe to say how much"]
    old, new = (
        pd.read_csv(path, keep_default_na=False, na_values=[""]) for path in (old_path, new_path)
    )
    if len(old) != len(new) or not old.columns.isin(new.columns).all():
        return [f"{name} has other rows or columns: {old.shape} then, {new.shape} now"]
    new = new[old.columns]
    is_unequal = (old != new) & (old.notna() | new.notna())
    floats = old.select_dtypes("float").columns.intersection(new.select_dtypes("float").columns)
    is_unequal[floats] = ~np.isclose(new[floats], old[floats], equal_nan=True, **TOLERANCES)
    if not (cell_count := is_unequal.to_numpy().sum()):
        return []
    columns = format_list(old.columns[is_unequal.any()])
    return [f"{name} differs in {format_count(cell_count, 'cell')} of {columns}"]
