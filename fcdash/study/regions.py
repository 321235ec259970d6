"""The study's regions: the scans' columns aligned, and the region table joined to them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from fcdash.errors import InputError, Keyword
from fcdash.formatting import format_count, format_list
from fcdash.io.cells import parse_number
from fcdash.io.import_log import ImportLog
from fcdash.io.participants.columns import convert_to_categorical
from fcdash.io.readers.arrays import NUMBERED, is_sequential
from fcdash.io.records import AmbiguousInputError, FileRecord, Scan
from fcdash.io.variants import find_pattern
from fcdash.io.vocabulary import (
    NETWORK,
    NUISANCE,
    REGION,
    deduplicate_names,
    find_name,
    matches_name,
    parse_bids_entities,
)
from fcdash.study.store import Store

NON_REGION = f"background|unknown|{NUISANCE}"  # labels that an atlas lists and a scan may not
SCHAEFER_NETWORK = re.compile(r"Networks_[LR]H_([A-Za-z]+)")
MAX_LISTED_ATLASES = 6

type Header = tuple[int, str]  # a scan's region count, and the store key of their names or ""


def align_regions(
    store: Store, scans: Mapping[str, Scan], log: ImportLog
) -> tuple[list[str], dict[str, np.ndarray]]:
    """Return the study's region names, and for each scan that fits its regions' indices in them."""
    if not scans:
        return [], {}
    headers = {name: (scan.region_count, scan.region_names_key) for name, scan in scans.items()}
    counts = Counter(headers.values())
    labels = {
        header: deduplicate_names(store.read_json(header[1])) for header in counts if header[1]
    }
    named = _select_informative(labels)
    reference = _select_reference(scans, counts, labels, named)
    index_by_name = {name: index for index, name in enumerate(reference)}
    indices, reasons = {}, {}
    for header in counts:
        region_count, names = header[0], named.get(header)
        if names and sum(name in index_by_name for name in names) * 2 < region_count:
            listing = format_list(names, 3)
            reasons[header] = f"its regions ({listing}) are not those of the other scans"
        elif names:
            indices[header] = np.array(
                [index_by_name.setdefault(n, len(index_by_name)) for n in names]
            )
        elif region_count == len(reference):
            indices[header] = np.arange(region_count)
        else:
            reasons[header] = (
                f"it has {region_count} unnamed regions and the others {len(reference)}"
            )
    log.excluded |= {name: reasons[header] for name, header in headers.items() if header in reasons}
    aligned = {name: indices[header] for name, header in headers.items() if header in indices}
    if (unnamed := [n for n in aligned if headers[n] not in named]) and not is_sequential(
        reference
    ):
        log.notes.append(
            f"The regions of {format_list(unnamed)} have no names; the others' order is assumed."
        )
    return list(index_by_name), aligned


def _select_informative(labels: dict[Header, list[str]]) -> dict[Header, list[str]]:
    """Keep the labels that say more than their order. 1, 2, 3 do if another scan has 1, 3, 4."""
    numeric = {header for header, names in labels.items() if all(map(str.isdigit, names))}
    if all(is_sequential(labels[header]) and int(labels[header][0]) < 2 for header in numeric):
        numeric = set()
    return {
        header: names
        for header, names in labels.items()
        if not is_sequential(names) or (header in numeric and int(names[0]) > 0)
    }


def _select_reference(
    scans: Mapping[str, Scan],
    counts: Counter[Header],
    labels: dict[Header, list[str]],
    named: dict[Header, list[str]],
) -> list[str]:
    """Return the region names, in order, that most scans have."""
    region_count, scan_count = Counter(s.region_count for s in scans.values()).most_common(1)[0]
    has_majority = scan_count * 2 > len(scans)
    if not named and not has_majority:
        raise _make_atlas_error(scans)
    candidates = [header for header in labels if header[0] == region_count]
    if not candidates and has_majority:  # a stray table with names must not outvote the scans
        return [str(number) for number in range(1, region_count + 1)]
    best = max(candidates or named, key=lambda header: (counts[header], header in named))
    names = labels[best]
    if best not in named and (alternatives := [h for h in named if h[0] == region_count]):
        alternative = named[max(alternatives, key=counts.__getitem__)]
        return alternative if set(alternative).isdisjoint(names) else names
    if all(map(NUMBERED.fullmatch, names)):
        return sorted(names, key=lambda name: float(re.sub(r"^\D*", "", name)))
    return names


def _make_atlas_error(scans: Mapping[str, Scan]) -> AmbiguousInputError:
    names_by_count = defaultdict(list)
    for name, scan in scans.items():
        names_by_count[scan.region_count].append(name)
    groups = list(names_by_count.items())[:MAX_LISTED_ATLASES]
    listing = "; ".join(f"{count} in {format_list(names, 3)}" for count, names in groups)
    all_files = [scan.record.file for scan in scans.values()]
    patterns = (
        find_pattern([scans[n].record.file for n in names], all_files) for _, names in groups
    )
    return AmbiguousInputError(
        t"The scans have no region names and differ in their number of regions: {listing}. Choose "
        t"one atlas with {Keyword('match')}, or list the other scans in {Keyword('exclude')}.",
        "match",
        filter(None, patterns),
    )


def build_region_table(
    store: Store, records: list[FileRecord], names: list[str], log: ImportLog
) -> pd.DataFrame:
    """Return each region's name and, where a region table gives them, x, y, z and network."""
    regions = pd.DataFrame({"name": pd.Series(names, dtype="str")})
    explicit_records = [record for record in records if record.role == "regions"]
    is_joined = False
    for record in reversed(explicit_records or records):
        text = store.read_json(record.text, record.file)
        try:
            table = _parse_region_columns(text, log)
        except InputError as error:
            if explicit_records:
                raise
            log.excluded[record.file] = str(error).rstrip(".")
            continue
        if "name" in table and len(table) != len(names):
            table = table[[not matches_name(name, NON_REGION) for name in table["name"]]]
        if not names and explicit_records and "name" in table:  # for a feature table's columns
            names = deduplicate_names(table["name"])
        table = _select_named_rows(table, names, by_number=bool(explicit_records))
        size = format_count(len(table), "region")
        if len(table) == len(names) and not is_joined:
            regions, is_joined = _join_regions(names, table, record.file, log), True
        elif len(table) != len(names) and explicit_records and names:
            raise InputError(
                f"{record.file} describes {size}, and the scans have {len(names)}. Pass the table "
                "of the atlas that the scans were made with."
            )
        else:
            log.ignored[record.file] = f"a table of {size}"
    networks = regions["name"].str.extract(SCHAEFER_NETWORK, expand=False)
    if "network" not in regions and networks.notna().any():
        regions["network"] = networks.fillna("Other")
    if "number" not in regions:
        regions["number"] = _list_label_numbers(names)
    return regions.filter(["name", "x", "y", "z", "network", "number", "hemisphere"])


