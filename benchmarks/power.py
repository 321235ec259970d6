"""How often `find_clusters` detects subtypes at the separation that `estimate_power` reports."""

import numpy as np
import pandas as pd

import fcdash
from benchmarks.harness import Row

SCAN_COUNT, TRIALS = 100, 100
SDS = np.array([3, 2, 1.5, 1.2, 1.1, *[1] * 15])


def simulate_study(seed, separation):
    """Twenty features with site and age effects, and subtypes along the first."""
    rng, index = np.random.default_rng(seed), pd.RangeIndex(SCAN_COUNT).map("scan{}".format)
    sites, ages = rng.integers(4, size=SCAN_COUNT), rng.uniform(20, 60, SCAN_COUNT)
    values = rng.normal(size=(SCAN_COUNT, len(SDS)))
    values[::2, 0] += separation
    values = values * SDS + rng.normal(size=(4, len(SDS)))[sites] + ages[:, None] / 20
    participants = pd.DataFrame({"site": np.array([*"ABCD"])[sites], "age": ages}, index)
    table = pd.DataFrame(values, index).add_prefix("f")
    return fcdash.load(tables={"table": table}, participants=participants)


def measure_rows():
    separation = fcdash.estimate_power(simulate_study(0, 0)).summary["detectable_separation"]
    studies = (simulate_study(seed, separation) for seed in range(1, TRIALS + 1))
    rate = np.mean([fcdash.find_clusters(study).summary["n_clusters"] > 1 for study in studies])
    work = f"Detection at the reported {separation:.1f} SD, in {TRIALS} new cohorts"
    yield Row(work, f"{rate:.0%}", goal="65 to 95%", met=0.65 <= rate <= 0.95)
