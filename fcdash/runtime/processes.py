"""Helper processes that share work which holds the GIL with the calling thread."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing
from itertools import batched
from math import ceil

import cloudpickle

from fcdash.runtime.helper import HelperProcess

BATCHES_PER_WORKER = 32
MAX_QUEUED_BATCHES = 2  # per helper, which must not wait while the calling thread runs a batch

type BatchFunction[T, R] = Callable[[Sequence[T]], list[R]]

_idle_processes = defaultdict[int, list[HelperProcess]](list)  # by owner: a fork has its own


def map_on_processes[T, R](
    run_batch: BatchFunction[T, R], items: Sequence[T], process_count: int
) -> Generator[R]:
    """Yield the results of `items` in order, computed by this thread and `process_count` helpers.

    A helper gets work only once it has imported what `run_batch` needs, so nothing waits for its
    start. If it cannot start, is killed or raises an error, this thread does its work.
    """
    pending = deque[tuple[Sequence[T], Future[list[R]]]]()

    def pop_results() -> list[R]:
        batch, future = pending.popleft()
        return run_batch(batch) if future.exception() else future.result()

    batch_size = ceil(len(items) / (BATCHES_PER_WORKER * (process_count + 1)))
    batches = list(batched(items, batch_size, strict=False))
    function = cloudpickle.dumps(run_batch)
    with ExitStack() as stack:
        helpers = [stack.enter_context(closing(_Helper(function))) for _ in range(process_count)]
        for index, batch in enumerate(batches, 1):
            # Shorter queues at the end let all processes finish together.
            max_queued = min(MAX_QUEUED_BATCHES, len(batches) - index)
            if helper := next((each for each in helpers if each.has_capacity(max_queued)), None):
                future = helper.submit_batch(batch)
            else:
                (future := Future[list[R]]()).set_result(run_batch(batch))
            pending.append((batch, future))
            while pending and pending[0][1].done():
                yield from pop_results()
        while pending:
            yield from pop_results()


class _Helper:
    """A process reserved for one map, which receives the pickled `function` only once."""

    def __init__(self, function: bytes) -> None:
        idle_processes = _idle_processes[os.getpid()]
        self._process = idle_processes.pop() if idle_processes else HelperProcess()
        self._futures = deque[Future](maxlen=MAX_QUEUED_BATCHES)
        self._startup = self._process.load_function(function)

    def has_capacity(self, max_queued: int) -> bool:
        is_ready = self._startup.done() and not self._startup.exception()
        return is_ready and sum(not future.done() for future in self._futures) < max_queued

    def submit_batch(self, batch: Sequence) -> Future:
        self._futures.append(future := self._process.call_function(cloudpickle.dumps(batch)))
        return future

    def close(self) -> None:
        wait(self._futures)  # the caller may delete the directory that they write to
        self._process.schedule_stop()
        _idle_processes[os.getpid()].append(self._process)
