import pytest
from hypothesis import given
from hypothesis import strategies as st

from fcdash.errors import InputError
from fcdash.io.participants.table import TextTable, append_rows, pack_rows

CELLS = st.text("ab1 ,\n\t", max_size=4)


@given(st.lists(st.tuples(st.just("id"), CELLS), min_size=1))
def test_packed_columns_unpack_to_their_cells(rows):
    table = TextTable(pack_rows(["id", "value"], iter(rows), len(rows)))
    expected = [value.replace("\t", " ") for _, value in rows]
    assert table.get("value", [""] * len(rows)) == expected
    assert table.take_rows([None, 0])["id"] == ["", "id"]


@pytest.mark.parametrize(
    ("added_id", "expected"),
    [
        ("S01", {"id": ["P01", "P02", "S01"], "dx": ["a", "a", "b"]}),
        ("sub-01", {"id": ["sub-01", "P02"], "dx": ["b", "a"]}),
    ],
)
def test_appended_row_updates_only_the_same_person(added_id, expected):
    table = TextTable({"id": ["P01", "P02"], "dx": ["a", "a"]})
    assert dict(append_rows(table, TextTable({"id": [added_id], "dx": ["b"]}), "id")) == expected


def test_oversized_table_is_refused_before_any_row_is_read():
    rows = iter([["x"] * 7_000])
    with pytest.raises(InputError, match="20,000 rows and 7,000 columns"):
        pack_rows(list(map(str, range(7_000))), rows, 20_000)
    assert len(list(rows)) == 1
