"""Simulated cohorts of any size, on which nothing was tuned."""

import numpy as np
import pandas as pd


def write_cohort(directory, n_scans, n_regions, n_volumes):
    """Writes time series, and returns the keywords that load them."""
    rng = np.random.default_rng(n_scans)
    (directory / "rois").mkdir(parents=True)
    common, *group_loadings = rng.normal(size=(3, 8, n_regions))
    for scan, name in enumerate(_write_participants(directory, n_scans)["scan_id"]):
        person, session = divmod(scan, 2)
        if session == 0:
            loadings = (
                common + 0.25 * group_loadings[person % 2] + 0.4 * rng.normal(size=common.shape)
            )
        series = rng.normal(size=(n_volumes + 1, 8)) @ loadings
        series += 3 * rng.normal(size=series.shape)
        np.save(directory / "rois" / name, (series[1:] + 0.7 * series[:-1]).astype(np.float32))
    return {"series": directory / "rois", "participants": directory / "participants.csv"}


def write_table(directory, n_rows, n_columns):
    """Writes a feature table, and returns the keywords that load it."""
    rng = np.random.default_rng(n_rows)
    table = _write_participants(directory, n_rows)
    effects = rng.normal(size=(2, n_columns))[table["diagnosis"].eq("B").to_numpy(int)]
    people = rng.normal(size=(n_rows, n_columns))[np.arange(n_rows) // 2]
    values = 2.5 + 0.1 * (0.3 * effects + people + 0.4 * rng.normal(size=people.shape))
    features = pd.DataFrame(values, table["scan_id"]).add_prefix("region_")
    features.to_csv(directory / "thickness.csv", float_format="%.4f")
    return {"tables": directory / "thickness.csv", "participants": directory / "participants.csv"}


def _write_participants(directory, n_scans):
    """Two groups at three sites, each person scanned twice."""
    person, session = np.divmod(np.arange(n_scans), 2)
    columns = {
        "scan_id": [f"sub-{p:04}_ses-{s + 1}" for p, s in zip(person, session, strict=True)],
        "participant_id": [f"sub-{p:04}" for p in person],
        "diagnosis": np.array(["A", "B"])[person % 2],
        "site": [f"site {site}" for site in (person // 2 + session) % 3],
        "age": 20 + person % 41,
    }
    directory.mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame(columns)
    table.to_csv(directory / "participants.csv", index=False)
    return table
