"""The single-user server."""

import errno
import logging
import signal
import threading
import webbrowser
from importlib import import_module
from typing import Any

import waitress
from flask import Flask

from fcdash.analyses import ANALYSES
from fcdash.errors import InputError
from fcdash.runtime import workers
from fcdash.web.auth import build_launch_url, get_access_control

DEFAULT_PORTS = range(8050, 8100)
THREAD_COUNT = 8
SLOW_IMPORTS = (
    "scipy.optimize",
    "scipy.spatial.distance",
    "scipy.stats",
    "sklearn.svm",
    "fcdash.features.pipeline",
)


def serve(
    app: Flask, host: str = "127.0.0.1", port: int | None = None, browser: bool = True
) -> None:
    """Serve `app` until interrupted, by default on the first free port from 8050."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = _bind_server(app, host, port)
    # A name with several addresses, such as localhost, has one socket per address.
    bound_port = getattr(server, "effective_port", None) or server.effective_listen[0][1]
    access_control = get_access_control(app)
    access_control.host_names.add(host.lower())
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.default_int_handler)
    try:
        warm_up()
        url = build_launch_url(host, bound_port, access_control.token)
        print(f"fcdash is at {url}\nPress Ctrl+C to stop.", flush=True)
        if browser:
            url = build_launch_url(host, bound_port, access_control.create_one_time_token())
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        server.run()
    except KeyboardInterrupt:
        pass
    finally:
        workers.stop_workers()


def warm_up() -> None:
    """Import the slow modules in the background, here and in the job workers."""
    analysis_modules = [f"fcdash.analyses.{module}" for module, _ in ANALYSES.values()]
    workers.start_workers(*analysis_modules, *SLOW_IMPORTS)
    threading.Thread(target=lambda: list(map(import_module, SLOW_IMPORTS)), daemon=True).start()


def _bind_server(app: Flask, host: str, port: int | None) -> Any:
    for candidate in DEFAULT_PORTS if port is None else [port]:
        try:
            return waitress.create_server(
                app,
                host=host,
                port=candidate,
                threads=THREAD_COUNT,
                clear_untrusted_proxy_headers=False,
            )
        except (OSError, ValueError) as error:
            message = f"Cannot listen on {host}:{candidate} ({error})."
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                raise InputError(message) from None
    raise InputError(f"{message} Choose another --port.")
