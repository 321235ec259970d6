"""Prepare one scan for analysis: find missing regions, censor volumes and remove noise."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from fcdash.errors import InputError
from fcdash.io.records import Scan
from fcdash.io.vocabulary import find_name
from fcdash.methods.connectivity.band import FULL_BAND, detect_pass_band
from fcdash.runtime.hashing import compute_hash
from fcdash.study.denoising import MIN_VOLUMES, remove_noise, select_regressors
from fcdash.study.missing_regions import MAX_MISSING_FRACTION
from fcdash.study.options import Options
from fcdash.study.store import StorageError, Store

CONSTANT_TOLERANCE = 1e-12  # a smaller range, relative to the values, is rounding error

type Confounds = dict[str, np.ndarray]


class CleaningParameters(BaseModel):
    """Everything that one scan's result depends on. Its hash is the key of that result."""

    model_config = ConfigDict(frozen=True)

    values: str
    transposed: bool
    matrix: bool = False
    tr: float | None = None  # set only with a filter
    confound_values: str = ""
    confound_names: str = ""
    skipped_confound_rows: int = 0  # those of initial volumes that the pipeline removed
    acquired_volume_count: int = 0  # according to an outliers file
    outliers: tuple[int, ...] = ()
    non_steady_volumes: tuple[int, ...] = ()
    censor_fd: float | None = None
    drop_first: int = 0
    detrend: bool = False
    high_pass: float | None = None
    low_pass: float | None = None
    confounds: tuple[str, ...] = ()

    @property
    def has_filter(self) -> bool:
        return bool(self.high_pass or self.low_pass)


class ScanMetadata(BaseModel):
    """What the import needs to know about a cleaned scan, so that it is read only once."""

    model_config = ConfigDict(frozen=True)

    problem: str = ""  # why the scan is unusable
    values: str = ""
    transposed: bool = False
    n_volumes: int = 0
    n_censored: int = 0
    n_padding: int = 0
    missing: tuple[int, ...] = ()  # region indices, in the file's order
    copies: tuple[tuple[int, int], ...] = ()  # pairs of identical regions
    band: tuple[float, float] = FULL_BAND
    fingerprint: str = ""  # equal for identical scans, whatever the order of their regions


def build_cleaning_parameters(scan: Scan, options: Options) -> CleaningParameters:
    if scan.record.kind == "matrix":
        return CleaningParameters(values=scan.record.values, transposed=False, matrix=True)
    confounds = scan.confounds if options.censor_fd or options.confounds else None
    skipped_count, non_steady_volumes = _align_confounds(scan)
    return CleaningParameters(
        values=scan.record.values,
        transposed=scan.is_transposed,
        tr=scan.tr if options.high_pass or options.low_pass else None,
        confound_values=confounds.values if confounds else "",
        confound_names=confounds.columns if confounds else "",
        skipped_confound_rows=skipped_count,
        acquired_volume_count=scan.outliers.shape[0] if scan.outliers else 0,
        outliers=scan.outliers.censored if scan.outliers else (),
        non_steady_volumes=non_steady_volumes,
        **options.model_dump(include=set(CleaningParameters.model_fields) - {"tr"}),
    )


def _align_confounds(scan: Scan) -> tuple[int, tuple[int, ...]]:
    """Return how many confound rows precede the scan, and its non-steady-state volumes."""
    if scan.confounds is None:
        return 0, ()
    volume_count = scan.outliers.shape[0] if scan.outliers else scan.volume_count
    surplus = scan.confounds.shape[0] - volume_count
    if surplus < 0:  # the scan may be padded
        return 0, scan.confounds.censored
    # XCP-D, which alone writes outliers, removes volumes only at the start of that file.
    if scan.outliers or surplus in (0, scan.dummy_volume_count, len(scan.confounds.censored)):
        return surplus, tuple(v - surplus for v in scan.confounds.censored if v >= surplus)
    return 0, ()


def clean_scan(store: Store, parameters: CleaningParameters, name: str) -> ScanMetadata:
    """Clean the scan `name`, store it if that changes it, and return its metadata."""
    stored = store.read_array(parameters.values, name, copy=False)
    if parameters.matrix:
        return _describe_matrix(stored, parameters.values)
    raw = np.ascontiguousarray(stored.T) if parameters.transposed else stored
    try:
        acquired, marked = _restore_acquired_volumes(raw, parameters)
        volume_count = parameters.acquired_volume_count or len(raw) - _count_padding(raw)
        confounds = _read_confounds(store, parameters, (volume_count, len(acquired)), name)
        volumes = slice(parameters.drop_first, volume_count)
        series, missing, censored = _clean_series(
            acquired if volumes == slice(0, len(acquired)) else acquired[volumes],
            marked[volumes],
            {column: values[volumes] for column, values in confounds.items()},
            parameters,
        )
    except StorageError:
        raise
    except InputError as error:
        return ScanMetadata(problem=str(error))
    is_changed = series is not raw
    present = np.flatnonzero(~missing)
    usable = series[:, present] if missing.any() else series
    fingerprint, duplicates = _compute_fingerprint(usable[~censored] if censored.any() else usable)
    return ScanMetadata(
        values=store.write_array(series) if is_changed else parameters.values,
        transposed=parameters.transposed and not is_changed,
        n_volumes=len(series),
        n_censored=int(censored.sum()),
        n_padding=len(acquired) - volume_count,
        missing=np.flatnonzero(missing).tolist(),
        copies=[present[pair].tolist() for pair in duplicates],
        band=detect_pass_band(usable),
        fingerprint=fingerprint,
    )


