import numpy as np
import pandas as pd
import pytest

import fcdash
from fcdash.export.headings import format_headings
from fcdash.export.tables import format_cell, reset_named_index


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    regions = ["lh_insula", "rh_insula", "pcc"]
    series = {f"s{i}": pd.DataFrame(rng.normal(size=(40, 3)), columns=regions) for i in range(12)}
    people = pd.DataFrame({"dx_group": [1, 2] * 6, "iq_max": rng.random(12)}, list(series))
    return fcdash.load(series, participants=people, label="dx_group")


@pytest.mark.parametrize(
    ("name", "heading"),
    [
        ("n_clusters_min", "Clusters, min"),
        ("icc_3_1_harmonised", "ICC(3,1), harmonised"),
        ("set_by_site", "Set by site"),
        ("score_early_mci", "Score early_mci"),
        ("p", "p"),
        *((users, users) for users in ["dx_group", "iq_max", "lh_insula", "lh_insula ~ pcc"]),
    ],
)
def test_our_columns_read_as_words_and_users_columns_stay(study, name, heading):
    assert format_headings(pd.DataFrame(columns=[name]), study) == [heading]


def test_coded_groups_and_clusters_are_named_in_full_but_not_in_the_data(study):
    table = fcdash.contrast(study).tables["strongest"]
    assert list(table.columns[-2:]) == ["mean 1", "mean 2"]
    assert format_headings(reset_named_index(table), study)[-2:] == [
        "Mean of dx_group 1",
        "Mean of dx_group 2",
    ]
    table = fcdash.density(study).tables["groups"]
    assert format_headings(reset_named_index(table), study)[:2] == ["dx_group", "Cluster 0"]


def test_tiny_numbers_are_written_with_an_exponent():
    assert [*map(format_cell, [0.00001699, -3e-12, 0.00123, 0.0])] == [
        "1.7e-5",
        "-3.0e-12",
        "0.00123",
        "0",
    ]
