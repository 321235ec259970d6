"""The default classifier's bias and interval coverage on pure noise."""

import numpy as np
import pandas as pd

import fcdash
from benchmarks.harness import Row
from fcdash.methods.prediction.metrics import INTERVAL_INFLATION

N_STUDIES, N_SCANS, N_FEATURES = 100, 60, 500


def classify_noise(seed):
    scans = [f"scan{n}" for n in range(N_SCANS)]
    noise = pd.DataFrame(np.random.default_rng(seed).normal(size=(N_SCANS, N_FEATURES)), scans)
    participants = pd.DataFrame({"diagnosis": ["a", "b"] * (N_SCANS // 2)}, scans)
    study = fcdash.load(tables={"noise": noise.add_prefix("f")}, participants=participants)
    summary = fcdash.classify(study).summary
    return summary["auc"], *summary["intervals"]["auc"]


def measure_rows():
    auc, low, high = np.transpose([classify_noise(seed) for seed in range(N_STUDIES)])
    work = f"{N_STUDIES} noise studies of {N_SCANS} scans x {N_FEATURES} features"
    yield Row(f"{work}: mean AUC", f"{auc.mean():.3f} (SD {auc.std():.3f})", "0.5")
    # The share of each interval's half-width that is required to include 0.5.
    required_share = np.abs(auc - 0.5) / np.where(auc > 0.5, auc - low, high - auc)
    uninflated = f"not widened: {(required_share <= 1 / INTERVAL_INFLATION).mean():.0%}"
    yield Row(
        f"{work}: 95% intervals that hold 0.5", f"{(required_share <= 1).mean():.0%}", uninflated
    )
