"""Detect which axis of each file is time. The longer one often is not."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from fcdash.errors import Keyword
from fcdash.formatting import format_count
from fcdash.io.records import (
    AmbiguousInputError,
    AxisOrder,
    ContentStore,
    FileRecord,
    Orientation,
    Scan,
)

SAMPLE_SCAN_COUNT = 8
SAMPLE_LENGTH = 160  # along each axis
BASELINE_RATIO = 8  # raw signal differs far more between regions than between volumes
MIN_DRIFT_SMOOTHNESS = 0.2  # correlation between neighbours, at its 2nd percentile
HEADER_EVIDENCE = "their headers or their format say so"
PATTERN_EVIDENCE = "the correlations between regions repeat from scan to scan"
LENGTH_EVIDENCE = "every scan has as many regions"
AXIS_ORDERS: tuple[AxisOrder, AxisOrder] = ("time_rows", "region_rows")


def orient_scans(
    store: ContentStore, scans: Mapping[str, Scan], orientation: Orientation
) -> tuple[dict[str, Scan], str]:
    """Return the `scans` with their axis order set, and a sentence that gives the evidence."""
    records = {name: scan.record for name, scan in scans.items() if scan.record.kind == "series"}
    if not records:
        return dict(scans), ""
    trusted = ("structure", "names") if orientation == "auto" else ("structure",)
    orders = {n: r.axis_order for n, r in records.items() if r.axis_order and r.evidence in trusted}
    reason = HEADER_EVIDENCE
    arrays = {name: record for name, record in records.items() if record.evidence == "default"}
    if arrays and orientation == "auto":
        order, reason = _check_default_order(store, list(arrays.values()))
        orders |= dict.fromkeys(arrays, order)
    if len(orders) < len(records) and orientation != "auto":
        orders, reason = dict.fromkeys(records, orientation) | orders, "as selected"
    elif len(orders) < len(records):
        orders, reason = _infer_orders(store, records, orders)
    transposed_count = list(orders.values()).count("region_rows")
    if 0 < transposed_count < len(orders):
        rows = f"regions in {format_count(transposed_count, 'scan')} and volumes in the others"
    else:
        rows = "regions" if transposed_count else "volumes"
    oriented = {name: replace(scan, axis_order=orders.get(name)) for name, scan in scans.items()}
    return oriented, f"Rows are {rows}: {reason}."


def _check_default_order(store: ContentStore, records: list[FileRecord]) -> tuple[AxisOrder, str]:
    """Arrays passed in Python are volumes x regions, unless they clearly are not."""
    sample = _read_common_sample(store, records)
    by_pattern = _detect_by_pattern(sample)
    if by_pattern == "region_rows":
        # Task responses repeat from scan to scan too, but they are smooth in time.
        sample = list(map(_remove_means, sample))
        if _compute_smoothness([values.T for values in sample])[0] > _compute_smoothness(sample)[0]:
            return by_pattern, PATTERN_EVIDENCE
    row_counts, column_counts = (Counter(r.shape[axis] for r in records) for axis in (0, 1))
    has_varying_columns = len(column_counts) > 2 and max(column_counts.values()) * 2 <= len(records)
    if not by_pattern and len(row_counts) == 1 and has_varying_columns:
        return "region_rows", LENGTH_EVIDENCE
    return "time_rows", "arrays are volumes x regions"


def _infer_orders(
    store: ContentStore, records: Mapping[str, FileRecord], known: dict[str, AxisOrder]
) -> tuple[dict[str, AxisOrder], str]:
    unknown = {name: record for name, record in records.items() if name not in known}
    region_count = _find_mode(_count_regions(records[n], order) for n, order in known.items())
    if default := _find_mode(_match_axis(record, region_count) for record in unknown.values()):
        reason = "the files with headers have as many regions"
    elif len(known) > len(unknown):  # a few stray files must not block the others
        default, reason = "time_rows", HEADER_EVIDENCE
    else:
        default, reason = _detect_order(store, list(unknown.values()))
    region_count = region_count or _find_mode(_count_regions(r, default) for r in unknown.values())
    shapes = {record.shape for record in records.values()}
    orders = dict(known)
    for name, record in unknown.items():
        # A file with the region count on its other axis is transposed, or of another atlas.
        order = _match_axis(record, region_count) or default
        is_transposed = order != default and (
            record.shape[::-1] in shapes
            or (record.axis_order or _detect_by_smoothness([_read_sample(store, record)])) == order
        )
        orders[name] = order if is_transposed else default
    return orders, reason


def _find_mode[T](values: Iterable[T]) -> T | None:
    return next((value for value, _ in Counter(values).most_common(1)), None)


def _read_sample(store: ContentStore, record: FileRecord) -> np.ndarray:
    return store.read_array(record.values, record.file)[:SAMPLE_LENGTH, :SAMPLE_LENGTH].copy()


def _read_common_sample(store: ContentStore, records: list[FileRecord]) -> list[np.ndarray]:
    """Read a few of the scans that have the most common shape."""
    shape = _find_mode(record.shape for record in records)
    records = [record for record in records if record.shape == shape]
    step = max(1, len(records) // SAMPLE_SCAN_COUNT)
    return [_read_sample(store, record) for record in records[::step][:SAMPLE_SCAN_COUNT]]


def _count_regions(record: FileRecord, order: AxisOrder) -> int:
    return record.shape[1 if order == "time_rows" else 0]


def _match_axis(record: FileRecord, region_count: int | None) -> AxisOrder | None:
    orders = [order for order in AXIS_ORDERS if _count_regions(record, order) == region_count]
    return orders[0] if len(orders) == 1 else None


def _detect_order(store: ContentStore, records: list[FileRecord]) -> tuple[AxisOrder, str]:
    for order, reason in _iterate_evidence(store, records):
        if order:
            return order, reason
    row_count, column_count = records[0].shape
    raise AmbiguousInputError(
        t"The orientation of {records[0].file} is ambiguous: {row_count} volumes of {column_count} "
        t"regions, or {row_count} regions of {column_count} volumes. Set {Keyword('orientation')} "
        t"to time_rows or region_rows.",
        "orientation",
        AXIS_ORDERS,
    )


def _iterate_evidence(
    store: ContentStore, records: list[FileRecord]
) -> Iterator[tuple[AxisOrder | None, str]]:
    """Yield what each test indicates, with its reason, the most reliable first."""
    shape, count = Counter(record.shape for record in records).most_common(1)[0]
    sample = _read_common_sample(store, records)
    yield _detect_by_pattern(sample), PATTERN_EVIDENCE

    by_length, by_smoothness = _detect_by_length(records), _detect_by_smoothness(sample)
    # Where most files agree on both lengths, the few others may simply lack a region.
    shapes_vary = count * 2 <= len(records)
    if shapes_vary and by_smoothness in (None, by_length):
        yield by_length, LENGTH_EVIDENCE
    conventions = [record.axis_order for record in records]
    yield Counter(conventions).most_common(1)[0][0], "it is this format's convention"
    if not shapes_vary or by_length is None:
        yield by_smoothness, "the signals are smooth along that axis"
        if by_length == "time_rows" or shape[0] < shape[1]:
            yield by_length, LENGTH_EVIDENCE


def _detect_by_length(records: list[FileRecord]) -> AxisOrder | None:
    """The axis whose length agrees in more files holds the regions."""
    rows, columns = (max(Counter(r.shape[axis] for r in records).values()) for axis in (0, 1))
    if rows == columns:
        return None
    return "region_rows" if rows > columns else "time_rows"


def _detect_by_pattern(sample: list[np.ndarray]) -> AxisOrder | None:
    """The axis whose correlation matrix is similar across scans holds the regions."""
    if len(sample) < 2 or min(sample[0].shape) < 4:
        return None
    sample = [_remove_means(values) for values in sample]
    scores = [_compute_similarity(sample), _compute_similarity([values.T for values in sample])]
    best = int(np.argmax(scores))
    length, pair_count = sample[0].shape[1 - best], len(sample) * (len(sample) - 1) / 2
    # The shorter axis limits the degrees of freedom of the correlations.
    null_sd = 1 / np.sqrt(pair_count * (min(sample[0].shape) - 2) * (length - 3) / 2)
    is_clear = scores[best] > max(0.12, 2.5 * scores[1 - best], 6 * null_sd)
    if not is_clear:
        return None
    # Drifts repeat from scan to scan too, but no order of regions is smooth throughout.
    _, minimum = _compute_smoothness(sample if best else [values.T for values in sample])
    return AXIS_ORDERS[best] if minimum < MIN_DRIFT_SMOOTHNESS else None


def _compute_similarity(sample: list[np.ndarray]) -> float:
    """Return how similar the columns' correlations are across scans, adjusted for lag."""
    rows, columns = np.triu_indices(sample[0].shape[1], 1)
    lags = columns - rows - 1
    patterns = []
    for values in map(_normalize_columns, sample):
        edges = (values.T @ values)[rows, columns]
        patterns.append(edges - (np.bincount(lags, edges) / np.bincount(lags))[lags])
    normalized = _normalize_columns(np.column_stack(patterns))
    return float((normalized.T @ normalized)[np.triu_indices(len(sample), 1)].mean())


