import json
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from fcdash.methods.statistics.permutations import PermutationScheme
from fcdash.runtime.codec import decode_value, encode_value
from fcdash.study.model import Roles

PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(st.text() | st.integers(), inner)
    ),
    max_leaves=8,
)
FRAME = pd.DataFrame(
    {
        "number": np.float32([1.5, np.nan]),
        "text": ["=1+1", None],
        "no text": pd.array([None, None], "str"),
        "count": pd.array([3, None], "Int64"),
        "grade": pd.Categorical(["b", None], ["b", "a"], ordered=True),
        7: [True, False],
    },
    pd.Index(["s1", "s2"], name="scan"),
)


def round_trip(value):
    encode_value(value, file := BytesIO())
    return decode_value(BytesIO(file.getvalue()))


@given(PLAIN)
def test_plain_values_come_back_the_same(value):
    assert repr(round_trip(value)) == repr(value)


@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_arrays_come_back_bit_for_bit(array):
    back = round_trip(array)
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())


@pytest.mark.parametrize("frame", [FRAME, FRAME[:0], FRAME.set_index(["text", 7]), FRAME[[]]])
def test_frames_keep_their_types(frame):
    pd.testing.assert_frame_equal(round_trip(frame), frame)


def test_an_array_of_equally_long_arrays_stays_one():
    ragged = np.fromiter([np.arange(2), np.arange(2)], object)
    back = round_trip(ragged)
    assert back.shape == (2,)
    assert back[1].dtype == ragged[1].dtype


def test_records_and_enumerations_keep_their_class():
    roles, scheme = round_trip([Roles(label="group"), PermutationScheme.WITH_SITE])
    assert roles == Roles(label="group")
    assert scheme is PermutationScheme.WITH_SITE


def test_what_only_pickle_could_store_is_refused():
    with pytest.raises(TypeError, match="set cannot be cached"):
        round_trip({1})


@pytest.mark.parametrize(
    "named",
    [("pathlib", "Path"), ("fcdash.runtime.cache", "Path"), ("fcdash.errors", "make_choice_error")],
)
def test_an_entry_can_name_only_our_own_records(named):
    structure = json.dumps({"record": [*named, {"dict": []}]}).encode()
    file = BytesIO()
    np.savez(file, structure=np.frombuffer(structure, np.uint8))
    with pytest.raises(ValueError, match="not a cacheable type"):
        decode_value(BytesIO(file.getvalue()))
