"""A study in another order of regions, and two studies as one."""

from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd

from fcdash.errors import InputError
from fcdash.methods.connectivity.static import get_edge_regions, to_matrix
from fcdash.runtime.hashing import compute_hash
from fcdash.study.model import Series, Study, Table

MIN_SHARED_FRACTION = 0.9  # of each study's regions; the import may have dropped a few
SOURCE_COLUMN = "source_study"  # "discovery" or "replication"
LOCAL_ROLES = "person", "family", "site"  # whose values mean nothing across studies


def take_series_regions(series: Series, order: np.ndarray) -> Series:
    """Return `series` with only the regions at the indices `order`."""
    return replace(
        series, read=partial(_read_regions, series, order), key=compute_hash(series.key, order)
    )


def take_table_regions(table: Table, order: np.ndarray) -> Table:
    """Return `table` with only the regions (without edges, the columns) at the indices `order`."""
    columns = order
    if table.edges:
        edge_indices = to_matrix(np.arange(table.values.shape[1], dtype=float)).astype(int)
        first, second = get_edge_regions(len(order))
        columns = edge_indices[order[first], order[second]]
    filled = None if table.filled is None else table.filled[:, columns]
    return replace(table, values=table.values.iloc[:, columns], filled=filled)


def combine_studies(first: Study, second: Study, measure: str) -> Study:
    """Return the scans of both studies on their shared regions, marked in SOURCE_COLUMN.

    Columns are matched by role and by name. The second study's scans get its name as a prefix.
    """
    prefix, table = f"{second.name}/", first.tables.get(measure)
    other = second.tables.get(measure)
    if other is None and len(second.tables) == 1:
        (other,) = second.tables.values()  # a table is named after its file
    if (other is None or other.edges != table.edges) if table else not second.series:
        raise InputError(f"{second.name} has no data for the measure {measure}.")
    names = [study.regions["name"] for study in (first, second)]
    if table and other and not table.edges:
        names = [table.values.columns, other.values.columns]
    first_order, second_order = _match_names(names[0], names[1], second.name)
    regions = first.regions if table and not table.edges else first.regions.iloc[first_order]
    series, tables = {}, {}
    if table and other:
        parts = take_table_regions(table, first_order), take_table_regions(other, second_order)
        tables[measure] = _concatenate_tables(*parts, prefix)
        rows = tables[measure].values.iterrows()
        hashes = {scan: compute_hash(row.to_numpy()) for scan, row in rows}
    else:
        series = {
            scan: take_series_regions(item, first_order) for scan, item in first.series.items()
        }
        for scan, item in second.series.items():
            series[prefix + scan] = take_series_regions(item, second_order)
        hashes = {scan: item.key for scan, item in series.items()}
    copies = pd.Series(hashes.keys()).groupby(list(hashes.values())).agg(tuple)
    return Study(
        name=first.name,
        scans=_concatenate_participants(first, second, prefix),
        regions=regions.reset_index(drop=True),
        series=series,
        tables=tables,
        roles=first.roles,
        duplicate_scans=tuple(scans for scans in copies if len(scans) > 1),
        options=first.options,
    )


def _match_names(
    first: pd.Index, second: pd.Index, study_name: str
) -> tuple[np.ndarray, np.ndarray]:
    matches = pd.Index(second).astype(str).get_indexer(pd.Index(first).astype(str))
    shared = np.flatnonzero(matches >= 0)
    if len(shared) < MIN_SHARED_FRACTION * max(len(first), len(second)):
        raise InputError(
            f"This study has {len(first):,} regions and {study_name} has {len(second):,}, with "
            f"{len(shared):,} names in common: they are of different atlases."
        )
    return shared, matches[shared]


def _concatenate_tables(first: Table, second: Table, prefix: str) -> Table:
    values = second.values.set_axis(first.values.columns, axis=1).add_prefix(prefix, axis=0)
    masks = [
        np.zeros(table.values.shape, bool) if table.filled is None else table.filled
        for table in (first, second)
    ]
    return replace(first, values=pd.concat([first.values, values]), filled=np.vstack(masks))


def _concatenate_participants(first: Study, second: Study, prefix: str) -> pd.DataFrame:
    columns, second_roles = dict(second.scans.items()), asdict(second.roles)
    for role, column in asdict(first.roles).items():
        if column and second_roles[role]:
            columns[column] = second.scans[second_roles[role]]
        if role == "site" and column and not second_roles[role]:
            columns[column] = pd.Series("site", second.scans.index, dtype=str)
        if role in LOCAL_ROLES and column in columns:
            columns[column] = prefix + columns[column].astype(str)
    is_float = pd.api.types.is_float_dtype
    shared = {
        name: values
        for name, values in columns.items()
        if name in first.scans and is_float(values) == is_float(first.scans[name])
    }
    rows = pd.DataFrame(shared, second.scans.index).add_prefix(prefix, axis=0)
    return pd.concat(
        [
            first.scans.assign(**{SOURCE_COLUMN: "discovery"}),
            rows.assign(**{SOURCE_COLUMN: "replication"}),
        ]
    )


def _read_regions(series: Series, order: np.ndarray) -> np.ndarray:
    return series.read()[:, order]