def _describe_matrix(matrix: np.ndarray, key: str) -> ScanMetadata:
    is_valid = np.isfinite(matrix) & (matrix != 0) & ~np.eye(len(matrix), dtype=bool)
    missing = ~(is_valid.any(axis=0) | is_valid.any(axis=1))
    return ScanMetadata(values=key, missing=np.flatnonzero(missing).tolist(), fingerprint=key)


def _compute_fingerprint(series: np.ndarray) -> tuple[str, list[np.ndarray]]:
    """Return a hash that ignores the order of regions, and the index pairs of identical ones."""
    # Each column is summed in the same order, so that equal columns give equal bits.
    weights = np.sin(np.arange(1, len(series) + 1) ** 2.0)
    checksums = np.ascontiguousarray(series * weights[:, None]).sum(axis=0)
    order = np.argsort(checksums, kind="stable")
    pairs = (order[i : i + 2] for i in np.flatnonzero(np.diff(checksums[order]) == 0))
    duplicates = [pair for pair in pairs if np.array_equal(series[:, pair[0]], series[:, pair[1]])]
    return compute_hash(checksums[order]), duplicates


def _restore_acquired_volumes(
    raw: np.ndarray, parameters: CleaningParameters
) -> tuple[np.ndarray, np.ndarray]:
    """Return the series with removed volumes restored as NaN, and the pipeline's censoring mask."""
    marked = np.zeros(parameters.acquired_volume_count or len(raw), bool)
    marked[list(parameters.outliers)] = True
    series = raw
    if len(raw) != len(marked):
        if len(raw) != (~marked).sum():
            raise InputError(
                f"it has {len(raw)} volumes, and its outliers file {len(marked)} rows of which "
                f"{marked.sum()} are censored"
            )
        series = np.full((len(marked), raw.shape[1]), np.nan)
        series[~marked] = raw
    marked[list(parameters.non_steady_volumes)] = True
    return series, marked


def _count_padding(series: np.ndarray) -> int:
    """Count the rows of zeros at the end, or of NaN if they are too many to be censored volumes."""
    if (np.abs(series[-1]) > 0).any():
        return 0
    count = int(np.nan_to_num(series[::-1]).any(axis=1).argmax())
    return count if count >= MIN_VOLUMES or not np.isnan(series[-1]).all() else 0


def _read_confounds(
    store: Store, parameters: CleaningParameters, volume_counts: tuple[int, int], name: str
) -> Confounds:
    """`volume_counts` are the scan's lengths without and with padding."""
    if not (parameters.censor_fd or parameters.confounds):
        return {}
    if not parameters.confound_values:
        raise InputError("no confounds file was found, and censoring or cleaning needs one")
    values = store.read_array(parameters.confound_values, f"the confounds of {name}")
    if len(values) - parameters.skipped_confound_rows not in volume_counts:
        raise InputError(
            f"it has {volume_counts[0]} volumes and its confounds file {len(values)} rows"
        )
    columns = store.read_json(parameters.confound_names)
    return dict(zip(columns, values[parameters.skipped_confound_rows :].T, strict=True))


def _clean_series(
    series: np.ndarray, marked: np.ndarray, confounds: Confounds, parameters: CleaningParameters
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the series (the same array if unchanged), and masks of missing regions and volumes."""
    if len(series) < MIN_VOLUMES:
        raise InputError(f"too short, with {len(series)} volumes where {MIN_VOLUMES} are needed")
    censored = marked | _find_zeroed_volumes(series)
    if parameters.censor_fd:
        if (column := find_name(confounds, "framewisedisplacement")) is None:
            raise InputError("its confounds file has no framewise_displacement to censor by")
        censored |= confounds[column] > parameters.censor_fd

    missing_mask = ~np.isfinite(series)
    missing = np.zeros(series.shape[1], bool)
    if missing_mask.any():
        censored |= (missing_mask | _find_constant_regions(series[~censored])).all(axis=1)
        missing = missing_mask[~censored].sum(axis=0) > MAX_MISSING_FRACTION * (~censored).sum()
        is_usable = ~missing & ~_find_constant_regions(series[~censored])
        censored |= missing_mask[:, is_usable].any(axis=1)
    if censored.mean() > MAX_MISSING_FRACTION or (~censored).sum() < MIN_VOLUMES:
        raise InputError(f"{censored.mean():.0%} of its volumes are censored or missing")
    missing |= _find_constant_regions(series[~censored] if censored.any() else series)
    if (~missing).sum() < 2:
        raise InputError("fewer than two of its regions vary")

    is_denoised = parameters.detrend or parameters.has_filter or parameters.confounds
    if censored.any() or is_denoised:
        series = np.where(censored[:, None] | missing, np.nan, series)
    if is_denoised:
        series[np.ix_(~censored, ~missing)] = remove_noise(
            series[:, ~missing],
            censored,
            select_regressors(confounds, parameters.confounds) if parameters.confounds else None,
            detrend=parameters.detrend,
            high_pass=parameters.high_pass,
            low_pass=parameters.low_pass,
            tr=parameters.tr,
        )
    return series, missing, censored


def _find_constant_regions(series: np.ndarray) -> np.ndarray:
    low = np.fmin.reduce(series, axis=0, initial=np.inf)
    high = np.fmax.reduce(series, axis=0, initial=-np.inf)
    with np.errstate(invalid="ignore"):
        return ~(high - low > CONSTANT_TOLERANCE * np.minimum(np.abs(high), np.abs(low)))


def _find_zeroed_volumes(series: np.ndarray) -> np.ndarray:
    """AFNI and others censor a volume by zeroing it. Zeros only at the start may be real."""
    if np.abs(series[:, 0]).min() > 0:
        return np.zeros(len(series), bool)
    is_zero = ~np.nan_to_num(series).any(axis=1) & ~np.isnan(series).all(axis=1)
    return is_zero & (series.shape[1] > 4) & is_zero[is_zero.argmin() :].any() & ~is_zero.all()
