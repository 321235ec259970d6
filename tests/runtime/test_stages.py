import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel

from fcdash.runtime import cache, hashing, stages
from fcdash.runtime.hashing import compute_hash
from fcdash.runtime.stages import (
    ResultPendingError,
    cache_partial_results,
    cache_result,
    call_with_preview,
    compute_pending_result,
    defer_slow_calls,
)

calls = []


@cache_result("Squaring", slow=lambda x: x > 1)
def compute_square(x):
    calls.append(x)
    return x * x


@cache_partial_results("Counting")
def count_up(n):
    yield 1
    if n < 0:
        raise KeyboardInterrupt
    yield n


@cache_result()
def double_count(n):
    return 2 * count_up(n)


@pytest.fixture(autouse=True)
def clear_cache(empty_workspace):
    calls.clear()
    cache.clear_memory()


def capture_pending(function, *args):
    with defer_slow_calls(), pytest.raises(ResultPendingError) as raised:
        function(*args)
    return raised.value


def test_a_slow_call_is_kept_on_disk_and_a_quick_one_in_memory():
    assert [compute_square(x) for x in (1, 3, 1, 3)] == [1, 9, 1, 9]
    cache.clear_memory()
    assert [compute_square(1), compute_square(3)] == [1, 9]
    assert calls == [1, 3, 1]


def test_new_code_does_not_see_old_results(monkeypatch):
    compute_square(3)
    monkeypatch.setattr(stages, "compute_code_version", lambda: "next")
    compute_square(3)
    assert calls == [3, 3]


def test_a_page_defers_a_slow_call_which_is_computed_once():
    pending = capture_pending(compute_square, 3)
    assert (pending.title, calls) == ("Squaring", [])
    compute_pending_result(*pending.call)
    compute_pending_result(*pending.call)
    with defer_slow_calls():
        assert (compute_square(3), compute_square(1)) == (9, 1)
    assert calls == [3, 1]


def test_a_partial_result_is_returned_but_never_cached_as_final():
    with pytest.raises(KeyboardInterrupt):
        compute_pending_result(*capture_pending(double_count, -1).call)
    for _ in range(2):
        with defer_slow_calls() as partial_calls:
            assert double_count(-1) == 2
        assert [one.title for one in partial_calls] == ["Counting"]
    with pytest.raises(KeyboardInterrupt):
        double_count(-1)
    assert double_count(5) == 10


def test_a_step_after_a_partial_result_is_cached():
    with pytest.raises(KeyboardInterrupt):
        compute_pending_result(*capture_pending(count_up, -1).call)
    make_list = cache_result()(lambda: [])
    with defer_slow_calls():
        assert count_up(-1) == 1
        assert make_list() is make_list()


def test_a_preview_is_computed_first_and_shown_only_while_the_result_is_pending():
    def compute():
        return call_with_preview(lambda: compute_square(4), lambda: compute_square(3))

    compute_pending_result(*capture_pending(compute).call)
    with defer_slow_calls() as partial_calls:
        assert (compute(), calls) == (9, [3])
    compute_pending_result(*partial_calls[0].call)
    with defer_slow_calls() as partial_calls:
        assert (compute(), partial_calls) == (16, [])


def test_a_script_gets_its_result_when_the_cache_cannot_be_written(empty_workspace):
    empty_workspace.write_text("not a folder")
    assert compute_square(3) == 9


class Cut(BaseModel):
    epsilon: float | None


def test_the_code_version_covers_nilearn(monkeypatch):
    original = hashing.compute_code_version.__wrapped__()
    monkeypatch.setattr(
        hashing, "version", lambda name: "0" if name == "nilearn" else version(name)
    )
    assert hashing.compute_code_version.__wrapped__() != original


def test_different_content_has_different_hashes():
    long, changed = np.zeros(5000), np.eye(1, 5000, 2500)[0]
    values = [
        *(1, 1.0, True, "1", None, Cut(epsilon=None), Cut(epsilon=float("inf"))),
        *(long, changed, long.astype("f4"), long.astype("i8"), long.reshape(50, 100)),
        *(np.fromiter([long], object), np.fromiter([changed], object)),
        *(pd.DataFrame({name: [1]}, [row]) for name in "ab" for row in "xy"),
    ]
    assert len({compute_hash(value) for value in values}) == len(values)
    assert compute_hash(changed[::2]) == compute_hash(changed[::2].copy())


def test_concurrent_page_requests_compute_a_value_once():
    started = []

    @cache_result()
    def load_value():
        started.append(True)
        time.sleep(0.05)
        return len(started)

    def handle_request(_):
        with defer_slow_calls():
            return load_value()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(handle_request, range(3))) == [1, 1, 1]
