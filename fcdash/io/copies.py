"""Files that repeat an acquisition, so that it counts once."""

import zlib
from collections import defaultdict

import numpy as np

from fcdash.io.import_log import ImportLog
from fcdash.io.layouts import find_layout
from fcdash.io.layouts.base import Layout
from fcdash.io.records import ContentStore, FileRecord, get_archive_name
from fcdash.io.sources import get_directory, split_filename

BINARY_SUFFIXES = (".mat", ".npy", ".nii")  # preferred to a rounded copy in text
SAMPLED_REGION_COUNT = 12  # the edges among this many identify a matrix
MIN_REGION_COUNT = 5
ROUNDING_TOLERANCE = 2e-3  # of a correlation that was saved as text


def drop_copies(store: ContentStore, records: list[FileRecord], log: ImportLog) -> list[FileRecord]:
    """Return one record per acquisition, by each pipeline's rules and then by the values."""
    copies = _find_archive_copies(records)
    records = _drop_records(records, copies, "a copy of a scan outside this zip", log)
    by_layout: dict[Layout | None, list[FileRecord]] = defaultdict(list)
    for record in records:
        by_layout[find_layout(record.file, record.pipeline)].append(record)
    file_order = {record.file: index for index, record in enumerate(records)}
    records = [
        record
        for layout, group in by_layout.items()
        for record in (layout.drop_copies(group, log) if layout and layout.drop_copies else group)
    ]
    records.sort(key=lambda record: file_order[record.file])
    records = drop_format_copies(store, records, log)
    copies = _find_fisher_z_copies(store, records)
    records = _drop_records(records, copies, "the Fisher z of a matrix that is read as r", log)
    reason = "the concatenation of scans that are read separately"
    return _drop_records(records, _find_concatenations(records), reason, log)


def drop_format_copies(
    store: ContentStore, records: list[FileRecord], log: ImportLog
) -> list[FileRecord]:
    copies = _find_format_copies(store, records)
    return _drop_records(records, copies, "the same scan in another format", log)


def _drop_records(
    records: list[FileRecord], copies: list[FileRecord], reason: str, log: ImportLog
) -> list[FileRecord]:
    log.ignored |= {" ".join(filter(None, [copy.file, copy.part])): reason for copy in copies}
    copy_ids = set(map(id, copies))
    return [record for record in records if id(record) not in copy_ids]


def compute_corner_checksums(values: np.ndarray) -> tuple[int, int]:
    """Return checksums of the first and last 2 x 2 values in either orientation; 0 if tied."""
    corners = (np.sort(corner, axis=None) for corner in (values[:2, :2], values[-2:, -2:]))
    first, last = (
        zlib.crc32(x) if len(x) == 4 and x[0] < x[1] < x[2] != x[3] else 0 for x in corners
    )
    return first, last


def _find_archive_copies(records: list[FileRecord]) -> list[FileRecord]:
    """Find the zip members with the name and values of an unpacked file or another zip's member."""
    archives = [get_archive_name(r.file) if ".zip/" in r.file.lower() else "" for r in records]
    first_archives: dict[tuple[str, ...], str] = {}
    copies = []
    pairs = zip(archives, records, strict=True) if any(archives) else ()
    for archive, record in sorted(pairs, key=lambda pair: bool(pair[0])):
        key = record.file.rpartition("/")[2], record.explicit_name, record.part, record.values
        if first_archives.setdefault(key, archive) != archive:
            copies.append(record)
    return copies


def _find_format_copies(store: ContentStore, records: list[FileRecord]) -> list[FileRecord]:
    """Find the files that differ from another only in their extension, and have its values."""
    originals: dict[tuple[str, ...], list[FileRecord]] = defaultdict(list)
    copies = []
    for record in sorted(records, key=lambda r: split_filename(r.file)[1] not in BINARY_SUFFIXES):
        stem = split_filename(record.file)[0]
        # Directories such as csv/ and mat/ name only the format.
        parts = get_directory(record.file).casefold().split("/")
        suffix = split_filename(record.file)[1].lstrip(".")
        directory = "/".join(part for part in parts if part != suffix)
        same_name = originals[directory, stem, record.explicit_name, record.part]
        if any(_has_equal_values(store, record, original) for original in same_name):
            copies.append(record)
        else:
            same_name.append(record)
    return copies


def _has_equal_values(store: ContentStore, record: FileRecord, other: FileRecord) -> bool:
    values = store.read_array(record.values, record.file)
    other_values = store.read_array(other.values, other.file)
    tolerance = 1e-2 * np.ptp(np.nan_to_num(values, posinf=0, neginf=0)) if values.size else 0
    return any(
        values.shape == copy.shape and np.allclose(values, copy, 0, tolerance, equal_nan=True)
        for copy in (other_values, other_values.T)
    )


def _find_fisher_z_copies(store: ContentStore, records: list[FileRecord]) -> list[FileRecord]:
    """Find the matrices whose hyperbolic tangent is another matrix."""
    by_size = defaultdict(list)
    for record in records:
        if record.kind == "matrix" and record.shape[0] >= MIN_REGION_COUNT:
            by_size[record.shape[0]].append(record)
    if not by_size:
        return []
    from scipy.spatial import KDTree

    copies = []
    for size, group in by_size.items():
        regions = np.linspace(0, size - 1, min(size, SAMPLED_REGION_COUNT), dtype=int)
        rows, columns = (regions[indices] for indices in np.triu_indices(len(regions), 1))
        edges = np.array([store.read_array(r.values, r.file)[rows, columns] for r in group])
        edges = np.nan_to_num(edges, posinf=0, neginf=0)
        correlations = np.tanh(edges)
        distances, _ = KDTree(edges).query(
            correlations, p=np.inf, distance_upper_bound=ROUNDING_TOLERANCE
        )
        # Small values equal their own tangent, and saturated ones (counts) all have the same.
        is_informative = np.abs(correlations - edges).max(axis=1) > ROUNDING_TOLERANCE
        is_informative &= np.abs(edges).max(axis=1) < 5
        copies += [
            group[index] for index in np.flatnonzero(np.isfinite(distances) & is_informative)
        ]
    return copies


def _find_concatenations(records: list[FileRecord]) -> list[FileRecord]:
    """Find the series that start as one shorter series does, and end as another."""
    min_sizes: tuple[dict[int, int], ...] = ({}, {})  # by checksum, at the start and at the end
    for record in records:
        for sizes, checksum in zip(min_sizes, record.corner_checksums, strict=True):
            size = record.shape[0] * record.shape[1]
            sizes[checksum] = min(size, sizes.get(checksum, size))
    return [
        record
        for record in records
        if all(record.corner_checksums)
        and min_sizes[0][record.corner_checksums[0]] + min_sizes[1][record.corner_checksums[1]]
        <= record.shape[0] * record.shape[1]
    ]
