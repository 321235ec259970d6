"""Studies cut to an equal count of valid volumes, for features that depend on a matrix's noise."""

from dataclasses import replace
from functools import partial

import numpy as np

from fcdash.features.measures import compute_covariances
from fcdash.features.model import Features
from fcdash.features.parameters import FeatureParameters
from fcdash.methods.connectivity.segments import split_valid_volumes
from fcdash.runtime.hashing import compute_hash
from fcdash.study.model import Series, Study


def truncate_study(study: Study, volume_count: int) -> list[Study]:
    """Return `study` with the first, and with the last, segment of each long enough scan."""
    return [_select_segment(study, volume_count, segment) for segment in (0, -1)]


def load_tangent_inputs(
    study: Study, parameters: FeatureParameters, features: Features
) -> np.ndarray:
    """Return the packed covariances of `features.scans`; a graph's row may hold two segments."""
    studies, count = [study], features.n_volumes
    counts = np.array(features.sample.confounds["volume_count"].values, int)
    if parameters.level == "graph" and count and (counts != count).any():
        studies = truncate_study(study, count)
    segments = (compute_covariances(each, parameters.n_volumes) for each in studies)
    return np.hstack([segment.take(features.sample).values for segment in segments])


def _select_segment(study: Study, volume_count: int, segment: int) -> Study:
    series = {
        scan: replace(
            item,
            read=partial(_read_segment, item, volume_count, segment),
            key=compute_hash(item.key, volume_count, segment),
            n_volumes=volume_count,
            n_censored=0,
        )
        for scan, item in study.series.items()
        if item.n_volumes - item.n_censored >= volume_count
    }
    return replace(study, series=series)


def _read_segment(series: Series, volume_count: int, segment: int) -> np.ndarray:
    return split_valid_volumes(series.read(), volume_count)[segment]
