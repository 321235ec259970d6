"""Importing, against the pandas loop that a user would write."""

import os
import tempfile
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, compare_speed, format_duration, time_best_run
from fcdash.study import workspace
from fcdash.study.load import load

GOAL = 1.0  # although an import also checks, hashes and stores each scan


def assert_equal_series(study, frames):
    assert len(study.series) >= len(frames) - 3
    for name, series in study.series.items():
        np.testing.assert_allclose(series.read(), frames[name], rtol=1e-12)


def read_directory(directory):
    return {file.stem: pd.read_csv(file, sep="\t").to_numpy() for file in directory.iterdir()}


def read_zip(path):
    with zipfile.ZipFile(path) as archive:
        return {
            Path(name).stem: pd.read_csv(archive.open(name), sep="\t").to_numpy()
            for name in archive.namelist()
        }


def write_scans(directory, n_scans, volume_count, region_count):
    directory.mkdir()
    rng, header = np.random.default_rng(0), "\t".join(f"ROI {i}" for i in range(region_count))
    for number in range(n_scans):
        values = rng.normal(size=(volume_count, region_count))
        np.savetxt(
            directory / f"sub-{number}.tsv", values, "%.6f", "\t", header=header, comments=""
        )
    return directory


def measure_peak_mb(files):
    tracemalloc.start()
    load(files)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure_abide(abide, temporary_directory):
    archive, table = abide / "rois_cc200.zip", abide / "Phenotypic_V1_0b_preprocessed1.csv"
    with zipfile.ZipFile(archive) as zip_file:
        zip_file.extractall(temporary_directory)
    directory = temporary_directory / "rois_cc200"
    for form, source, read_baseline in (
        ("zip", archive, read_zip),
        ("directory", directory, read_directory),
    ):
        yield compare_speed(
            f"Import ABIDE, 303 scans in a {form}",
            lambda source=source: load(source, table),
            lambda source=source, read_baseline=read_baseline: (
                pd.read_csv(table),
                read_baseline(source),
            )[1],
            goal=GOAL,
            check=assert_equal_series,
        )
    yield compare_speed(
        "Store ABIDE in the workspace, from the zip",
        lambda: workspace.create_study(archive, table),
        lambda: (pd.read_csv(table), read_zip(archive))[1],
        goal=GOAL,
        check=lambda study_id, frames: assert_equal_series(workspace.open_study(study_id), frames),
    )


def measure_rows():
    with tempfile.TemporaryDirectory() as name:
        temporary_directory = Path(name)
        if os.environ.get("FCDASH_REAL_DATA"):
            yield from measure_abide(
                Path(os.environ["FCDASH_REAL_DATA"]) / "abide", temporary_directory
            )
        for shape in ((20, 1200, 400), (1000, 150, 50)):
            directory = write_scans(temporary_directory / str(shape[0]), *shape)
            work = "Import {:,} scans of {:,} volumes x {} regions".format(*shape)
            yield compare_speed(
                work,
                lambda f=directory: load(f),
                lambda f=directory: read_directory(f),
                goal=GOAL,
                check=assert_equal_series,
            )
        files = sorted(write_scans(temporary_directory / "memory", 200, 200, 200).iterdir())
        small_peak_mb, large_peak_mb = measure_peak_mb(files[:20]), measure_peak_mb(files)
        yield Row(
            "Peak memory of an import, 200 scans",
            f"{large_peak_mb:.1f} MB",
            f"{small_peak_mb:.1f} MB for 20",
            goal="flat",
            met=large_peak_mb < small_peak_mb + 2,
        )
        study_id = workspace.create_study(files)
        workspace.open_study(study_id)
        yield Row(
            "Open a stored study again",
            format_duration(time_best_run(lambda: workspace.open_study(study_id))[0]),
        )
