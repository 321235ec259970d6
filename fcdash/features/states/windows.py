"""A study's scans as sliding windows: which are usable, and a subsample that fits in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import batched
from math import comb
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field

from fcdash.errors import InputError, ParameterError
from fcdash.features.parameters import ScanParameters, Seed
from fcdash.features.sample import Sample, build_sample
from fcdash.formatting import format_count
from fcdash.methods.connectivity.dynamic import MIN_VALID_FRACTION, MIN_WINDOWS, find_windows
from fcdash.methods.connectivity.strips import to_single_precision
from fcdash.methods.states.assignment import WindowAssigner
from fcdash.methods.states.sequences import stack_sequences
from fcdash.methods.states.windows import (
    DEFAULT_WINDOW,
    TAPER_SIGMA,
    WindowSample,
    choose_window_step,
    compute_mean_window,
    compute_window_edges,
    make_surrogate,
)
from fcdash.runtime.hashing import compute_hash
from fcdash.runtime.memory import check_available_memory
from fcdash.runtime.parallel import Backend, map_parallel, select_scan_backend
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Series, Study

MAX_STATES = 10
MAX_SAMPLE_BYTES = 5e8
MIN_REGIONS = 3
JOINED_VOLUMES = 1000

type ScanFunction[R] = Callable[[np.ndarray, np.ndarray, int], R]  # series, starts, window


class WindowParameters(ScanParameters):
    seed: Seed = 0
    window: int = Field(
        DEFAULT_WINDOW,
        ge=8,
        le=300,
        title="Window",
        description="Volumes per window; 30 to 60 s is usual.",
    )


@dataclass(frozen=True)
class WindowedScans:
    """The scans that have enough usable windows, and the first volume of each such window."""

    series: list[Series]
    starts: list[np.ndarray]
    scan_sample: Sample
    window: int  # volumes
    n_edges: int
    max_sample_bytes: float  # for the windows that states are fitted on
    surrogate_seed: int | None = None  # if set, each scan is read as its surrogate

    @cached_property
    def key(self) -> str:
        return compute_hash(self.series, self.window, self.step, self.surrogate_seed)

    @property
    def scans(self) -> pd.Index:
        return self.scan_sample.scans

    @property
    def window_counts(self) -> np.ndarray:
        return np.array([len(starts) for starts in self.starts])

    @cached_property
    def step(self) -> int:
        """`sample_windows` takes every `step`-th window of each scan."""
        return choose_window_step(self.window_counts, self.n_edges, self.max_sample_bytes)

    @property
    def sample_counts(self) -> np.ndarray:
        return -(self.window_counts // -self.step)

    def take(self, sample: Sample) -> Self:
        """Return the scans of `sample`, which must be among these."""
        rows = self.scans.get_indexer(sample.scans)
        series, starts = [self.series[row] for row in rows], [self.starts[row] for row in rows]
        return replace(self, series=series, starts=starts, scan_sample=sample)

    def with_surrogate_seed(self, seed: int | None) -> Self:
        """Return the scans' surrogates, or for None the scans themselves."""
        return replace(self, surrogate_seed=seed)

    def sample_windows(self) -> WindowSample:
        """Compute all windows if they fit in `max_sample_bytes`, or else evenly spaced ones."""
        subsampled = replace(self, starts=[starts[:: self.step] for starts in self.starts])
        counts = self.sample_counts
        check_available_memory(
            2 * 4 * counts.sum() * self.n_edges,
            f"Finding states in {len(self.scans):,} scans with {self.n_edges:,} edges",
            "Filter the study to fewer scans, or use a coarser atlas.",
        )
        windows, start = np.empty((counts.sum(), self.n_edges), np.float32), 0
        for edges in subsampled._map_scans(compute_window_edges, "Correlating windows", join=True):
            windows[start : (start := start + len(edges))] = edges
        return WindowSample(windows, np.arange(len(counts)).repeat(counts))

    def average_windows(self) -> np.ndarray:
        """Return each scan's mean window, as scans x edges."""
        backend = select_scan_backend(len(self.series))
        rows = self._map_scans(compute_mean_window, "Averaging windows", backend=backend)
        means = np.empty((len(self.series), self.n_edges), np.float32)
        for index, row in enumerate(rows):
            means[index] = row
        return means

    def assign_states(self, assign: WindowAssigner) -> tuple[np.ndarray, np.ndarray]:
        """Return the sets x scans x windows state sequences, and each set's summed distance."""
        assignments = list(self._map_scans(assign, "Assigning windows", join=True))
        states = np.hstack([assignment.states for assignment in assignments])
        by_scan = np.split(states, self.window_counts.cumsum()[:-1], axis=1)
        costs = np.sum([assignment.cost for assignment in assignments], axis=0)
        return stack_sequences(by_scan, self.starts), costs

    def _map_scans[R](
        self,
        function: ScanFunction[R],
        progress_label: str,
        *,
        join: bool = False,
        backend: Backend = "threads",
    ) -> Iterator[R]:
        """Yield `function(series, starts, window)` for each scan in order.

        With `join`, each call gets several scans end to end, which spreads its fixed cost.
        """
        items = list(enumerate(zip(self.series, self.starts, strict=True)))
        size = JOINED_VOLUMES // max(series.n_volumes for series in self.series) if join else 1
        task = partial(_apply_to_scans, function, self.window, self.surrogate_seed)
        batches = list(batched(items, size or 1, strict=False))
        return map_parallel(task, batches, progress_label, backend=backend)


