"""Text files and workbooks, classified as scans, features, participants, regions or confounds."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fcdash.errors import InputError
from fcdash.io import vocabulary
from fcdash.io.cells import is_missing, parse_number
from fcdash.io.limits import check_shape
from fcdash.io.participants.table import pack_rows
from fcdash.io.readers.arrays import classify_array, classify_labels
from fcdash.io.readers.delimited import Sheet, decode_text, parse_sheet
from fcdash.io.readers.grid import detect_header, find_text_columns, read_grid
from fcdash.io.readers.lines import split_line
from fcdash.io.readers.series_tables import MIN_ROWS_PER_SCAN, SCAN_KEY, parse_series_table
from fcdash.io.records import Kind, ParsedFile, Role
from fcdash.io.sources import Source
from fcdash.io.vocabulary import ANY_ID, NETWORK, REGION, find_name, matches_name
from fcdash.runtime import lazy_pandas as pd
from fcdash.runtime.memory import check_available_memory
from fcdash.runtime.settings import get_settings

PARTICIPANTS_FILE = re.compile(r"participants|phenotyp|demograph|covariates|^cov$")
REGIONS_FILE = re.compile(r"dseg$|lut$|orderkey")
CONFOUNDS_FILE = re.compile(r"confounds|_motion$")
NUISANCE_FILE = re.compile(
    r"(^|[_.]|desc-)(confounds|nuisance|motion(_?params)?|regressors(_dt)?)$"
)
LARGE_FILE_BYTES = 16 << 20  # a larger file is checked against the limits before it is read
BLOCK_BYTES = 1 << 19
MIN_FEATURES = 3
MAX_NUISANCE_COLUMNS = 36  # motion and tissue signals, with their derivatives and squares
MAX_REGION_TABLE_COLUMNS = 20
MAX_SCORE = 200  # larger integers are measurements, not clinical scores or codes


def read_text(source: Source, role: Role) -> Iterator[ParsedFile]:
    if source.size > LARGE_FILE_BYTES:
        _check_large_file(source, role)
    yield from _parse_text(decode_text(source.read()), source, role)


def read_excel(source: Source, role: Role) -> Iterator[ParsedFile]:
    content = io.BytesIO(source.read())
    with zipfile.ZipFile(content) as archive:
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
    check_available_memory(5 * unpacked_bytes, "This workbook", "Save its sheets as CSV files.")
    frames = pd.read_excel(content, sheet_name=None, header=None, dtype=str, keep_default_na=False)
    if role == "regions":  # a single column or row lists their names
        frames = {name: frame[(frame != "").any(axis=1)] for name, frame in frames.items()}
        frames = {name: frame for name, frame in frames.items() if frame.size > 1}
    else:
        frames = {name: frame for name, frame in frames.items() if min(frame.shape) > 1}
    if not frames:
        raise InputError("it holds no table")
    note = ""
    if len(frames) > 1 and (role != "series" or PARTICIPANTS_FILE.search(source.stem.casefold())):
        # A codebook is often larger than the data. It lists the ID column, but not in its header.
        with_ids = [name for name, frame in frames.items() if _has_id_header(frame)]
        largest = max(with_ids or frames, key=lambda name: frames[name].size)
        frames, note = {largest: frames[largest]}, f"only one sheet, {largest}, is read"
    for name, frame in frames.items():
        frame = frame.loc[:, (frame != "").any().cummax()]
        for parsed in _parse_text(frame.to_csv(sep="\t", header=False, index=False), source, role):
            part = parsed.part or (name if len(frames) > 1 else "")
            yield replace(parsed, part=part, note=note or parsed.note)


def _has_id_header(frame: pd.DataFrame) -> bool:
    """Return whether the first row with several cells, which follows any title, names an ID."""
    rows = (list(filter(None, row)) for row in frame.itertuples(index=False))
    return bool(find_name(next((row for row in rows if len(row) > 1), []), ANY_ID))


def _parse_name_list(text: str) -> list[str]:
    """Return region names listed one per line, in which spaces and commas separate nothing."""
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    if len(lines) == 1:  # all names in one row
        separator = next((character for character in "\t;," if character in lines[0]), None)
        return list(filter(None, split_line(lines[0], separator)))
    rows = [line.split() for line in lines]
    if not rows or (find_name(rows[0], REGION) and find_name(rows[0], NETWORK)):
        return []
    delimited_count = sum(bool(re.search(r'[,;|\t"]', line)) for line in lines)
    numbered_count = sum({parse_number(row[0]), parse_number(row[-1])} != {None} for row in rows)
    if max(delimited_count, numbered_count) * 2 > len(lines):
        return []
    return lines[1:] if matches_name(lines[0], REGION) else lines


def _parse_text(text: str, source: Source, role: Role) -> Iterator[ParsedFile]:
    if role == "regions" and (names := _parse_name_list(text)):
        yield ParsedFile(role, text={"name": names})
        return
    sheet = parse_sheet(text)
    del text  # a large table would be held twice
    for parsed in _parse_table(sheet, source.stem.casefold(), role):
        yield replace(parsed, note=sheet.note) if sheet.note else parsed


def _parse_table(sheet: Sheet, stem: str, role: Role) -> Iterator[ParsedFile]:
    header = detect_header(sheet)
    text_columns = find_text_columns(sheet, header)
    kind = _classify_by_name(sheet, header, text_columns, stem, role)
    match kind or _classify_by_content(sheet, header, text_columns):
        case "participants":
            text = pack_rows(sheet.get_column_names(), sheet.iterate_rows(), len(sheet.lines) - 1)
            if not text:
                raise InputError("it has a header but no rows")
            yield ParsedFile("participants", text=text)
        case "regions":
            yield _parse_region_table(sheet)
        case "features":
            if not find_name(sheet.first_row, ANY_ID) and _has_integer_index(sheet):
                text_columns = sorted({0, *text_columns})
            yield from _parse_feature_table(
                _read_identified_grid(sheet, header, text_columns), role
            )
        case "ignored":
            yield ParsedFile("ignored", note="unnamed nuisance signals, judging by its name")
        case "confounds":
            table = read_grid(sheet, header, text_columns)
            yield replace(table, kind="confounds", text={}, motion=_compute_mean_motion(table))
        case _:
            table = _read_identified_grid(sheet, header, text_columns)
            if text_columns and (matrix := _parse_labelled_matrix(table)):
                yield matrix
            else:
                yield from parse_series_table(table, has_region_header=sheet.has_commented_header)


def _read_identified_grid(
    sheet: Sheet, header: list[str] | None, text_columns: list[int]
) -> ParsedFile:
    """Read the grid, and drop its empty ID columns; it is an error if all of them are empty."""
    table = read_grid(sheet, header, text_columns)
    id_columns = [name for name in table.text if matches_name(name, ANY_ID)]
    empty_columns = [name for name in id_columns if all(map(is_missing, table.text[name]))]
    if empty_columns and empty_columns == id_columns:
        raise InputError(f"its ID column {empty_columns[0]} is empty")
    return replace(table, text={n: c for n, c in table.text.items() if n not in empty_columns})


def _classify_by_name(
    sheet: Sheet, header: list[str] | None, text_columns: list[int], stem: str, role: Role
) -> Kind | None:
    """Return the kind that the role, the file name or the column names establish."""
    if role in ("participants", "regions"):
        return role
    if role == "tables":
        return "series" if header is None else "features"
    has_coordinates = sheet.width <= MAX_REGION_TABLE_COLUMNS and all(
        find_name(sheet.first_row, f"(mni)?{axis}(mni)?") for axis in "xyz"
    )
    if (has_coordinates and sheet.width == 3) or (
        text_columns and (has_coordinates or REGIONS_FILE.search(stem))
    ):
        return "regions"
    nuisance_count = len(vocabulary.find_name_indices(header or (), vocabulary.NUISANCE))
    if nuisance_count > (0 if CONFOUNDS_FILE.search(stem) else sheet.width / 2):
        return "confounds"
    if NUISANCE_FILE.search(stem) and sheet.width <= MAX_NUISANCE_COLUMNS and not text_columns:
        return "confounds" if header else "ignored"
    return "participants" if PARTICIPANTS_FILE.search(stem) and text_columns else None


def _classify_by_content(sheet: Sheet, header: list[str] | None, text_columns: list[int]) -> Kind:
    if header is None or not text_columns:
        return "series"
    has_ids = any(matches_name(header[index], ANY_ID) for index in text_columns)
    keys = [index for index in text_columns if matches_name(header[index], SCAN_KEY)]
    first_rows = [sheet.split(line.text) for line in sheet.lines[1 : 1 + MIN_ROWS_PER_SCAN]]
    first_keys = {tuple(row[index] for index in keys if index < len(row)) for row in first_rows}
    if has_ids and len(first_keys) == 1 < len(first_rows):
        return "series"
    numeric_names = [name for index, name in enumerate(header) if index not in text_columns]
    has_metadata = any(matches_name(header[i], vocabulary.SCAN_METADATA) for i in text_columns[1:])
    has_row_names = text_columns[0] == 0 and not matches_name(header[0], vocabulary.TIME_INDEX)
    has_column_names = has_metadata or classify_labels(numeric_names) == "regions"
    if not (has_ids or (has_row_names and has_column_names)):
        return "series"
    if _count_measurement_columns(sheet, text_columns) >= max(MIN_FEATURES, 0.6 * sheet.width):
        return "features"
    return "regions" if matches_name(header[0], REGION) and not has_metadata else "participants"


def _count_measurement_columns(sheet: Sheet, text_columns: list[int]) -> int:
    """Count the columns mostly filled with fractions or large numbers, unlike scores and codes."""

    def is_measurement(cells: tuple[str, ...]) -> bool:
        values = [sheet.parse_number(cell) for cell in cells if not is_missing(cell)]
        has_measurement = any(value and (value % 1 or value > MAX_SCORE) for value in values)
        return len(values) * 2 > len(cells) and has_measurement

    columns = enumerate(zip(*sheet.sample_rows(10), strict=True))
    return sum(is_measurement(cells) for index, cells in columns if index not in text_columns)


def _has_integer_index(sheet: Sheet) -> bool:
    return all(row[0].isdigit() for row in sheet.sample_rows(5))


def _parse_region_table(sheet: Sheet) -> ParsedFile:
    has_header = bool(find_name(sheet.first_row, f"{REGION}|{NETWORK}|index|id|(mni)?x(mni)?"))
    if not (rows := list(sheet.iterate_rows(has_header=has_header))):
        raise InputError("it has a header but no rows")
    columns = zip(sheet.get_column_names(has_header=has_header), *rows, strict=True)
    return ParsedFile("regions", text={name: cells for name, *cells in columns if any(cells)})


def _compute_mean_motion(confounds: ParsedFile) -> float | None:
    columns = confounds.columns or []
    if confounds.values is None or not (name := find_name(columns, "framewisedisplacement")):
        return None
    displacement = confounds.values[:, columns.index(name)]
    displacement = displacement[np.isfinite(displacement)]
    return float(displacement.mean()) if len(displacement) else None


def _parse_feature_table(table: ParsedFile, role: Role) -> Iterator[ParsedFile]:
    """Yield a feature table, unless its rows prove to be volumes or a matrix's regions."""
    assert table.values is not None
    keys = [cells for name, cells in table.text.items() if matches_name(name, SCAN_KEY)]
    key_count = len(set(zip(*keys, strict=True)))
    is_long = find_name(table.text, ANY_ID) and key_count * MIN_ROWS_PER_SCAN <= len(table.values)
    if is_long and role == "series":
        yield from parse_series_table(table, has_region_header=False)
        return
    if matrix := _parse_labelled_matrix(table):
        yield matrix
        return
    if not table.text:
        raise InputError("it has no column that names the scans; add one, such as participant_id")
    rows, columns = list(next(iter(table.text.values()))), table.columns or []
    has_subject_columns = all(name.startswith("sub-") for name in columns)
    is_transposed = find_name(rows, vocabulary.WHOLE_BRAIN) or has_subject_columns
    if is_transposed and columns and len(table.text) == 1:  # FreeSurfer's --transpose
        note = "its columns are the scans"
        yield ParsedFile("features", table.values.T, rows, text={"scan": columns}, note=note)
    else:
        yield replace(table, kind="features")


