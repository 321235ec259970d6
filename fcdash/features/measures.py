"""The measure registry: from a study to one row of numbers per scan."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fcdash.errors import InputError, ParameterError, make_choice_error
from fcdash.features.levels import Level, list_level_names
from fcdash.features.model import Features
from fcdash.features.parameters import MeasureParameters
from fcdash.features.sample import Sample, build_sample
from fcdash.features.states.metrics import compute_state_features
from fcdash.formatting import format_list
from fcdash.methods.connectivity import dynamic, fractal, static, tangent
from fcdash.methods.connectivity.log_euclidean import average_covariances, compute_log_euclidean
from fcdash.methods.connectivity.segments import select_volume_count, split_valid_volumes
from fcdash.methods.states.sequences import get_state_feature_name
from fcdash.runtime.memory import check_available_memory
from fcdash.runtime.parallel import map_parallel, select_scan_backend
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Series, Study

DEFAULT_MEASURES = "pearson", "fractal", "nonfractal"  # of a comparison between measures
STATES = "states"  # fitted to the whole study, and not a measure of edges


@dataclass(frozen=True)
class WindowedEstimate:
    values: np.ndarray
    window_lengths: np.ndarray  # in volumes


@dataclass(frozen=True)
class Measure:
    title: str
    # Takes the series and the parameters; returns None if the series is too short.
    compute: Callable[..., np.ndarray | WindowedEstimate | None]
    describe: Callable[[MeasureParameters], str]
    correlations: bool = True  # values are r, to be Fisher-z transformed
    unit: str = ""  # the name of a value, if not "<title> r"
    parameter_names: tuple[str, ...] = ()  # the parameters that change its values
    requirement: str = ""  # what a scan that is too short lacks
    get_min_volumes: Callable[[MeasureParameters], int] = lambda parameters: 0
    is_slow: bool = False  # then a large study is measured on helper processes

    @property
    def needs_equal_counts(self) -> bool:
        """Whether its bias depends on the number of valid volumes."""
        return "n_volumes" in self.parameter_names


def find_scan_windows(values: np.ndarray, parameters: MeasureParameters) -> dynamic.Windows:
    length = None if parameters.window == "adaptive" else parameters.window
    return dynamic.find_windows(values, length, parameters.min_window, parameters.max_window)


def _read_segments(series: Series, parameters: MeasureParameters) -> list[np.ndarray]:
    return split_valid_volumes(series.read(), parameters.n_volumes)


def _get_min_dynamic_volumes(parameters: MeasureParameters) -> int:
    length = parameters.max_window if parameters.window == "adaptive" else parameters.window
    return length + dynamic.MIN_WINDOWS - 1


def _compute_dynamic(series: Series, parameters: MeasureParameters) -> WindowedEstimate | None:
    """Average over the segments that have enough windows."""
    variances, lengths = [], []
    for segment in _read_segments(series, parameters):
        if len(windows := find_scan_windows(segment, parameters)) >= dynamic.MIN_WINDOWS:
            variances.append(dynamic.compute_windowed_variance(segment, windows))
            lengths.append(windows.lengths)
    if not variances:
        return None
    return WindowedEstimate(np.mean(variances, axis=0), np.concatenate(lengths))


def _describe_dynamic(parameters: MeasureParameters) -> str:
    windows = (
        f"{parameters.min_window} to {parameters.max_window} volumes, each grown until an "
        "augmented Dickey-Fuller test found every region stationary"
        if parameters.window == "adaptive"
        else f"{parameters.window} volumes"
    )
    return f"Dynamic connectivity was the variance of each edge's r over windows of {windows}."


def make_memory_measure(title: str, estimate: Callable[..., np.ndarray], meaning: str) -> Measure:
    """Return a measure that `estimate` derives from each region's memory parameter."""

    def compute_values(series: Series, parameters: MeasureParameters) -> np.ndarray | None:
        if not fractal.has_enough_scales(series.n_volumes, series.band, parameters.wavelet):
            return None
        return estimate(series.read(), series.band, parameters.wavelet, series.filters)

    def describe_method(parameters: MeasureParameters) -> str:
        return (
            "Each region's memory parameter was estimated by wavelet maximum likelihood "
            f"({parameters.wavelet}) inside the scan's pass band. {meaning}"
        ).strip()

    return Measure(
        title,
        compute_values,
        describe_method,
        parameter_names=("wavelet",),
        requirement="two wavelet scales inside its pass band",
        is_slow=True,
    )


