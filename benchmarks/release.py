"""The longest waits against version 0.1.0, with default settings and a cold cache.

Each side is timed in a new process, from the loaded study to the result and all its tables. The
sides alternate, and the best of `RUN_COUNT` times counts. The summary values that are compared are
those whose method has not changed since.
"""

import json
import os
import subprocess
import sys
import tempfile
from operator import itemgetter
from pathlib import Path

import pytest

from benchmarks.cohorts import write_cohort, write_table
from benchmarks.harness import Row, format_duration, use_empty_workspace

PROJECT_ROOT = Path(__file__).parents[1]
RELEASE_COMMIT = "6743dd5"
GOAL = 3
RUN_COUNT = 2
RUNS = [  # the input, the analysis, its keywords, and the summary values to compare
    ("series", "states", {}, ["n_scans"]),
    ("series", "robustness", {}, ["n_clusters", "tolerance_snr_db", "breaking_snr_db"]),
    ("series", "classify", {}, ["n_scans", "auc"]),
    ("series", "classify_states", {}, ["n_scans"]),
    ("series", "connectivity", {"measure": "dynamic"}, ["n_features", "median_window"]),
    ("series", "density", {"measure": "dynamic"}, ["n_clusters", "n_outliers", "purity"]),
    ("table", "verdict", {}, ["n_clusters", "n_stable", "purity"]),
]
SCRIPT = """
import json, sys, time
import fcdash
files, analysis, keywords = json.loads(sys.argv[1])
study, start = fcdash.load(**files), time.perf_counter()
result = getattr(fcdash, analysis)(study, **keywords)
result.tables
print(json.dumps([time.perf_counter() - start, result.summary]))
"""


def time_version(source_directory, *arguments):
    """Return the seconds and the summary of one run of the code in `source_directory`."""
    command = [sys.executable, "-c", SCRIPT, json.dumps(arguments, default=str)]
    with use_empty_workspace():
        environment = os.environ | {"PYTHONPATH": str(source_directory)}
        return json.loads(subprocess.check_output(command, cwd=source_directory, env=environment))


def measure_rows():
    with tempfile.TemporaryDirectory() as temporary:
        directory = Path(temporary)
        archive = subprocess.check_output(["git", "archive", RELEASE_COMMIT], cwd=PROJECT_ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=directory, check=True)
        inputs = {
            "series": ("1,000 scans x 200 regions", write_cohort(directory / "a", 1000, 200, 180)),
            "table": ("10,000 rows", write_table(directory / "b", 10_000, 68)),
        }
        for kind, analysis, keywords, keys in RUNS:
            size, files = inputs[kind]
            runs = [
                time_version(source, files, analysis, keywords)
                for source in [PROJECT_ROOT, directory] * RUN_COUNT
            ]
            (seconds, summary), (baseline, expected) = (
                min(runs[side::2], key=itemgetter(0)) for side in (0, 1)
            )
            for key in keys:
                assert summary[key] == pytest.approx(expected[key], abs=0.01), key
            ratio = baseline / seconds
            yield Row(
                ", ".join([f"`{analysis}`", *keywords.values(), size]),
                format_duration(seconds),
                format_duration(baseline),
                f"{ratio:.1f}x",
                f"{GOAL}x",
                ratio >= GOAL,
            )
