import os
from functools import cache
from pathlib import Path
from unittest.mock import patch
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared_workspace(tmp_path_factory):
    """One workspace for the run, so that tests share cached stages."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FCDASH_HOME", str(tmp_path_factory.mktemp("workspace")))
        yield


@pytest.fixture
def empty_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("FCDASH_HOME", str(tmp_path / "workspace"))
    return tmp_path / "workspace"


@pytest.fixture(scope="module")
def quick_power():
    """Skip the power curves of enlarged samples, which take six sevenths of the time."""
    with patch("fcdash.analyses.power.compute.SIZE_FACTORS", (1,)):
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("FCDASH_REAL_DATA"):
        pytest.skip("FCDASH_REAL_DATA names no folder of real data")
    return Path(os.environ["FCDASH_REAL_DATA"]).resolve()


@pytest.fixture(scope="session")
def abide_series(real_data):
    """Reads one ABIDE scan by name, without fcdash's readers."""
    with ZipFile(real_data / "abide" / "rois_cc200.zip") as archive:
        read = cache(lambda scan: np.loadtxt(archive.open(f"rois_cc200/{scan}_rois_cc200.1D")))
        yield lambda scan: read(scan).copy()


@pytest.fixture(scope="session")
def abide_edges(abide_series):
    """Fisher z of the named scans, by NumPy alone."""

    def compute_edges(scans):
        series = [abide_series(scan.removesuffix("_rois_cc200")) for scan in scans]
        return np.arctanh([np.corrcoef(values.T)[np.triu_indices(200, 1)] for values in series])

    return compute_edges


@pytest.fixture(scope="session")
def abide(real_data, shared_workspace):
    """The 300 usable ABIDE scans, read once for every test."""
    import fcdash

    directory = real_data / "abide"
    table = directory / "Phenotypic_V1_0b_preprocessed1.csv"
    return fcdash.load(directory / "rois_cc200.zip", participants=table)
