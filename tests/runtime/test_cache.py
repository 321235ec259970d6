import shutil
from concurrent.futures import ThreadPoolExecutor

import diskcache
import numpy as np
import pytest

from fcdash.runtime import cache

VALUES = np.arange(5000.0)


class UnpickleDetector:
    """Makes a file if it is ever unpickled."""

    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return self.file.touch, ()


@pytest.fixture
def directory(empty_workspace):
    cache.write_disk("key", VALUES)
    return empty_workspace / "cache"


def test_a_pickled_entry_is_never_loaded(directory, tmp_path):
    with diskcache.Cache(directory) as default_cache:
        default_cache["key"] = UnpickleDetector(tmp_path / "unpickled")
    assert cache.read_disk("key") is cache.MISSING
    assert not (tmp_path / "unpickled").exists()


def test_a_pickle_inside_an_array_is_never_loaded(directory, tmp_path):
    (file,) = directory.glob("*.npz")
    np.savez(file, structure=np.array([UnpickleDetector(tmp_path / "unpickled")]))
    assert cache.read_disk("key") is cache.MISSING
    assert not (tmp_path / "unpickled").exists()


def flip_bit(directory):
    (file,) = directory.glob("*.npz")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize(
    "corrupt",
    [
        flip_bit,
        shutil.rmtree,
        lambda directory: next(directory.glob("*.npz")).write_bytes(b""),
        lambda directory: next(directory.glob("*.npz")).unlink(),
        lambda directory: (directory / "cache.db").write_bytes(b"rubbish" * 1000),
        lambda directory: (directory / "cache.db").write_bytes(b""),
        lambda directory: (directory / "cache.db").unlink(),
    ],
)
def test_damage_is_a_miss_and_the_next_write_repairs_it(directory, corrupt):
    corrupt(directory)
    assert cache.read_disk("key") is cache.MISSING
    cache.write_disk("key", VALUES)
    assert np.array_equal(cache.read_disk("key"), VALUES)


def test_a_reader_sees_a_cache_that_another_thread_recreated(directory):
    with ThreadPoolExecutor(1) as reader:
        assert reader.submit(cache.read_disk, "new").result() is cache.MISSING
        shutil.rmtree(directory)
        cache.write_disk("new", 1)
        assert reader.submit(cache.read_disk, "new").result() == 1


def test_the_newest_entry_survives_however_small_the_limit(directory, monkeypatch):
    monkeypatch.setenv("FCDASH_CACHE_GB", "0.00001")
    cache.write_disk("newest", VALUES)
    assert np.array_equal(cache.read_disk("newest"), VALUES)
    assert cache.read_disk("key") is cache.MISSING


def test_memory_evicts_the_least_recently_used_entry():
    large_array = np.zeros(cache.MAX_MEMORY_BYTES // 2, np.uint8)  # never paged in
    cache.clear_memory()
    for key in "ab":
        cache.write_memory(key, large_array.view())
    cache.read_memory("a")
    cache.write_memory("c", {"nested": large_array.view()})
    assert [key for key in "abc" if cache.read_memory(key) is not cache.MISSING] == ["a", "c"]
    assert not cache.read_memory("c")["nested"].flags.writeable
