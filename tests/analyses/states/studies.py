"""Small studies for the state analyses."""

import numpy as np
import pandas as pd

import fcdash
from fcdash.datasets.simulations.switching import simulate_ground_truth


def build_series_study(series, **columns):
    names = [f"scan{index:03}" for index in range(len(series))]
    participants = pd.DataFrame(columns, pd.Index(names, name="scan")) if columns else None
    return fcdash.load(dict(zip(names, series, strict=True)), participants, orientation="time_rows")


def simulate_switching(per_group=20, n_regions=14):
    ground_truth = simulate_ground_truth({"Control": per_group, "Patient": per_group}, n_regions)
    return ground_truth.series, ground_truth.diagnosis


def simulate_noise(seed, n_scans=40, n_volumes=60, n_regions=12):
    return np.random.default_rng(seed).normal(size=(n_scans, n_volumes, n_regions))
