"""State metrics as a measure, so that other analyses can compare scans by their dynamics."""

from math import ceil

import numpy as np

from fcdash.features.model import Features
from fcdash.features.parameters import MeasureParameters
from fcdash.features.states.fitting import describe_span_fit, fit_solution
from fcdash.features.states.windows import (
    WindowParameters,
    describe_subsampling,
    describe_window_method,
    describe_windows,
    find_windowed_scans,
)
from fcdash.methods.connectivity.segments import select_volume_count
from fcdash.methods.states.sequences import count_dynamics, find_steps, take_steps
from fcdash.study.model import Study
from fcdash.validation import validate_model

SHORT_SCAN_REASON = "for having far fewer usable windows than the others"


def compute_state_features(study: Study, parameters: MeasureParameters) -> Features:
    """Return the metrics of the states that `states` finds with its default distance and seed."""
    keywords = {} if parameters.window == "adaptive" else {"window": parameters.window}
    scans = find_windowed_scans(study, validate_model(WindowParameters, keywords))
    k = parameters.n_states
    sequences = fit_solution(scans, "euclidean", 0, k, scans.scan_sample).sequences
    step_counts = find_steps(sequences).sum(axis=1)
    count = select_volume_count(step_counts)
    sample = scans.scan_sample.exclude(step_counts < count, SHORT_SCAN_REASON)
    sequences, step_counts = sequences[step_counts >= count], step_counts[step_counts >= count]
    # Each scan is covered by the same number of evenly spaced, possibly overlapping, segments.
    fractions = np.linspace(0, 1, ceil(step_counts.max() / max(count, 1)))
    segments = (
        take_steps(sequences, count, np.round(fraction * (step_counts - count)))
        for fraction in fractions
    )
    values = np.mean([count_dynamics(part, k).to_features(scans.window) for part in segments], 0)
    notes = (*describe_windows(scans), *describe_subsampling(scans))
    methods = [
        describe_window_method(scans.window),
        f"The features were the rate of transitions among {k} k-means states, and each state's "
        "fractional occupancy and mean dwell time, in window lengths.",
        *describe_span_fit(scans, "euclidean"),
    ]
    if len(fractions) > 1:
        methods.append(
            f"Each estimate used {count:,} steps between adjacent windows; longer scans were "
            "averaged over segments of that length."
        )
    return Features(values, sample, np.arange(values.shape[1]), notes, tuple(methods))