def _detect_by_smoothness(sample: list[np.ndarray]) -> AxisOrder | None:
    """The axis along which neighbouring values are similar is time."""
    if min(sample[0].shape) < 2:
        return None
    steps = [np.median([_compute_step(values, axis) for values in sample]) for axis in (0, 1)]
    if max(steps) > BASELINE_RATIO * min(steps) > 0:
        return AXIS_ORDERS[int(np.argmin(steps))]
    sample = [_remove_means(values) for values in sample]
    row_mean, row_minimum = _compute_smoothness(sample)
    column_mean, column_minimum = _compute_smoothness([values.T for values in sample])
    # Regions sorted by network resemble their neighbours too, but not across a network's border.
    noise_level = 2 / np.sqrt(sample[0].shape[1])  # of one correlation between two rows
    if row_mean > max(column_mean, 0) + 0.2 and row_minimum > -noise_level:
        return "time_rows"
    if column_mean > max(row_mean, 0.15) + 0.25 and column_minimum > 0:
        return "region_rows"
    return None


def _compute_smoothness(sample: list[np.ndarray]) -> np.ndarray:
    """Return the mean and the 2nd percentile of the correlations between consecutive rows."""
    summaries = []
    for values in sample:
        rows = _normalize_columns(_normalize_columns(values)[values.any(axis=1)].T)
        correlations = (rows[:, 1:] * rows[:, :-1]).sum(axis=0) if rows.shape[1] > 1 else [0.0]
        summaries.append((np.mean(correlations), np.quantile(correlations, 0.02)))
    return np.median(summaries, axis=0)


def _compute_step(values: np.ndarray, axis: int) -> float:
    steps = np.abs(np.diff(np.where(np.isfinite(values), values, np.nan), axis=axis))
    steps = steps[steps > 0]
    return float(np.median(steps)) if len(steps) else 0.0


def _remove_means(values: np.ndarray) -> np.ndarray:
    """Subtract row and column means; missing values become zero."""
    is_valid = np.isfinite(values) & (values != 0)
    centred = np.where(is_valid, values, 0)
    for axis in (0, 1, 0, 1):  # twice, since one pass is inexact with missing values
        counts = np.maximum(is_valid.sum(axis, keepdims=True), 1)
        centred = (centred - centred.sum(axis, keepdims=True) / counts) * is_valid
    return centred


def _normalize_columns(values: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(values, axis=0)
    return values / np.where(norms > 0, norms, 1)
