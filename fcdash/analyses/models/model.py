"""A fitted model that applies to another study. It holds no participant's data."""

import zlib
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from fcdash.methods.prediction.estimators import Estimator
from fcdash.methods.statistics.similarity import compute_median_and_sd

N_CHECKSUM_FEATURES = 16
MIN_DISTANCE_RATIO = 1.5  # to the training median, for a scan to count as far
MIN_DISTANCE_DEVIATIONS = 5  # robust SDs above that median


@dataclass(frozen=True)
class Target:
    """What a model predicts."""

    kind: Literal["classifier", "regression", "clustering"]
    column: str  # the label in training; empty for a clustering
    class_names: list[str]
    positive: int = 0
    adjustment: Any = None  # a regression's CovariateRemoval for the outcome, to score it


@dataclass(frozen=True)
class TrainingRange:
    """The training features' means and SDs, and the distance beyond which a scan is far."""

    means: np.ndarray
    scales: np.ndarray
    max_distance: float

    def compute_distances(self, features: np.ndarray) -> np.ndarray:
        """Return each scan's root mean square z score."""
        return np.sqrt(np.mean(((features - self.means) / self.scales) ** 2, axis=1))


@dataclass(frozen=True)
class SavedModel:
    description: str  # such as "linear SVM on Pearson connectivity"
    n_training_scans: int
    parameters: dict[str, Any]  # the fields of FeatureParameters that define the features
    regions: dict[str, list]  # name, and where known number, network, x, y and z
    has_edges: bool
    reference: dict[str, list[str]]  # the group that anchors a new site, if the fit had one
    steps: dict[str, Any]  # in order; a fitted transformer, or the arrays of a scikit-learn one
    estimator: Estimator
    target: Target
    training_range: TrainingRange
    training_checksums: list[int] = field(default_factory=list)  # sorted; see `compute_checksums`
    # What the training files called the label and the covariates, where the study renamed them:
    source_columns: dict[str, str] = field(default_factory=dict)  # by display name
    group_names: dict[str, dict[str, str]] = field(default_factory=dict)  # by key, then by code

    @property
    def region_table(self) -> pd.DataFrame:
        return pd.DataFrame(self.regions)


def compute_checksums(scans: pd.Index, values: np.ndarray) -> list[int]:
    """Return 32 bits for each scan, which recognise it again but cannot restore it."""
    rounded = np.nan_to_num(values[:, :N_CHECKSUM_FEATURES].astype(float)).round(3) + 0.0  # no -0
    return [
        zlib.crc32(str(scan).encode() + row.tobytes())
        for scan, row in zip(scans, rounded, strict=True)
    ]


def fit_training_range(features: np.ndarray) -> TrainingRange:
    scales = np.where(np.ptp(features, axis=0) > 0, features.std(axis=0), np.inf)
    means = features.mean(axis=0)
    distances = TrainingRange(means, scales, 0).compute_distances(features)
    median, robust_sd = compute_median_and_sd(distances)
    limit = max(MIN_DISTANCE_RATIO * median, median + MIN_DISTANCE_DEVIATIONS * robust_sd)
    return TrainingRange(means, scales, limit)
