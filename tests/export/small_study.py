"""A small simulated study whose names contain markup, formulas and path separators."""

import sys

import numpy as np
import pandas as pd
import pytest

import fcdash
from fcdash.cli import main

GROUPS = ["<script>window.ran=1</script>", "=1+1", "../x"]
SITES = ["<b>north</b>", "@south, %{x}"]
LABEL = "<i>group</i>"
NAME = "../<img src=x onerror=window.ran=1>"


def make_arrays(people=18, volumes=90):
    """Two scans a person; each group has two regions of its own that move together."""
    rng = np.random.default_rng(0)
    series, rows = {}, {}
    for number in range(2 * people):
        person, visit = divmod(number, 2)
        values = rng.normal(size=(volumes, 6))
        values[:, 2 * (person % 3) :][:, :2] += 2 * rng.normal(size=(volumes, 1))
        series[f"scan{number:02}"] = values.round(3)
        rows[f"scan{number:02}"] = GROUPS[person % 3], SITES[visit], f"<u>{person}", 20 + person / 2
    columns = [LABEL, "site", "person", "age"]
    return series, pd.DataFrame(rows.values(), list(rows), columns).rename_axis("scan")


def write_files(directory, people=18):
    series, participants = make_arrays(people)
    (directory / "rois").mkdir(parents=True)
    names = [f"=<s>region{letter}" for letter in "abcdef"]
    for scan, values in series.items():
        pd.DataFrame(values, columns=names).to_csv(directory / f"rois/{scan}.csv", index=False)
    participants.to_csv(directory / "people.csv")
    return directory / "rois", directory / "people.csv"


def load_small_study(directory, people=18):
    return fcdash.load(*write_files(directory, people), label=LABEL, tr=2)


def run_command(*arguments):
    """Run `fcdash` in this process, and return its status."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as exit_info:
        patch.setattr(sys, "argv", ["fcdash", *map(str, arguments)])
        main()
    return exit_info.value.code
