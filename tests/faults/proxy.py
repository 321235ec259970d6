"""A small reverse proxy on loopback, which shows one server under a prefix."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@contextmanager
def run_proxy(url, *, strips_prefix, rewrites_host):
    """Gives the address at which the server at this URL appears."""
    _, target, prefix, *_ = urlsplit(url)

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(prefix):
                return self.send_error(404)
            path = self.path[len(prefix) - 1 :] if strips_prefix else self.path
            headers = dict(self.headers)
            if rewrites_host:
                headers |= {"Host": target, "X-Forwarded-Host": headers["Host"]}
            body = self.rfile.read(int(headers.get("Content-Length", 0)))
            with closing(HTTPConnection(target)) as server:
                server.request(self.command, path, body, headers)
                response = server.getresponse()
                self.send_response_only(response.status)
                for name, value in response.getheaders():
                    if name.lower() not in ("connection", "transfer-encoding"):
                        self.send_header(name, value)
                self.end_headers()
                return self.wfile.write(response.read())

        do_GET = do_POST = do_PUT = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as front:
        threading.Thread(target=front.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{front.server_port}{prefix}"
        finally:
            front.shutdown()
