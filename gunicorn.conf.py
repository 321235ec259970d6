"""Read by `gunicorn app:server` when started from this directory."""

import os

from fcdash.runtime import workers as job_workers
from fcdash.web.auth import build_launch_url

bind = "127.0.0.1:8050"
workers = int(os.environ.get("WEB_CONCURRENCY", "2"))
threads = 8
timeout = 120  # for a worker's first imports, on a slow network disk
graceful_timeout = 5  # Docker kills after 10 s
limit_request_line = 0  # the URL holds the view, which may list hundreds of scans
control_socket_disable = True


def when_ready(server):
    address = server.LISTENERS[0].getsockname()
    if isinstance(address, tuple):  # a Unix socket has no link
        server.log.info("Open %s", build_launch_url(*address[:2]))


def post_worker_init(worker):
    from fcdash.web.serving import warm_up

    warm_up()


def worker_exit(server, worker):
    job_workers.stop_workers()
