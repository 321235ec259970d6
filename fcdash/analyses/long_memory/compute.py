"""Each region's memory parameter in each scan, and its test against the label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fcdash.analyses.edge_views import resolve_scan
from fcdash.analyses.group_effect import GroupEffect, fit_group_effect
from fcdash.analyses.long_memory.parameters import MemoryParameters
from fcdash.errors import InputError, make_choice_error
from fcdash.features.measures import make_memory_measure, measure_scans
from fcdash.features.model import Features
from fcdash.features.parameters import MeasureParameters
from fcdash.features.sample import (
    Sample,
    add_covariates,
    add_label,
    apply_exclusions,
    require_label,
)
from fcdash.methods.connectivity import fractal
from fcdash.methods.connectivity.band import Butterworth
from fcdash.methods.connectivity.segments import select_volume_count
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study

MAX_LEVELS = 12  # wavelet levels in a scan of 20,000 volumes


@dataclass(frozen=True)
class MemoryResult:
    parameters: MemoryParameters
    sample: Sample
    d: np.ndarray  # scans x regions
    fraction_at_bound: float
    variance: np.ndarray  # scans x levels, of the selected region or the mean of all
    effect: GroupEffect | None
    caveats: list[str]  # of the tested scans
    scan: str  # whose spectrum is shown
    notes: list[str]
    methods: tuple[str, ...]


def compute_long_memory(study: Study, parameters: MemoryParameters) -> MemoryResult:
    if not study.series:
        raise InputError("Long memory is estimated from time series, and this study has none.")
    region_names = study.regions["name"].astype(str).tolist()
    if parameters.region is not None and parameters.region not in region_names:
        raise make_choice_error("region", parameters.region, region_names)
    estimates = _estimate_scans(study, MeasureParameters(wavelet=parameters.wavelet))
    sample = apply_exclusions(study, estimates.sample, parameters)
    sample = add_label(study, sample, parameters.label, allow_continuous=True)
    values = estimates.take(sample).values
    d, variance = values[:, 0], values[:, 1:]
    if parameters.region is not None:
        variance = variance[..., [region_names.index(parameters.region)]]
    scan, notes = resolve_scan(study, sample.scans, parameters.one_scan)
    effect, caveats = None, []
    if sample.label is not None:
        labelled = add_covariates(study, require_label(sample), parameters.covariates)
        notes += [note for note in labelled.notes if note not in sample.notes]
        try:
            effect = fit_group_effect(d[sample.scans.get_indexer(labelled.scans)], labelled)
            caveats = labelled.caveats
        except InputError as error:
            notes.append(f"Groups were not compared. {error}")
    return MemoryResult(
        parameters=parameters,
        sample=sample,
        d=d,
        fraction_at_bound=np.isin(d, fractal.D_RANGE).mean(),
        variance=variance.mean(axis=2),
        effect=effect,
        caveats=caveats,
        scan=scan,
        notes=[*sample.notes, *estimates.assumptions, *notes],
        methods=estimates.methods,
    )


@cache_result("Estimating long memory")
def _estimate_scans(study: Study, parameters: MeasureParameters) -> Features:
    """Return values of shape (n_scans, 1 + MAX_LEVELS, n_regions): d, then wavelet variances."""
    lengths = np.array([series.n_volumes for series in study.series.values()])
    n_levels = fractal.count_levels(select_volume_count(lengths))
    # Unless a spectrum is an exact power law, d depends on the slowest scale that enters the fit.
    min_frequency, method = 0.0, ""
    if n_levels < fractal.count_levels(int(lengths.max())):
        min_frequency = 0.5 ** (n_levels + 1)
        method = (
            f"Periods over {1 / min_frequency:g} volumes, which short scans lack, were not used."
        )
    estimate = partial(_estimate_scan, min_frequency)
    measure = make_memory_measure("Long memory", estimate, method)
    return measure_scans(study, replace(measure, correlations=False), parameters)


def _estimate_scan(
    min_frequency: float,
    series: np.ndarray,
    band: fractal.Band,
    wavelet: str,
    filters: Sequence[Butterworth] = (),
) -> np.ndarray:
    common_band = max(band[0], min_frequency), band[1]
    if fractal.has_enough_scales(len(series), common_band, wavelet):
        band = common_band
    estimate = fractal.estimate_memory(series, band, wavelet, filters)
    rows = np.full((1 + MAX_LEVELS, series.shape[1]), np.nan)
    rows[0], rows[estimate.levels] = estimate.d, estimate.variance
    return rows
