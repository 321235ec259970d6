"""A parallel map over scans, folds, permutations or noise repeats."""

import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from contextvars import ContextVar
from functools import lru_cache, partial
from typing import Literal

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import ThreadpoolController

from fcdash.errors import InputError
from fcdash.runtime.processes import map_on_processes
from fcdash.runtime.progress import listen_to_progress, track_progress
from fcdash.runtime.settings import Settings, get_settings, use_settings
from fcdash.runtime.stages import is_deferring

MEMORY_BUDGET_BYTES = 1.7e9  # shared by the tasks that run concurrently
PROCESS_BYTES = 150e6  # of an idle helper process, with its libraries
MIN_PROCESS_SCANS = 300  # fewer do not repay the start of a process

type Backend = Literal["threads", "processes", "sequential"]

# joblib warns when iteration stops early, which here means a cancellation or a reported error.
warnings.filterwarnings("ignore", r"\d+ tasks .* adjusting the input task iterator", UserWarning)

# Freeing one large block raises glibc's mmap threshold, so that the tasks' temporary arrays are
# reused instead of being unmapped and faulted in again, which took up to a third of their time.
bytes(31 * 2**20)

_is_in_task: ContextVar[bool] = ContextVar("is_in_task", default=False)


def map_parallel[T, R](
    function: Callable[[T], R],
    items: Sequence[T],
    progress_label: str,
    unit_bytes: float = 1,
    *,
    backend: Backend = "threads",
    is_local: bool = False,
) -> Iterator[R]:
    """Yield function(item) in order, computed on this machine or on the configured Dask cluster.

    Each item must carry its own seed, so that results do not depend on the number of workers.
    `unit_bytes` is the memory that one item needs, which limits that number. Work on small arrays
    holds the GIL, and takes longer on two threads than on one: its `backend` is "processes" if it
    lasts seconds and is cheap to pickle, and else "sequential". Set `is_local` if the function
    uses files or shared memory, which a cluster cannot reach.
    """
    task: Callable[[T], R] = partial(_run_task, function)
    if _is_in_task.get() or len(items) < 2:  # a single item leaves the cores to a nested call
        results = (_run_task(function, item, _is_in_task.get()) for item in items)
    elif get_settings().dask and not is_local and not is_deferring():  # requests stay local
        results = _map_on_cluster(task, items)
    elif 2 * unit_bytes > MEMORY_BUDGET_BYTES:  # sequential, with multithreaded BLAS
        results = (function(item) for item in items)
    elif backend == "threads":
        results = _map_on_threads(task, items, _count_workers(unit_bytes))
    elif backend == "processes" and (helper_count := _count_helpers(unit_bytes, len(items))):
        run_batch = partial(_run_batch, get_settings(), function)
        results = map_on_processes(run_batch, items, helper_count)
    else:
        results = _map_sequentially(task, items)
    with closing(results):
        yield from track_progress(results, progress_label, len(items))


def select_scan_backend(scan_count: int) -> Backend:
    """Return the backend for work of about 10 ms a scan, which partly holds the GIL."""
    return "processes" if scan_count >= MIN_PROCESS_SCANS else "threads"


def _count_workers(unit_bytes: float) -> int:
    """Return how many tasks of `unit_bytes` the cores and the memory budget allow at once."""
    return min(get_settings().cores or cpu_count(), int(MEMORY_BUDGET_BYTES // unit_bytes))


def _count_helpers(unit_bytes: float, item_count: int) -> int:
    return min(_count_workers(PROCESS_BYTES + unit_bytes), item_count) - 1


def _run_batch[T, R](settings: Settings, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    with use_settings(settings):
        return _run_task(list, map(function, items))


def _map_sequentially[T, R](task: Callable[[T], R], items: Sequence[T]) -> Generator[R]:
    with _single_threaded_blas:
        yield from map(task, items)


def _map_on_threads[T, R](
    task: Callable[[T], R], items: Sequence[T], thread_count: int
) -> Generator[R]:
    pool = Parallel(thread_count, prefer="threads", return_as="generator")
    with _single_threaded_blas:
        yield from pool(map(delayed(use_settings(get_settings())(task)), items))


def _map_on_cluster[T, R](task: Callable[[T], R], items: Sequence[T]) -> Generator[R]:
    try:
        from fcdash.runtime.cluster import map_on_cluster  # imports the optional `distributed`
    except ModuleNotFoundError:
        raise InputError('FCDASH_DASK needs the dask extra: pip install ".[dask]".') from None
    yield from map_on_cluster(task, items)


def _run_task[T, R](function: Callable[[T], R], item: T, is_parallel: bool = True) -> R:
    """Run single-threaded on any backend, since the rounding of sums depends on thread count."""
    with (
        _is_in_task.set(is_parallel),
        _single_threaded_blas,
        _get_controller("openmp").limit(limits=1),
        listen_to_progress(None),
    ):
        return function(item)


class _SingleThreadedBlas:
    """A reference-counted context manager for the process-wide BLAS thread limit."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.reference_count = 0
        self.limits = ExitStack()
        self.controller: ThreadpoolController | None = None

    def __enter__(self) -> None:
        controller = _get_controller("blas")
        with self.lock:
            self.reference_count += 1
            if self.controller is not controller:  # first entry, or an import loaded another BLAS
                self.controller = controller
                self.limits.enter_context(controller.limit(limits=1))

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.reference_count -= 1
            if not self.reference_count:
                self.controller = None
                self.limits.close()


_single_threaded_blas = _SingleThreadedBlas()


def _get_controller(api: str) -> ThreadpoolController:
    return _find_controllers(len(sys.modules))[api]


@lru_cache(maxsize=1)
def _find_controllers(module_count: int) -> dict[str, ThreadpoolController]:
    """Scan the loaded libraries, again only when an import has changed `module_count`."""
    controller = ThreadpoolController()
    return {api: controller.select(user_api=api) for api in ("blas", "openmp")}
