"""Tables of time series: one scan, or many in long format."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fcdash.errors import InputError
from fcdash.io.readers.arrays import classify_array
from fcdash.io.readers.columns import drop_non_region_columns
from fcdash.io.records import ParsedFile
from fcdash.io.vocabulary import (
    ANY_ID,
    REGION,
    ROLE_PATTERNS,
    TIME_INDEX,
    WITHIN_PERSON,
    find_name,
    matches_name,
)
from fcdash.runtime import lazy_pandas as pd

SCAN_KEY = f"{ANY_ID}|{WITHIN_PERSON}|{ROLE_PATTERNS['site']}"
MIN_ROWS_PER_SCAN = 8  # IDs that repeat this often indicate long format


def parse_series_table(table: ParsedFile, *, has_region_header: bool) -> Iterator[ParsedFile]:
    text = {n: list(cells) for n, cells in table.text.items() if not matches_name(n, TIME_INDEX)}
    keys = [name for name in text if matches_name(name, SCAN_KEY)]
    if find_name(keys, ANY_ID) or any(len(set(text[key])) > 1 for key in keys):
        yield from _split_long_table(table, pd.DataFrame(text), keys)
        return
    varying = [name for name, cells in text.items() if len(set(cells)) > 1]
    rows = next((text[n] for n in varying if len(set(text[n])) * 2 > len(text[n])), None)
    parsed = drop_non_region_columns(replace(table, rows=rows, text={}))
    if label_columns := (varying if rows is None else []) or _find_code_columns(parsed):
        raise InputError(
            f"its column {label_columns[0]!r} holds repeated labels; name it scan if it "
            "identifies scans, or else remove it"
        )
    if has_region_header and not rows:
        parsed = replace(parsed, axis_order="time_rows", evidence="names")
    yield classify_array(parsed)


def _find_code_columns(parsed: ParsedFile) -> list[str]:
    """Return the integer columns that are constant over long stretches, as no signal is."""
    values = parsed.values
    if values is None or not parsed.columns or len(values) < 2 * MIN_ROWS_PER_SCAN:
        return []
    return [
        parsed.columns[index]
        for index in np.flatnonzero((values[0] == values[1]) & (values[0] == values[0].round()))
        if (values[:, index] == values[:, index].round()).all()
        and 0 < np.count_nonzero(np.diff(values[:, index])) < len(values) / MIN_ROWS_PER_SCAN
    ]


def _split_long_table(
    table: ParsedFile, labels: pd.DataFrame, keys: list[str]
) -> Iterator[ParsedFile]:
    """Yield the scans of a table with a row per volume, or per volume and region."""
    assert table.values is not None
    name_keys = _select_name_keys(labels, keys)
    columns = table.columns or []
    region = find_name([*labels.columns.drop(keys), *columns], REGION)
    time = find_name(columns, TIME_INDEX)
    for _, rows in labels.groupby(keys, sort=False):
        values, names = table.values[rows.index], columns
        if time:
            order = np.argsort(values[:, columns.index(time)], kind="stable")
            values, rows = values[order], rows.iloc[order]
        if region and time and len(set(columns) - {region, time}) == 1:
            tidy = pd.DataFrame(values, rows.index, columns).join(rows.filter([region]))
            values, names = _pivot_regions(tidy, time, region)
        metadata = {str(n): [cells.iloc[0]] for n, cells in rows.items() if cells.nunique() == 1}
        part = "_".join(metadata[key][0] for key in name_keys)
        parsed = ParsedFile("series", values, names, text=metadata, part=part)
        parsed = drop_non_region_columns(parsed)
        yield classify_array(replace(parsed, axis_order="time_rows", evidence="structure"))


def _select_name_keys(labels: pd.DataFrame, keys: list[str]) -> list[str]:
    """Return the `keys` that make up scan names: the site only if someone has several."""
    varying = [key for key in keys if labels[key].nunique() > 1]
    non_site = [key for key in varying if not matches_name(key, ROLE_PATTERNS["site"])]
    if non_site and len(labels.value_counts(non_site)) == len(labels.value_counts(varying)):
        return non_site
    return varying


def _pivot_regions(tidy: pd.DataFrame, time: str, region: str) -> tuple[np.ndarray, list[str]]:
    if tidy.duplicated([time, region]).any():
        raise InputError(f"a scan has two rows for one {time} and {region}")
    wide = tidy.pivot(index=time, columns=region).droplevel(0, axis=1)
    wide = wide[tidy[region].unique()].reset_index()
    return wide.to_numpy(float), [str(name).removesuffix(".0") for name in wide.columns]
