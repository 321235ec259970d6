import numpy as np
import pandas as pd
import pytest

from fcdash.web.grids import RowQuery, describe_truncation

TABLE = pd.DataFrame(
    {
        "site": ["NYU", "nyu.2", None, "Yale"],
        "score": [0.12345, np.nan, 10.0, 2.0],
        "mixed": ["b", 1, "a", None],
        "flag": [True, False, True, False],
    },
    pd.Index(list("abcd"), name="scan"),
)


@pytest.mark.parametrize(
    ("column", "operator", "value", "expected"),
    [
        (1, "contains", "nyu", [0, 1]),
        (1, "contains", ".", [1]),
        (1, "notContains", "nyu", [2, 3]),
        (2, "greaterThan", 2, [2]),
        (2, "lessThan", 2, [0]),
        (2, "equals", 0.123, [0]),
        (2, "equals", 10, [2]),
        (4, "contains", "yes", [0, 2]),
        (9, "equals", 1, [0, 1, 2, 3]),
    ],
)
def test_filters_match_the_displayed_values(column, operator, value, expected):
    query = RowQuery(filters=[{"column": column, "operator": operator, "value": value}])
    assert query.find_rows(TABLE).tolist() == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ([(2, True)], [0, 3, 2, 1]),
        ([(2, False)], [2, 3, 0, 1]),
        ([(3, True)], [1, 2, 0, 3]),
        ([(4, True), (0, False)], [3, 1, 2, 0]),
    ],
)
def test_sorting_puts_missing_values_last(keys, expected):
    sort = [{"column": column, "ascending": ascending} for column, ascending in keys]
    assert RowQuery(sort=sort).find_rows(TABLE).tolist() == expected


def test_the_selection_applies_only_to_tables_of_scans():
    query = RowQuery(scans=["d", "b"])
    assert query.find_rows(TABLE).tolist() == [1, 3]
    assert query.find_rows(TABLE.rename_axis("region")).tolist() == [0, 1, 2, 3]


def test_a_truncated_table_states_its_full_size():
    table = pd.DataFrame(np.zeros((300, 70)))
    assert "200 of 300 rows and 60 of 70 columns" in describe_truncation(table, max_rows=200)
    assert describe_truncation(TABLE) == ""
