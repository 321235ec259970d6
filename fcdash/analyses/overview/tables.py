"""The tables of the import summary."""

from collections.abc import Callable, Iterable
from functools import partial

import pandas as pd

from fcdash.features.variables import get_variable, is_numeric_column
from fcdash.formatting import format_list
from fcdash.methods.connectivity.band import FULL_BAND
from fcdash.study.model import Series, Study

MAX_LISTED_LEVELS = 6
FILE_KINDS = {"series": "time series", "failed": "unreadable", "ignored": "other"}


def select_table_factories(study: Study) -> dict[str, Callable[[], pd.DataFrame]]:
    """Return the factories of the tables that have rows."""
    summary = study.import_summary
    row_sources = {
        "columns": len(study.scans.columns),
        "left_out": study.exclusions,
        "unused_files": summary.ignored_files,
        "assumed": _list_notes(study),
        "matches": summary.join,
        "spare_rows": summary.join and summary.join.unmatched_ids,
        "regions": len(study.regions),
        "features": any(not table.edges for table in study.tables.values()),
    }
    return {
        name: partial(build_table, study)
        for name, build_table in TABLE_BUILDERS.items()
        if row_sources.get(name, True)
    }


def format_range(values: Iterable[float], format_spec: str = "g") -> str:
    low, *rest = sorted(set(values))
    return f"{low:{format_spec}} to {rest[-1]:{format_spec}}" if rest else f"{low:{format_spec}}"


def format_pass_band(series: Series) -> str:
    if series.band == FULL_BAND:
        return "Not filtered"
    low, high = (frequency / (series.tr or 1) for frequency in series.band)
    return f"{low:.2g} to {high:.2g} {'Hz' if series.tr else 'per volume'}"


def format_values(study: Study, column: str) -> str:
    """Return the range of a continuous column, or the levels and counts of a categorical one."""
    if is_numeric_column(study, column):
        values = study.scans[column].dropna()
        return format_range([values.min(), values.max()], ".4g") if len(values) else ""
    counts = study.scans[column].value_counts()
    levels = get_variable(study, column, study.scans.index).names
    if counts.max() > 1:
        levels = [f"{level} ({counts[level]})" for level in levels]
    return format_list(levels, MAX_LISTED_LEVELS)


def _list_notes(study: Study) -> list[str]:
    """List the import's notes, except the orientation, which is a finding."""
    return [note for note in study.import_summary.notes if note != study.import_summary.orientation]


def _build_scan_table(study: Study) -> pd.DataFrame:
    table = pd.DataFrame(index=study.scans.index)
    if study.series:
        series = [study.series[scan] for scan in table.index]
        table["volumes"] = [scan.n_volumes for scan in series]
        if any(scan.tr for scan in series):
            table["tr"] = pd.array([scan.tr for scan in series], float)
        table["pass_band"] = [format_pass_band(scan) for scan in series]
    if any(study.import_summary.files.values()):
        table["file"] = [study.import_summary.files[scan] for scan in table.index]
    role_columns = dict.fromkeys([study.roles.label, study.roles.site, study.roles.session])
    return study.scans[[name for name in role_columns if name and name not in table]].join(table)


def _build_column_table(study: Study) -> pd.DataFrame:
    role_by_column = {column: role for role, column in vars(study.roles).items() if column}
    return pd.DataFrame(
        {
            "Column": column,
            "Role": role_by_column.get(column, ""),
            "Read as": "numbers" if is_numeric_column(study, column) else "text",
            "Missing": int(study.scans[column].isna().sum()),
            "Values": format_values(study, column),
        }
        for column in dict.fromkeys([*role_by_column, *study.scans.columns])
    )


def _build_match_table(study: Study) -> pd.DataFrame:
    """Return each scan's ID and role columns, the unmatched scans first."""
    join, scans = study.import_summary.join, study.scans
    assert join is not None
    ids = pd.Series([join.ids.get(scan) for scan in scans.index], scans.index, name=join.column)
    role_columns = dict.fromkeys(vars(study.roles).values())
    columns = [name for name in role_columns if name and name != join.column]
    table = pd.concat([ids.fillna("no row"), scans[columns]], axis=1)
    return table.iloc[ids.notna().argsort(kind="stable")]


def _build_unmatched_row_table(study: Study) -> pd.DataFrame:
    join = study.import_summary.join
    return pd.DataFrame({join.column: join.unmatched_ids} if join else {})


def _build_feature_table(study: Study) -> pd.DataFrame:
    rows = [
        (name, column)
        for name, table in study.tables.items()
        if not table.edges
        for column in table.values
    ]
    return pd.DataFrame(rows, columns=["Table", "Feature"])


def _build_file_table(study: Study) -> pd.DataFrame:
    records = study.file_index.items if study.file_index else ()
    reasons = {**study.import_summary.ignored_files, **study.exclusions}
    rows = {
        (r.file, FILE_KINDS.get(r.kind, r.kind), reasons.get(r.file, "")): None for r in records
    }
    return pd.DataFrame(list(rows), columns=["File", "Read as", "Not used because"])


TABLE_BUILDERS: dict[str, Callable[[Study], pd.DataFrame]] = {
    "scans": _build_scan_table,
    "participants": lambda study: study.scans,
    "columns": _build_column_table,
    "left_out": lambda study: pd.DataFrame(
        study.exclusions.items(), columns=["Scan or file", "Why"]
    ),
    "unused_files": lambda study: pd.DataFrame(
        study.import_summary.ignored_files.items(), columns=["File", "Why"]
    ),
    "assumed": lambda study: pd.DataFrame({"Note": _list_notes(study)}),
    "matches": _build_match_table,
    "spare_rows": _build_unmatched_row_table,
    "files": _build_file_table,
    "regions": lambda study: study.regions,
    "features": _build_feature_table,
}
