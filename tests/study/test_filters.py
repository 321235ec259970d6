import numpy as np
import pandas as pd
import pytest

import fcdash
from fcdash.study import workspace
from tests.study.files import simulate_scan

SERIES = {f"s{seed}": simulate_scan(seed) for seed in range(6)}
PARTICIPANTS = pd.DataFrame(
    {
        "id": list(SERIES),
        "age": [6.9, 7, 12, 18, 18.1, np.nan],
        "site": list("aaabbb"),
        "grade": [1, 2, 3, 1, 2, 3],
        "MMSE>=24": ["yes", "no"] * 3,
        "sex (1=M)": [1, 1, 2, 2, 2, 2],
    }
)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"ranges": {"AGE": (7, 18)}}, "123"),
        ({"ranges": {"age": (None, 7)}}, "01"),
        ({"ranges": ["age=18:"]}, "34"),
        ({"ranges": {"grade": (2, None)}, "where": {"site": "b"}}, "45"),
        ({"where": {"MMSE>=24": "yes"}}, "024"),
        ({"where": ["MMSE>=24=no", "sex (1=M)=2"]}, "35"),
    ],
)
def test_conditions_select_scans_and_record_the_others(options, expected):
    study = fcdash.load(SERIES, PARTICIPANTS, **options)
    assert list(study.scans.index) == [f"s{index}" for index in expected]
    assert study.import_summary.filtered.keys() == SERIES.keys() - set(study.scans.index)


@pytest.mark.parametrize(
    "ranges",
    [{"age": (18, 7)}, {"age": 7}, {"age": "79"}, "age=x:9", {"site": (1, 2)}, {"typo": (1, 2)}],
)
def test_invalid_range_is_refused(ranges):
    with pytest.raises(fcdash.InputError, match="ranges cannot be"):
        fcdash.load(SERIES, PARTICIPANTS, ranges=ranges)


def test_view_overrides_the_stored_condition_on_its_column_only():
    study_id = workspace.create_study(SERIES, PARTICIPANTS, where="site=a", ranges="age=7:18")

    def list_scans(*overrides):
        return list(workspace.open_study(study_id, *overrides).scans.index)

    assert list_scans() == ["s1", "s2"]
    assert list_scans(["SITE=b"]) == ["s3"]
    assert list_scans(["site="]) == ["s1", "s2", "s3"]
    assert list_scans(None, ["age=:"]) == ["s0", "s1", "s2"]
    assert len(workspace.open_unfiltered_study(study_id).scans) == 6
