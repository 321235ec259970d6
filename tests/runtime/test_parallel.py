import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fcdash.errors import InputError
from fcdash.runtime import parallel
from fcdash.runtime.parallel import map_parallel
from fcdash.runtime.progress import listen_to_progress


def get_thread_counts(_=None, api="blas"):
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == api}


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    import sklearn.cluster  # noqa: F401  (brings OpenMP and both BLAS libraries)

    monkeypatch.setenv("FCDASH_CORES", "2")
    with threadpool_limits(2):
        yield
        assert get_thread_counts() == {2}


def test_results_and_progress_come_in_order():
    def delay_first_item(item):
        time.sleep(0.03 * (item == 0))
        return item

    reports = []
    with listen_to_progress(lambda *report: reports.append(report)):
        assert list(map_parallel(delay_first_item, range(4), "Working")) == [0, 1, 2, 3]
    assert reports == [("Working", done, 4) for done in range(5)]


@pytest.mark.parametrize("n_items", [1, 3])
@pytest.mark.parametrize("api", ["blas", "openmp"])
def test_a_unit_has_one_thread(api, n_items):
    assert (
        list(map_parallel(lambda _: get_thread_counts(api=api), range(n_items), ""))
        == [{1}] * n_items
    )


def test_overlapping_calls_lift_the_limit_only_when_both_have_ended():
    first, second = map_parallel(abs, [1, 2], ""), map_parallel(abs, [1, 2], "")
    next(first), next(second)
    list(first)
    assert get_thread_counts() == {1}
    list(second)


def test_work_that_holds_the_gil_runs_on_the_calling_thread_with_one_blas_thread():
    def describe_thread(_):
        return threading.get_ident(), get_thread_counts()

    results = list(map_parallel(describe_thread, range(3), "", backend="sequential"))
    assert results == [(threading.get_ident(), {1})] * 3


def test_a_nested_call_stays_on_its_thread():
    def check_nested_call(_):
        inner = set(map_parallel(lambda _: threading.get_ident(), range(3), ""))
        return inner == {threading.get_ident()} and get_thread_counts() == {1}

    assert all(map_parallel(check_nested_call, range(3), ""))


def test_a_single_item_leaves_the_cores_to_a_nested_call():
    def list_inner_threads(_):
        return set(map_parallel(lambda _: threading.get_ident(), range(3), ""))

    (threads,) = map_parallel(list_inner_threads, [0], "")
    assert threading.get_ident() not in threads


def test_libraries_are_not_searched_for_again(monkeypatch):
    list(map_parallel(abs, range(3), ""))
    list(map_parallel(abs, range(3), ""))
    monkeypatch.delattr(parallel, "ThreadpoolController")
    assert list(map_parallel(abs, [-1, -2], "")) == [1, 2]


def test_an_error_arrives_as_it_is_and_stops_the_rest():
    processed_items = []

    def raise_error(item):
        processed_items.append(item)
        raise InputError("No.")

    with pytest.raises(InputError, match=r"No\."):
        list(map_parallel(raise_error, range(1000), ""))
    assert len(processed_items) < 1000