def _parse_labelled_matrix(table: ParsedFile) -> ParsedFile | None:
    """Return a matrix if the rows have the columns' names in any order, or it is symmetric."""
    assert table.values is not None
    columns = table.columns or []
    for rows in table.text.values():
        if len(rows) == len(set(rows)) > 2 and sorted(rows) == sorted(columns):
            check_shape(len(rows), len(rows))
            return ParsedFile("matrix", table.values[pd.Index(rows).get_indexer(columns)], columns)
    if len(table.text) < 2 and len(table.values) == len(columns) <= get_settings().max_regions:
        parsed = classify_array(replace(table, text={}))
        return parsed if parsed.kind == "matrix" else None
    return None


def _check_large_file(source: Source, role: Role) -> None:
    """Refuse binary data and scans past the limits, without holding the file in memory."""
    with source.open() as file:
        block = file.read(BLOCK_BYTES)
        first_lines = decode_text(block[: block.rfind(b"\n") + 1 or None].removesuffix(b"\n"))
        sheet = parse_sheet(first_lines) if role == "series" else None
        if sheet and not find_text_columns(sheet, detect_header(sheet)):
            line_count = len(sheet.lines)
            check_shape(line_count - 1, sheet.width - 1)
            while block := file.read(BLOCK_BYTES):
                line_count += sum(1 for line in block.split(b"\n")[:-1] if line.strip())
                check_shape(line_count - 1, sheet.width - 1)
    check_available_memory(4 * source.size, "This file", "Split it into smaller files.")