MEASURES = {
    "pearson": Measure(
        "Pearson",
        lambda series, parameters: static.compute_pearson(series.read()),
        lambda _: "Connectivity was the Pearson correlation between regions.",
    ),
    "dynamic": Measure(
        "Dynamic",
        _compute_dynamic,
        _describe_dynamic,
        correlations=False,
        unit="Variance of r",
        parameter_names=("window", "min_window", "max_window", "n_volumes"),
        get_min_volumes=_get_min_dynamic_volumes,
        requirement=f"{dynamic.MIN_WINDOWS} usable windows",
        is_slow=True,
    ),
    "fractal": make_memory_measure(
        "Fractal",
        fractal.compute_fractal,
        "Fractal connectivity was the asymptotic wavelet correlation between regions [nonfractal].",
    ),
    "nonfractal": make_memory_measure(
        "Nonfractal",
        fractal.compute_nonfractal,
        "Nonfractal connectivity was the correlation left once it was filtered out [nonfractal].",
    ),
    "partial": Measure(
        "Partial",
        lambda series, parameters: np.mean(
            [*map(static.compute_partial_correlation, _read_segments(series, parameters))], axis=0
        ),
        lambda _: "Connectivity was the partial correlation, from shrunk covariances [shrinkage].",
        parameter_names=("n_volumes",),
    ),
    "tangent": Measure(
        "Tangent",
        lambda series, parameters: average_covariances(
            [*map(tangent.compute_packed_covariance, _read_segments(series, parameters))]
        ),
        lambda _: (
            "Shrunk covariances [shrinkage] were mapped to the tangent space at their "
            "geometric mean [tangent]."
        ),
        correlations=False,
        unit="Tangent value",
        parameter_names=("n_volumes",),
    ),
    "log_euclidean": Measure(
        "Log-Euclidean",
        lambda series, parameters: compute_log_euclidean(series.read()),
        lambda _: (
            "Connectivity was the matrix logarithm [log_euclidean] of the mean of the Pearson "
            "correlation matrix and the identity."
        ),
        correlations=False,
        unit="Log-Euclidean value",
        is_slow=True,
    ),
}


def get_measure_titles(study: Study) -> dict[str, str]:
    """Return the titles of the measures that `study` offers by name, the default first."""
    titles = {name: measure.title for name, measure in MEASURES.items()} | {STATES: "State metrics"}
    return (titles if study.series else {}) | {name: name for name in study.tables}


def resolve_measure_name(study: Study, name: str | None) -> str:
    """Return `name`, or the default for None; raise ParameterError if `study` lacks it."""
    titles = get_measure_titles(study)
    if name is None and titles:
        return next(iter(titles))
    if name in MEASURES and name not in titles:
        reason = f"it needs time series, and this study has only {format_list(titles)}."
        raise ParameterError("measure", name, reason)
    if name not in titles:
        raise make_choice_error("measure", name, titles)
    return name


def is_state_metrics(study: Study, measure: str | None) -> bool:
    return measure == STATES and STATES not in study.tables


def is_tangent(study: Study, measure: str | None) -> bool:
    return measure == "tangent" and measure not in study.tables


def has_edges(study: Study, measure: str, level: Level = "edge") -> bool:
    if level != "edge":
        return False
    return study.tables[measure].edges if measure in study.tables else measure != STATES


def is_correlation(study: Study, measure: str, level: Level = "edge") -> bool:
    source = study.tables.get(measure) or MEASURES.get(measure)
    return source is not None and source.correlations and level != "graph"


def get_region_table(study: Study, measure: str) -> pd.DataFrame:
    """Return what `measure` can be limited by: regions, or the columns of a feature table."""
    if has_edges(study, measure):
        return study.regions
    if is_state_metrics(study, measure):
        return study.regions[:0]
    names = pd.DataFrame({"name": study.tables[measure].values.columns.astype(str)})
    return names.merge(study.regions.drop_duplicates("name"), how="left", on="name")


def get_feature_names(
    study: Study, measure: str, columns: np.ndarray, level: Level = "edge"
) -> list[str]:
    if level != "edge":
        names = list_level_names(get_region_table(study, measure), level, has_edges(study, measure))
        return [names[column] for column in columns]
    if is_state_metrics(study, measure):
        return [get_state_feature_name(column) for column in columns]
    if not has_edges(study, measure):
        return study.tables[measure].values.columns[columns].astype(str).tolist()
    names = study.regions["name"].astype(str).tolist()
    first, second = static.get_edge_regions(len(names))
    pairs = zip(first[columns], second[columns], strict=True)
    return [f"{names[i]} ~ {names[j]}" for i, j in pairs]


def compute_connectivity(study: Study, parameters: MeasureParameters) -> Features:
    """Return every measurable scan's values, with correlations as Fisher z."""
    name = resolve_measure_name(study, parameters.measure)
    if is_state_metrics(study, name):
        return compute_state_features(study, parameters)
    if name not in study.tables:
        return compute_measure(study, select_measure_parameters(parameters, name))
    return _read_table(study, name)


@cache_result()
def _read_table(study: Study, name: str) -> Features:
    table = study.tables[name].values
    sample = build_sample(study)
    sample = sample.exclude(~sample.scans.isin(table.index), f"for having no row in {name}")
    method = f"The features were the {table.shape[1]:,} columns of the table {name}."
    values = table.reindex(sample.scans).to_numpy(float)
    if study.tables[name].correlations:
        values = static.to_fisher_z(values)
    return Features(values, sample, np.arange(table.shape[1]), methods=(method,))


def select_measure_parameters(parameters: MeasureParameters, measure: str) -> MeasureParameters:
    """Return only the parameters that change `measure`, so that no other enters its cache key."""
    values = {name: getattr(parameters, name) for name in MEASURES[measure].parameter_names}
    return MeasureParameters(measure=measure, **values)


