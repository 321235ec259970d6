import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fcdash
from fcdash.methods.statistics.balance import compute_categorical_smd, compute_continuous_smd

PARTICIPANTS = pd.DataFrame(
    {
        "person": [*"aabcdefgh"],
        "diagnosis": [*["Patient"] * 4, *["Control"] * 4, None],
        "age": [20.5, 22.5, 30.5, np.nan, 40.5, 44.5, 48.5, 70.5, 33.5],
        "sex": [*"FFMFMMFMF"],
        "site": [*"xyxxxyyyx"],
        "mean_fd": [0.1, 0.1, 0.15, 0.12, 0.1, 0.11, 0.13, 0.9, 0.1],
    },
    pd.Index([f"scan{index}" for index in range(9)], name="scan"),
)


@pytest.fixture(scope="module")
def series():
    rng = np.random.default_rng(0)
    return {name: rng.normal(size=(40, 5)) for name in PARTICIPANTS.index}


@pytest.fixture(scope="module")
def result(series):
    study = fcdash.load(series, PARTICIPANTS, person="person")
    return fcdash.describe_sample(study, label="diagnosis", max_motion=0.5)


def test_a_participant_with_two_scans_counts_once(result):
    assert (result.summary["n_scans"], result.summary["n_people"]) == (7, 6)
    table = result.tables["characteristics"]
    age = table[table["variable"] == "Age"].set_index("group")
    assert age.loc["Patient", ["n", "n_missing", "mean"]].tolist() == [2, 1, 26]
    assert age.loc["Control", ["n", "mean", "sd"]].tolist() == [3, 44.5, 4]
    assert age["smd"].iloc[0] == pytest.approx(18.5 / np.sqrt((40.5 + 16) / 2))
    counts = table.set_index(["variable", "level", "group"])[["count", "n", "unit"]]
    assert counts.loc["Sex", "F", "Patient"].tolist() == [2, 3, "participant"]
    assert counts.loc["Site", "x", "Patient"].tolist() == [3, 4, "scan"]


def test_table_1_formats_the_same_numbers(result):
    table = result.tables["table_1"].set_index("Characteristic")
    assert list(table.columns) == ["All", "Control", "Patient", "SMD"]
    assert table.loc["Age, mean (SD)"].tolist()[1:] == ["44.5 (4.0)", "26.0 (6.4)", "3.48"]
    assert table.loc["\u2003F", "Patient"] == "2 (66.7)"


def test_every_scan_is_analysed_or_excluded_once(series):
    constant_scan = {"scan2": np.zeros((40, 5))}
    study = fcdash.load(series | constant_scan, PARTICIPANTS, where={"site": "x"})
    result = fcdash.describe_sample(study, label="diagnosis", leave_out=["scan0"])
    assert result.tables["exclusions"]["stage"].to_dict() == {
        **dict.fromkeys(["scan1", "scan5", "scan6", "scan7"], "selection"),
        "scan2": "import",
        **dict.fromkeys(["scan0", "scan8"], "analysis"),
    }
    assert result.summary["groups"] == {"Control": 1, "Patient": 1}


def test_abide_matches_its_participants_table(abide, real_data):
    table = pd.read_csv(real_data / "abide/Phenotypic_V1_0b_preprocessed1.csv", index_col="FILE_ID")
    table = table.loc[abide.scans.index.str.removesuffix("_rois_cc200")].query(
        "func_mean_fd <= 0.2"
    )
    result = fcdash.describe_sample(abide, max_motion=0.2)
    age = result.tables["characteristics"].query("variable == 'Age' and group != 'All'")
    expected = table.groupby("DX_GROUP")["AGE_AT_SCAN"].agg(["count", "mean", "std"])
    np.testing.assert_allclose(age[["n", "mean", "sd"]], expected)


@given(st.lists(st.integers(1, 50), min_size=4, max_size=4))
def test_the_smd_of_two_levels_is_that_of_a_binary_variable(counts):
    p, q = counts[0] / sum(counts[:2]), counts[2] / sum(counts[2:])
    expected = abs(p - q) / np.sqrt((p * (1 - p) + q * (1 - q)) / 2)
    assert compute_categorical_smd(counts[:2], counts[2:]) == pytest.approx(expected, abs=1e-7)


def test_the_smd_of_several_levels_drops_one_level():
    p, q = np.array([0.2, 0.3]), np.array([0.5, 0.1])
    covariance = np.array([[0.16 + 0.25, -0.06 - 0.05], [-0.06 - 0.05, 0.21 + 0.09]]) / 2
    expected = np.sqrt((p - q) @ np.linalg.solve(covariance, p - q))
    assert compute_categorical_smd([2, 3, 5], [5, 1, 4]) == pytest.approx(expected)


def test_separated_groups_have_an_infinite_smd():
    assert compute_categorical_smd([3, 0], [0, 4]) == compute_continuous_smd(1, 0, 2, 0) == np.inf
    assert compute_categorical_smd([3, 0], [4, 0]) == compute_continuous_smd(1, 0, 1, 0) == 0
