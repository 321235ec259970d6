"""Progress reporting. A listener can cancel the work by raising an exception."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type ProgressListener = Callable[[str, int, int], None]

_listener: ContextVar[ProgressListener | None] = ContextVar("listener", default=None)


@contextmanager
def listen_to_progress(listener: ProgressListener | None) -> Iterator[None]:
    """Call listener(progress_label, completed_count, total_count) for each report in the block."""
    with _listener.set(listener):
        yield


def report_progress(progress_label: str, completed_count: int, total_count: int) -> None:
    if listener := _listener.get():
        listener(progress_label, completed_count, total_count)


def track_progress[T](items: Iterable[T], progress_label: str, total_count: int) -> Iterator[T]:
    """Yield `items`, reporting each as completed when the next is requested."""
    report_progress(progress_label, 0, total_count)
    for completed_count, item in enumerate(items, 1):
        yield item
        report_progress(progress_label, completed_count, total_count)
