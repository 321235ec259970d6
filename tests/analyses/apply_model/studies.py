"""A three-site study whose third site is the test cohort."""

import numpy as np
import pandas as pd

import fcdash

REGIONS = [f"region {letter}" for letter in "abcdefgh"]
IS_NEW = np.arange(72) >= 48
HOLDOUT = {"site": "new"}


def simulate_cohort():
    """Return time series by scan, and the participants table."""
    rng = np.random.RandomState(0)  # a frozen stream, since a stored model depends on it
    is_patient, score = np.arange(72) % 2, rng.normal(size=72)
    series = rng.normal(size=(72, 60, 8))
    series[..., 0] += 0.6 * is_patient[:, None] * series[..., 1]
    series[..., 2] += 0.4 * score[:, None] * series[..., 3]
    series[..., 4] += np.repeat([0, 0.5, 1], 24)[:, None] * series[..., 5]
    columns = {
        "diagnosis": np.where(is_patient, "Patient", "Control"),
        "score": 50 + 10 * score,
        "site": np.repeat(["north", "south", "new"], 24),
        "age": rng.uniform(20, 60, 72),
    }
    participants = pd.DataFrame(columns, [f"scan{index:02}" for index in range(72)])
    frames = [pd.DataFrame(values, columns=REGIONS) for values in series]
    return dict(zip(participants.index, frames, strict=True)), participants


def load_cohort(mask=None, regions=REGIONS, **columns):
    series, participants = simulate_cohort()
    participants = participants.assign(**columns).dropna(axis=1, how="all")
    if mask is not None:
        participants = participants[mask]
    networks = pd.DataFrame({"name": regions, "network": [f"n{ord(r[-1]) % 3}" for r in regions]})
    series = {scan: series[scan][regions] for scan in participants.index}
    return fcdash.load(series, participants, regions=networks)
