"""From XCP-D's output for two sites to a group contrast."""

import json

import numpy as np
import pandas as pd

from fcdash.datasets.demos import create_demo
from tests.study.files import label_regions, write_files

PEOPLE_PER_SITE = 8


def write_site(directory, tr, rng):
    """Write two runs a person; patients' first edge is stronger, and outliers hold artefacts."""
    people = [f"sub-{number:02d}" for number in range(1, PEOPLE_PER_SITE + 1)]
    groups = rng.permutation(["Control", "Patient"] * (PEOPLE_PER_SITE // 2))
    table = pd.DataFrame({"participant_id": people, "group": groups, "site": directory.name})
    files = {"participants.tsv": table, "task-rest_bold.json": json.dumps({"RepetitionTime": tr})}
    for person, group in zip(people, groups, strict=True):
        values = rng.normal(size=(200, 6))
        is_outlier = rng.random(200) < 0.1
        if group == "Patient":
            values[:, 1] += values[:, 0]
            values[is_outlier, 4:] += 20
        for run, rows in (("_run-1", slice(100)), ("_run-2", slice(100, 200)), ("", slice(200))):
            stem = f"{person}/func/{person}_task-rest{run}"
            files[f"{stem}_seg-Toy_stat-mean_timeseries.tsv"] = label_regions(values[rows])
            flags = {"framewise_displacement": is_outlier[rows].astype(int)}
            files[f"{stem}_outliers.tsv"] = pd.DataFrame(flags)
    write_files(directory, files)


def test_two_sites_of_xcpd_output_to_a_contrast(dashboard, tmp_path):
    rng = np.random.default_rng(0)
    for site, tr in (("North", 2.0), ("South", 0.8)):
        write_site(tmp_path / "study" / site, tr, rng)
    dashboard.open("data", study=create_demo("phantoms"), tab="new")
    dashboard.upload(tmp_path / "study", "Choose a folder").wait_for_answer("32 usable scans")
    assert "16 by participant_id" in dashboard.answer

    dashboard.go_to_page("Statistics")
    assert dashboard.answer.startswith("1 of 15 edges")
