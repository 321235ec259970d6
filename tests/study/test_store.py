import gc

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

from fcdash.study.load import load
from fcdash.study.store import StorageError, Store
from tests.study.files import simulate_scan


@given(arrays(float, array_shapes(min_dims=2, max_dims=2)))
def test_array_round_trip_is_exact(values):
    store = Store.create_temporary()
    key = store.write_array(values)
    assert_array_equal(store.read_array(key), values)
    assert_array_equal(np.load(store.directory / key), values)


def test_temporary_store_is_in_the_workspace_until_collected(empty_workspace):
    store = Store.create_temporary()
    gc.collect()
    path = store.directory / store.write_json([1])
    assert path.is_relative_to(empty_workspace) and path.exists()
    del store
    assert not path.exists()


def test_reads_after_the_import_are_verified():
    study = load({"s1": simulate_scan()})
    (path,) = study.store.directory.glob("*.npy")
    path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    with pytest.raises(StorageError, match="s1 is damaged"):
        study.series["s1"].read()
