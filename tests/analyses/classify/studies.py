"""Small feature-table studies for the predictive analyses."""

import numpy as np
import pandas as pd

import fcdash

SCANS = [f"s{index:02}" for index in range(300)]
QUICK = {"folds": 5, "repeats": 1}


def simulate_noise(seed, n_scans=60, n_features=1500):
    return np.random.default_rng(seed).normal(size=(n_scans, n_features))


def build_table_study(values, **columns):
    scans = SCANS[: len(values)]
    table = pd.DataFrame(values, scans).add_prefix("f")
    return fcdash.load(tables={"table": table}, participants=pd.DataFrame(columns, scans))