@cache_result("Estimating covariances")
def compute_covariances(study: Study, n_volumes: int | None) -> Features:
    """Return packed covariances, from which each fold fits its own tangent reference."""
    return measure_scans(study, MEASURES["tangent"], MeasureParameters(n_volumes=n_volumes))


@cache_result("Measuring connectivity")
def compute_measure(study: Study, parameters: MeasureParameters) -> Features:
    """Return a measure of the time series, even if a table has its name."""
    name = str(parameters.measure)
    if name != "tangent":
        return measure_scans(study, MEASURES[name], parameters)
    covariances = compute_covariances(study, parameters.n_volumes)
    whitening = tangent.fit_whitening(covariances.values, map_tangent_scans)
    edges = tangent.project_to_tangent(covariances.values, whitening, map_tangent_scans)
    return replace(covariances, values=edges.astype(float), columns=np.arange(edges.shape[1]))


def map_tangent_scans(function: Callable, rows: Any) -> Iterator:
    backend = select_scan_backend(len(rows))
    return map_parallel(function, rows, "Mapping scans to tangent space", backend=backend)


def measure_scans(study: Study, measure: Measure, parameters: MeasureParameters) -> Features:
    """Compute `measure` for each scan, excluding those that are too short for it."""
    sample, parameters = _select_measurable_scans(study, measure, parameters)
    check_available_memory(
        3 * 8 * len(sample.scans) * len(study.regions) ** 2 / 2,
        f"Connectivity for {len(sample.scans):,} scans of {len(study.regions):,} regions",
        "Filter the study to fewer scans, or use a coarser atlas.",
    )
    series = [study.series[scan] for scan in sample.scans]
    compute = partial(_measure_scan, measure, parameters)
    values, is_short, lengths = np.empty(0), np.ones(len(series), bool), []
    backend = select_scan_backend(len(series)) if measure.is_slow else "threads"
    for index, row in enumerate(map_parallel(compute, series, "Measuring scans", backend=backend)):
        if isinstance(row, WindowedEstimate):
            lengths.append(row.window_lengths)
            row = row.values
        if row is not None:
            if not values.size:  # filling one array halves the peak memory of stacking rows
                values = np.empty((len(series), *row.shape), row.dtype)
            values[index], is_short[index] = row, False
    sample, window_counts = _exclude_unmeasurable(sample, is_short, measure), None
    if lengths:
        window_counts = np.bincount(np.concatenate(lengths), minlength=parameters.max_window + 1)
    methods = [measure.describe(parameters)]
    n_volumes = parameters.n_volumes if measure.needs_equal_counts else None
    if n_volumes and any(item.n_volumes != n_volumes for item in series):
        methods.append(
            f"Each estimate used {n_volumes:,} consecutive uncensored volumes; longer scans were "
            "averaged over segments of that length."
        )
    columns = np.arange(values.shape[1])
    return Features(
        values[~is_short] if is_short.any() else values,
        sample,
        columns,
        methods=tuple(methods),
        n_volumes=n_volumes,
        window_counts=window_counts,
    )


def _measure_scan(
    measure: Measure, parameters: MeasureParameters, series: Series
) -> np.ndarray | WindowedEstimate | None:
    row = measure.compute(series, parameters)
    return static.to_fisher_z(row) if measure.correlations and isinstance(row, np.ndarray) else row


def _select_measurable_scans(
    study: Study, measure: Measure, parameters: MeasureParameters
) -> tuple[Sample, MeasureParameters]:
    """Return the scans with enough valid volumes, and `parameters` with `n_volumes` resolved."""
    sample = build_sample(study)
    sample = sample.exclude(~sample.scans.isin(study.series), "for having no time series")
    if not measure.needs_equal_counts:
        return sample, parameters
    counts = np.array(sample.confounds["volume_count"].values, int)
    is_short = counts < measure.get_min_volumes(parameters)
    sample, counts = _exclude_unmeasurable(sample, is_short, measure), counts[~is_short]
    count = parameters.n_volumes or select_volume_count(counts)
    return exclude_short_scans(sample, count), parameters.model_copy(update={"n_volumes": count})


def exclude_short_scans(sample: Sample, volume_count: int) -> Sample:
    """Exclude the scans with under `volume_count` valid volumes."""
    counts = np.array(sample.confounds["volume_count"].values, int)
    if volume_count > counts.max():
        reason = f"the longest scan has {counts.max():,} valid volumes."
        raise ParameterError("n_volumes", volume_count, reason)
    reason = f"for having under {volume_count:,} valid volumes, the count of every estimate"
    return sample.exclude(counts < volume_count, reason)


def _exclude_unmeasurable(sample: Sample, is_short: np.ndarray, measure: Measure) -> Sample:
    cause = f"too short for the {measure.title.lower()} measure, which needs {measure.requirement}"
    if is_short.all():
        raise InputError(f"Every scan is {cause}. Change its settings, or choose another measure.")
    return sample.exclude(is_short, f"as {cause}")