def _apply_to_scans[R](
    function: ScanFunction[R],
    window: int,
    surrogate_seed: int | None,
    items: Sequence[tuple[int, tuple[Series, np.ndarray]]],
) -> R:
    all_values, all_starts = list[np.ndarray](), []
    for index, (series, starts) in items:
        values = series.read()
        if surrogate_seed is not None:
            values = make_surrogate(values, np.random.default_rng([surrogate_seed, index]))
        all_starts.append(starts + sum(map(len, all_values)))
        all_values.append(values)
    if len(all_values) > 1:  # each loses its own baseline
        values = np.vstack([*map(to_single_precision, all_values)])
    return function(values, np.concatenate(all_starts), window)


def find_windowed_scans(study: Study, parameters: WindowParameters) -> WindowedScans:
    """Return the selected scans that have at least `MIN_WINDOWS` usable windows."""
    if not study.series:
        raise InputError("States need time series, and this study has none. Add ROI time series.")
    if len(study.regions) < MIN_REGIONS:
        raise InputError(f"States need at least {MIN_REGIONS} regions. Use a finer atlas.")
    scans, window = study.scans.index[study.scans.index.isin(study.series)], parameters.window
    series = [study.series[scan] for scan in scans]
    starts, n_edges = _find_starts(series, window), comb(len(study.regions), 2)
    sample = build_sample(study, scans=scans)
    all_scans = WindowedScans(series, starts, sample, window, n_edges, MAX_SAMPLE_BYTES)
    sample = build_sample(study, parameters, scans)
    is_short = all_scans.take(sample).window_counts < MIN_WINDOWS
    if is_short.all():
        max_volumes = max(scan_series.n_volumes for scan_series in series)
        raise ParameterError(
            "window",
            window,
            f"no scan has {MIN_WINDOWS} usable windows of that length; the longest scan has "
            f"{max_volumes} volumes. Choose a shorter window, or censor fewer volumes.",
        )
    return all_scans.take(sample.exclude(is_short, f"with under {MIN_WINDOWS} usable windows"))


@cache_result("Finding usable windows", slow=lambda series, window: len(series) > 100)
def _find_starts(series: list[Series], window: int) -> list[np.ndarray]:
    find, backend = partial(_find_scan_starts, window), select_scan_backend(len(series))
    return list(map_parallel(find, series, "Reading scans", backend=backend))


def _find_scan_starts(window: int, series: Series) -> np.ndarray:
    return find_windows(series.read(), window).ends - window


def describe_windows(scans: WindowedScans) -> list[str]:
    """Return notes on skipped windows and on differing TRs."""
    notes = []
    n_possible = sum(series.n_volumes - scans.window + 1 for series in scans.series)
    if n_skipped := n_possible - scans.window_counts.sum():
        notes.append(
            f"Skipped {format_count(n_skipped, 'window')} of {n_possible:,}, in which over "
            f"{1 - MIN_VALID_FRACTION:.0%} of the volumes are censored or a region is constant."
        )
    if len(trs := {round(series.tr, 2) for series in scans.series if series.tr}) > 1:
        notes.append(
            f"TR ranges from {min(trs):g} to {max(trs):g} s, so window durations differ between "
            "scans. Dwell times and transition rates count windows, not seconds."
        )
    return notes


def describe_subsampling(scans: WindowedScans) -> list[str]:
    """Return a sentence if the windows are subsampled for fitting."""
    if (step := scans.step) == 1:
        return []
    n_windows = scans.window_counts.sum()
    return [
        f"All {n_windows:,} windows would occupy {n_windows * scans.n_edges * 4 / 1e9:.1f} GB, so "
        f"the centroids were fitted on one window in {step}, evenly spaced in every scan. "
        "Sequences and metrics used every window."
    ]


def describe_window_method(window: int) -> str:
    return (
        f"Connectivity was the Fisher-z transformed weighted correlation in windows of {window} "
        f"volumes, one volume apart, tapered by a Gaussian (sigma {TAPER_SIGMA:g} volumes)."
    )
