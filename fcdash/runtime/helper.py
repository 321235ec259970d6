"""A subprocess that calls one pickled function on each argument that it is sent.

It is ready in half the time of a loky process, whose resource tracker imports NumPy too, and unlike
`multiprocessing` it never imports the user's script.
"""

import os
import pickle
import signal
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, Any

IDLE_TIMEOUT_SECONDS = 5
PIPE_BYTES = 2**20  # holds a batch of results, so that the process need not wait for their reader
BOOTSTRAP = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as h; h.serve_requests()"


class HelperProcess:
    """Answers requests in order. Any error ends the process, and fails the unanswered futures."""

    def __init__(self) -> None:
        self._process: Any = None
        self._idle_timer: threading.Timer | None = None
        self._sender, self._receiver = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def load_function(self, function: bytes) -> Future:
        """Send the pickled `function`, first starting the process if it is not running."""
        if self._idle_timer:
            self._idle_timer.cancel()
            self._idle_timer.join()
        if self._process is None or self._process.poll() is not None:
            command = [sys.executable, "-c", BOOTSTRAP, *sys.path]
            environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # idle threads would spin
            with suppress(OSError):  # then every request fails
                self._process = Popen(
                    command,
                    stdin=PIPE,
                    stdout=PIPE,
                    stderr=DEVNULL,
                    env=environment,
                    pipesize=PIPE_BYTES,
                )
        return self._submit_request(function, is_function=True)

    def call_function(self, argument: bytes) -> Future:
        """Return the future result of the loaded function for the pickled `argument`."""
        return self._submit_request(argument, is_function=False)

    def schedule_stop(self) -> None:
        """End the process after `IDLE_TIMEOUT_SECONDS`, unless it gets another function first."""
        self._idle_timer = threading.Timer(IDLE_TIMEOUT_SECONDS, _stop_process, [self._process])
        self._idle_timer.daemon = True
        self._idle_timer.start()

    def _submit_request(self, content: bytes, *, is_function: bool) -> Future:
        process = self._process
        self._sender.submit(lambda: _write_message(process.stdin, (content, is_function)))
        return self._receiver.submit(_read_result, process)


def serve_requests() -> None:
    """Run in the helper until its input closes, as it does when the parent ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent
    requests = SimpleQueue[tuple[bytes, bool]]()
    input_pipe, output_pipe = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # printed text must not enter the pipe

    def read_requests() -> None:
        try:
            while True:
                requests.put(pickle.load(input_pipe))
        finally:
            os._exit(0)

    threading.Thread(target=read_requests, daemon=True).start()
    while True:
        content, is_function = requests.get()
        if is_function:
            function = pickle.loads(content)
        _write_message(output_pipe, None if is_function else function(pickle.loads(content)))


def _write_message(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _read_result(process: Any) -> Any:
    try:
        return pickle.load(process.stdout)
    except Exception:
        _stop_process(process)
        raise


def _stop_process(process: Popen | None) -> None:
    if process:
        with suppress(OSError), process:  # closes its pipes, and waits for it
            process.kill()