def sort_by_atlas(records: list[FileRecord], scans: Mapping[str, Scan]) -> list[FileRecord]:
    """Put last, where it has priority, the region table of the atlas that the scans name."""
    atlases = {_get_atlas_name(scan.record.file) for scan in scans.values()} - {None}
    return sorted(records, key=lambda record: _get_atlas_name(record.file) in atlases)


def _get_atlas_name(path: str) -> str | None:
    entities = parse_bids_entities(path)
    return entities.get("seg") or entities.get("atlas")


def _list_label_numbers(names: list[str]) -> np.ndarray:
    """Return the atlas's labels where they are the names, and otherwise positions from 1."""
    if all(map(str.isdecimal, names)) and "0" not in names:
        return np.array(list(map(int, names)), int)
    return np.arange(1, len(names) + 1)


def _select_named_rows(table: pd.DataFrame, names: list[str], *, by_number: bool) -> pd.DataFrame:
    """Drop the atlas's regions that no scan has, if the table names all that they do have."""
    if len(table) <= len(names) or is_sequential(names):
        return table
    if "name" in table and set(names) <= set(table["name"]):
        return table[table["name"].isin(names)]
    if by_number and "index" in table and all(map(str.isdecimal, names)):
        rows = table[table["index"].isin(list(map(int, names)))]
        return rows if len(rows) == len(names) else table
    return table


