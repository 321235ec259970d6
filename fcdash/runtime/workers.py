"""Pre-started worker processes, which exit with their server.

Each is a single-process pool, so that killing one affects no other job. They are spawned rather
than forked, because OpenMP deadlocks in a forked child.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from importlib import import_module
from math import inf
from typing import Any

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from fcdash.runtime import cache
from fcdash.runtime.files import sweep_temporary_directories
from fcdash.runtime.job_state import SERVER_STOPPED
from fcdash.runtime.settings import Settings, get_settings, use_settings

POLL_SECONDS = 0.25
# An idle worker keeps this much of its memory cache for this long, since the next job probably
# needs the same features.
IDLE_CACHE_BYTES, IDLE_CACHE_TTL_SECONDS = 500_000_000, 600

_lock = threading.Lock()
_stopping = threading.Event()
_idle_workers: list[ProcessPoolExecutor] = []
_busy_workers: set[ProcessPoolExecutor] = set()
_preloaded_modules: list[str] = []
_expiry_timers: list[threading.Timer] = []  # in a worker


class WorkerLostError(Exception):
    """A worker process ended before its job did."""


def start_workers(*modules: str) -> None:
    """Start the workers and import `modules` in them, ahead of the first job."""
    sweep_temporary_directories()
    with _lock:
        _preloaded_modules[:] = modules
        missing_count = get_settings().jobs - len(_idle_workers) - len(_busy_workers)
        _idle_workers.extend(_create_worker() for _ in range(missing_count))


def stop_workers() -> None:
    """Kill the workers at server shutdown; Python would otherwise wait for the running jobs."""
    with _lock:
        _stopping.set()
        for worker in (*_idle_workers, *_busy_workers):
            worker.shutdown(kill_workers=True)
    # loky does not join these threads, which would cause a leaked-semaphore warning at exit.
    for thread in threading.enumerate():
        if thread.name == "QueueFeederThread":
            thread.join(POLL_SECONDS)


def clear_idle_caches() -> None:
    """Make the idle workers drop their memory caches."""
    with _lock:
        for worker in _idle_workers:
            with suppress(RuntimeError):  # it has died, or the server is stopping
                worker.submit(cache.clear_memory)


@contextmanager
def run_on_worker(function: Callable[..., Any], *args: Any) -> Iterator[Future]:
    """Start function(*args) on a worker, which is killed if the block is left before it ends."""
    worker, future = _acquire_worker(), None
    try:
        try:
            worker.submit(int).result()
        except BrokenProcessPool:  # it died while idle
            _release_worker(worker, is_healthy=False)
            worker = _acquire_worker()
        future = worker.submit(_call_with_settings, get_settings(), function, *args)
        yield future
    except Exception as error:
        if _stopping.is_set():
            raise WorkerLostError(SERVER_STOPPED) from None
        if isinstance(error, TerminatedWorkerError):
            raise WorkerLostError("Its worker was killed, perhaps for lack of memory.") from None
        raise
    finally:
        is_healthy = (
            future and future.done() and not isinstance(future.exception(), BrokenProcessPool)
        )
        _release_worker(worker, is_healthy=bool(is_healthy))


def _acquire_worker() -> ProcessPoolExecutor:
    with _lock:
        if _stopping.is_set():
            raise WorkerLostError(SERVER_STOPPED)
        _busy_workers.add(worker := _idle_workers.pop() if _idle_workers else _create_worker())
        return worker


def _release_worker(worker: ProcessPoolExecutor, *, is_healthy: bool) -> None:
    with _lock:
        _busy_workers.discard(worker)
        if not _stopping.is_set():
            if not is_healthy:
                worker.shutdown(kill_workers=True)
            _idle_workers.append(worker if is_healthy else _create_worker())


def _create_worker() -> ProcessPoolExecutor:
    worker = ProcessPoolExecutor(
        1, initializer=_initialize_worker, initargs=(os.getpid(), _preloaded_modules)
    )
    worker.submit(int)  # a pool starts its process with the first call
    return worker


def _initialize_worker(server_pid: int, modules: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the server
    threading.Thread(target=_exit_with_parent, args=(server_pid,), daemon=True).start()
    with suppress(AttributeError):  # Windows has no nice
        os.nice(10)  # interactive requests have priority over jobs
    process_executor._MAX_MEMORY_LEAK_SIZE = inf  # else loky restarts it for its cache
    for module in modules:
        import_module(module)


def _exit_with_parent(parent_pid: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(parent_pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(POLL_SECONDS)
    os._exit(1)


def _call_with_settings(settings: Settings, function: Callable[..., Any], *args: Any) -> Any:
    while _expiry_timers:
        _expiry_timers.pop().cancel()
    try:
        with use_settings(settings):
            return function(*args)
    finally:
        cache.trim_memory(IDLE_CACHE_BYTES)
        _expiry_timers.append(timer := threading.Timer(IDLE_CACHE_TTL_SECONDS, cache.clear_memory))
        timer.daemon = True
        timer.start()
