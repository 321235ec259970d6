"""Caching of pure functions, keyed by their arguments and the code version.

Inside `defer_slow_calls`, a slow function with no cached result raises `ResultPendingError`
instead of running, so that a page can submit it as a job.
"""

import inspect
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import wraps
from typing import Any
from weakref import WeakValueDictionary

from fcdash.runtime import cache
from fcdash.runtime.hashing import compute_code_version, compute_hash

PARTIAL_RESULT_INTERVAL_SECONDS = 0.3


class ResultPendingError(Exception):
    """A slow call was deferred. `call` holds the arguments for `compute_pending_result`."""

    def __init__(self, key: str, title: str, function: Callable, args: tuple, kwargs: dict) -> None:
        super().__init__(title)
        self.key, self.title = key, title
        self.call = key, function, args, kwargs


_partial_calls: ContextVar[list[ResultPendingError] | None] = ContextVar("partial", default=None)
_is_cache_disabled: ContextVar[bool] = ContextVar("is_cache_disabled", default=False)
_locks, _locks_guard = WeakValueDictionary[str, threading.Lock](), threading.Lock()


@contextmanager
def defer_slow_calls() -> Iterator[list[ResultPendingError]]:
    """Defer slow calls. The yielded list collects those that returned a partial result."""
    partial_calls: list[ResultPendingError] = []
    with _partial_calls.set(partial_calls):
        yield partial_calls


@contextmanager
def disable_cache() -> Iterator[None]:
    """Run cached functions directly, without reading or writing the cache."""
    with _is_cache_disabled.set(True):
        yield


def is_deferring() -> bool:
    """Return whether the caller is inside `defer_slow_calls`."""
    return _partial_calls.get() is not None


def call_with_preview[R](compute: Callable[[], R], *previews: Callable[[], R]) -> R:
    """Return compute(); while that is deferred, the first of `previews` that is ready stands in.

    The last preview is computed first.
    """
    try:
        return compute()
    except ResultPendingError as pending:
        if not previews:
            raise
        preview, partial_calls = call_with_preview(*previews), _partial_calls.get()
        assert partial_calls is not None
        partial_calls.append(pending)
        return preview


def cache_result[**P, R](
    title: str = "", *, slow: Callable[..., bool] = lambda *args, **kwargs: True
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Cache a function's result in memory; with a `title`, also on disk, and allow deferring it.

    `slow` receives the function's arguments. If it returns False, that call is cached in memory
    only and is never deferred.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def call_cached(*args: P.args, **kwargs: P.kwargs) -> R:
            if _is_cache_disabled.get():
                return _get_final_result(function(*args, **kwargs))
            key = compute_cache_key(function, *args, **kwargs)
            with _get_lock(key):
                return get_value(key, *args, **kwargs)

        def get_value(key: str, /, *args: P.args, **kwargs: P.kwargs) -> R:
            value = cache.read_memory(key)
            if value is not cache.MISSING:
                return value
            partial_calls = _partial_calls.get()
            partial_count = len(partial_calls or ())
            if not (title and slow(*args, **kwargs)):
                value = _get_final_result(function(*args, **kwargs))
            elif (value := cache.read_disk(key)) is cache.MISSING:
                if partial_calls is not None:
                    pending = ResultPendingError(key, title, call_cached, args, kwargs)
                    return _read_partial_result(pending, partial_calls)
                value = _get_final_result(function(*args, **kwargs))
                try_write_disk(key, value)
            if len(partial_calls or ()) == partial_count:  # else `value` used a partial result
                cache.write_memory(key, value)
            return value

        return call_cached

    return decorate


def cache_partial_results[**P, R](
    title: str,
) -> Callable[[Callable[P, Iterator[R]]], Callable[P, R]]:
    """Cache a slow generator: pages show its partial results, and callers get its last one."""
    return cache_result(title)  # type: ignore[return-value]


def compute_cache_key(function: Callable, *args: Any, **kwargs: Any) -> str:
    name = function.__module__, function.__qualname__
    return compute_hash(compute_code_version(), name, args, kwargs)


def try_write_disk(key: str, value: Any) -> None:
    """Write to the disk cache, logging a failure instead of raising it."""
    try:
        cache.write_disk(key, value)
    except OSError as error:
        logging.getLogger(__name__).warning("A result was not cached: %s", error)


def compute_pending_result(key: str, cached_function: Any, args: tuple, kwargs: dict) -> None:
    """Run a deferred call on a worker, and write its result to the disk cache."""
    if cache.read_disk(key) is cache.MISSING:  # an earlier job may have just written it
        value = cached_function.__wrapped__(*args, **kwargs)
        cache.write_disk(key, value := _get_final_result(value, partial_key=f"{key}-partial"))
        cache.write_memory(key, value)


def _get_lock(key: str) -> AbstractContextManager:
    """A page's concurrent requests need the same large values, which only one should load."""
    with _locks_guard:
        return _locks.setdefault(key, threading.Lock()) if is_deferring() else nullcontext()


def _get_final_result(value: Any, partial_key: str = "") -> Any:
    """Return `value`, or a generator's last item, publishing earlier ones under `partial_key`."""
    if not inspect.isgenerator(value):
        return value
    published_at = 0.0
    for partial_result in value:
        if partial_key and time.monotonic() - published_at > PARTIAL_RESULT_INTERVAL_SECONDS:
            try_write_disk(partial_key, partial_result)
            published_at = time.monotonic()
    return partial_result


def _read_partial_result(
    pending: ResultPendingError, partial_calls: list[ResultPendingError]
) -> Any:
    partial_result = cache.read_disk(f"{pending.key}-partial")
    if partial_result is cache.MISSING:
        raise pending
    partial_calls.append(pending)
    return partial_result
