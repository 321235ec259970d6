"""A feature matrix with its sample and provenance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from fcdash.features.sample import Sample


@dataclass(frozen=True, eq=False)
class Features:
    values: np.ndarray  # scans x features
    sample: Sample
    columns: np.ndarray  # each feature's index among the measure's edges or table columns
    assumptions: tuple[str, ...] = ()  # notes other than exclusions
    methods: tuple[str, ...] = ()  # one sentence for each step that ran
    n_volumes: int | None = None  # the common count of valid volumes, if the measure needs one
    source_columns: np.ndarray | None = None  # what a network or graph level was computed from
    window_counts: np.ndarray | None = None  # of the dynamic measure, indexed by window length

    @property
    def scans(self) -> pd.Index:
        return self.sample.scans

    @property
    def notes(self) -> tuple[str, ...]:
        return *self.sample.notes, *self.assumptions

    def take(self, sample: Sample) -> Self:
        """Return the rows of `sample`, whose scans are among these."""
        if sample.scans.equals(self.scans):
            return replace(self, sample=sample)
        values = self.values[self.scans.get_indexer(sample.scans)]
        return replace(self, values=values, sample=sample)