def _parse_region_columns(text: dict[str, list[str]], log: ImportLog) -> pd.DataFrame:
    """Return whichever of name, index, x, y, z and network the table has, under those names."""
    values = {name: [parse_number(cell) for cell in cells] for name, cells in text.items()}
    numeric = [name for name in text if None not in values[name]]
    textual = [name for name in text if name not in numeric]
    integer = [name for name in numeric if all(map(str.isdigit, text[name]))]
    network = find_name(text, NETWORK)
    table = pd.DataFrame(index=range(len(next(iter(text.values())))))
    if name := find_name(textual, REGION) or next((n for n in textual if n != network), None):
        table["name"] = text[name]
    if index := find_name(integer, "id|roi|roilabel|label|number|index|column1"):
        table["index"] = values[index]
    for axis, column in zip("xyz", _find_coordinate_columns(text, numeric), strict=False):
        if column not in numeric:
            cell = text[column][values[column].index(None)]
            raise InputError(f"The region table has {cell!r} in place of a number under {column}.")
        table[axis] = np.array(values[column], float)
    if hemisphere := find_name(textual, "hemisphere|hemi|side"):
        sides = pd.Series(text[hemisphere], dtype="str").str[:1].str.upper()
        table["hemisphere"] = sides.where(sides.isin(["L", "R"]))
    if network:
        table["network"] = convert_to_categorical(network, text[network], log).fillna("Other")
    return table


def _find_coordinate_columns(text: dict[str, list[str]], numeric: list[str]) -> list[str]:
    unindexed = [name for name in text if name != "index"]
    for candidates in (
        [find_name(text, f"(mni|centroid)?{axis}(mni|mm)?") for axis in "xyz"],
        [find_name(numeric, axis) for axis in "ras"],  # Schaefer's centroid tables
        unindexed if set(unindexed) <= set(numeric) else [],
        [name for name in numeric if any(cell.startswith("-") for cell in text[name])],
    ):
        if len(columns := [name for name in candidates if name]) == 3:
            return columns
    return []


def _join_regions(names: list[str], table: pd.DataFrame, file: str, log: ImportLog) -> pd.DataFrame:
    rows, assumption = _match_region_rows(names, table)
    if assumption:
        log.notes.append(f"The regions of {file} were taken {assumption}.")
    table = table.iloc[rows].reset_index(drop=True)
    has_index = "index" in table and table["index"].min() > 0
    table["number"] = table["index"].astype(int) if has_index else _list_label_numbers(names)
    if "name" in table and all(map(NUMBERED.fullmatch, names)):
        names = deduplicate_names(table["name"])
    return table.assign(name=names)


def _match_region_rows(names: list[str], table: pd.DataFrame) -> tuple[np.ndarray, str]:
    """Return each region's row (by name, by label number, or in order), and what was assumed."""
    numbers = list(table["index"]) if "index" in table and table["index"].is_unique else []
    key_pairs: list[tuple[list, list]] = []
    if "name" in table:
        key_pairs.append((deduplicate_names(table["name"]), names))
        key_pairs.append((_normalize_names(table["name"]), _normalize_names(names)))
    if all(map(str.isdigit, names)):
        key_pairs.append((numbers, list(map(float, names))))
    for table_keys, scan_keys in key_pairs:
        if sorted(table_keys) == sorted(scan_keys):
            return pd.Index(table_keys).get_indexer(scan_keys), ""
    if not is_sequential(names):
        return np.arange(len(names)), "in order: the names differ" if "name" in table else ""
    if numbers != sorted(numbers):  # maskers extract regions in the order of their labels
        return np.argsort(numbers), "in the order of their numbers, not of their rows"
    return np.arange(len(names)), ""


def _normalize_names(names: Iterable[str]) -> list[str]:
    return deduplicate_names(re.sub(r"[\W_]", "", name.casefold()) for name in names)
