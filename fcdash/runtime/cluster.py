"""The parallel map on a Dask cluster."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker

from fcdash.errors import InputError
from fcdash.runtime.hashing import compute_code_version
from fcdash.runtime.settings import get_settings
from fcdash.runtime.stages import disable_cache

CONNECT_TIMEOUT_SECONDS = 10

# Data passes through the scheduler deliberately, so that it can be resent when a worker is lost.
warnings.filterwarnings("ignore", "Sending large graph", UserWarning)


class SerializedTask:
    """A pickled function, loaded only by a worker with the same code version and workspace."""

    def __init__(self, content: bytes, code_version: str, cache_directory: Path) -> None:
        self.content = content
        self.code_version = code_version
        self.cache_directory = cache_directory

    def __reduce__(self) -> tuple:
        return SerializedTask, (self.content, self.code_version, self.cache_directory)

    @cached_property
    def function(self) -> Callable:
        if compute_code_version() != self.code_version:
            raise InputError(
                "A Dask worker has another version of fcdash or of its libraries. Start the "
                "workers from the same environment."
            )
        if not self.cache_directory.is_dir():
            raise InputError(
                f"A Dask worker cannot access {self.cache_directory.parent}. Set FCDASH_HOME to a "
                "directory on a file system that all machines share."
            )
        return pickle.loads(self.content)


def map_on_cluster(function: Callable, items: Sequence) -> Iterator[Any]:
    """Yield function(item) in order. Closing the generator cancels the remaining items."""
    settings = get_settings()
    try:
        client = Client(settings.dask, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise InputError(
            f"No Dask scheduler answers at {settings.dask}. Start it, or unset FCDASH_DASK."
        ) from None
    with client:
        task = client.submit(  # sent once, rather than with each item
            SerializedTask,
            cloudpickle.dumps(function),
            compute_code_version(),
            settings.get_directory("cache"),
            pure=False,
        )
        serialized_items = [cloudpickle.dumps(item) for item in items]
        futures = deque(client.map(_run_task, serialized_items, task=task, pure=False))
        try:
            while futures:
                yield futures.popleft().result()  # dropping a future frees its result on the worker
        except (KilledWorker, CancelledError) as error:
            raise InputError(f"The Dask cluster could not run this: {error}") from None


def _run_task(serialized_item: bytes, task: SerializedTask) -> Any:
    with disable_cache():
        return task.function(pickle.loads(serialized_item))
