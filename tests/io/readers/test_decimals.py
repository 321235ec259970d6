"""The array parser against Python's `float`, bit for bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fcdash.io.readers.decimals import parse_decimal_rows

FILLER = ["1.5"] * 40  # so that a few irregular cells are a small fraction


@pytest.mark.parametrize("separator", ["\t", ",", ";", "|", None])
def test_every_length_and_point_position_is_correctly_rounded(separator):
    rng = np.random.default_rng(0)
    cells = ["999999999999999", "9999999999999.9", ".99999999999999", "-0", "-0.0", "007", "5."]
    for length in rng.integers(1, 15, 4_993):
        digits, point = "".join(rng.choice(list("01234567899"), length)), rng.integers(length + 2)
        text = digits if point > length else f"{digits[:point]}.{digits[point:]}"
        cells.append(rng.choice(["", "-"]) + text)
    rows = [(separator or "  ").join(cells[start : start + 20]) for start in range(0, 5_000, 20)]
    values = parse_decimal_rows(rows, separator, 20)
    assert values.tobytes() == np.array(list(map(float, cells))).tobytes()


@given(st.text("0123456789.-+eE/:", max_size=20).filter(lambda cell: cell not in ("", ".", "-")))
def test_any_other_cell_is_read_as_python_does_or_declined(cell):
    values = parse_decimal_rows(["\t".join([*FILLER, cell, "2"])], "\t", 42)
    try:
        expected = float(cell)
    except ValueError:
        assert values is None
    else:
        assert values[0, -3:].tolist() == [1.5, expected, 2]


@pytest.mark.parametrize("cell", ["", ".", "-", "n/a"])
def test_a_missing_marker_is_nan(cell):
    values = parse_decimal_rows([",".join([cell, *FILLER, cell])], ",", 42)
    assert np.flatnonzero(np.isnan(values)).tolist() == [0, 41]


@pytest.mark.parametrize("separator", ["\t", None])
def test_a_long_row_does_not_make_up_for_a_short_one(separator):
    rows = [(separator or " ").join("1234"[:count]) for count in (3, 2, 4)]
    assert parse_decimal_rows(rows, separator, 3) is None
