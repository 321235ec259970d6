"""Access control: a request needs the token, a known host name and a same-site origin."""

import hashlib
import secrets
import socket
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import quote, urlencode, urlsplit

from filelock import FileLock
from flask import Flask, Response, redirect, request
from werkzeug.wrappers import Response as BaseResponse

from fcdash.runtime.files import write_atomically
from fcdash.runtime.settings import Settings, get_settings
from fcdash.web.fragments import render_template

SECURITY_HEADERS = {
    # The browser blocks any request to another server.
    "Content-Security-Policy": (
        "default-src 'self' blob: data:; script-src 'self' 'unsafe-inline' 'unsafe-eval' blob:; "
        "style-src 'self' 'unsafe-inline'; frame-ancestors 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "strict-origin",  # a URL can name scans, and exceed the header size limit
    "X-Content-Type-Options": "nosniff",
}
TOKEN_BYTES = 24


class AccessControl:
    """Checks each request, and exchanges a token in the URL for a cookie."""

    def __init__(self, settings: Settings) -> None:
        self.token = load_token(settings)
        self.prefix = settings.prefix
        self.configured_hosts = set(settings.hosts.lower().replace(",", " ").split())
        hosts = {"localhost", socket.gethostname(), *self.configured_hosts}
        self.host_names = {_parse_host_name(host) for host in hosts}
        # Cookies ignore ports, so two servers on one host need different cookie names.
        self.cookie_name = f"fcdash-{hashlib.sha256(self.token.encode()).hexdigest()[:8]}"
        self._one_time_tokens: dict[str, bool] = {}

    def create_one_time_token(self) -> str:
        """Return a token for a browser's command line, which other local users can read."""
        token = secrets.token_urlsafe(TOKEN_BYTES)
        self._one_time_tokens[token] = True
        return token

    def check_request(self) -> BaseResponse | None:
        """Return None to allow the request, or else a refusal or the login redirect."""
        if request.endpoint == "health":
            return None
        if not self._is_known_host():
            return _refuse_request(400, "This host name is not known. Add it to FCDASH_HOSTS.")
        if not self._is_same_origin():
            return _refuse_request(
                403, "Requests from other sites are refused. Add a proxy's name to FCDASH_HOSTS."
            )
        bearer_token = request.headers.get("Authorization", "").rpartition(" ")[2]
        cookie_token = request.cookies.get(self.cookie_name, "")
        is_authenticated = self._is_token(cookie_token) or self._is_token(bearer_token)
        url_token = request.args.get("token", "").strip() if request.method == "GET" else ""
        if url_token and (
            self._is_token(url_token)
            or self._one_time_tokens.pop(url_token, False)
            or is_authenticated
        ):
            return self._redirect_with_cookie()
        if is_authenticated:
            return None
        if "text/html" in request.accept_mimetypes.values():
            form = render_template("token.html", view=_get_view_items(), is_invalid=bool(url_token))
            return Response(form, 403)
        return _refuse_request(403, "Open the link that fcdash printed at startup, with its token.")

    def _is_token(self, candidate: str) -> bool:
        return secrets.compare_digest(candidate.encode(), self.token.encode())

    def _is_known_host(self) -> bool:
        """Reject unknown names, against DNS rebinding. An IP address cannot be rebound."""
        try:
            host_name = _parse_host_name(request.host)
            return host_name in self.host_names or bool(ip_address(host_name))
        except ValueError:
            return False

    def _is_same_origin(self) -> bool:
        """Compare only headers that a web page cannot set; a proxy may have rewritten Host."""
        if not request.origin or request.headers.get("Sec-Fetch-Site") == "same-origin":
            return True
        forwarded_host = request.headers.get("X-Forwarded-Host", "").split(",")[0]
        hosts = {request.host.lower(), forwarded_host.lower(), *self.configured_hosts} - {""}
        return request.origin.lower().partition("://")[2] in hosts

    def _redirect_with_cookie(self) -> BaseResponse:
        """Move the token from the URL to a cookie, so that the URL can be shared."""
        url = self.prefix + quote(request.path.lstrip("/"))
        search = urlencode(_get_view_items())
        response = redirect(f"{url}?{search}" if search else url)
        response.set_cookie(
            self.cookie_name,
            self.token,
            path=self.prefix.rstrip("/") or "/",
            httponly=True,
            samesite="Lax",
            secure=request.is_secure or request.headers.get("X-Forwarded-Proto") == "https",
        )
        return response


def install_access_control(server: Flask, settings: Settings) -> None:
    access_control = server.extensions["access_control"] = AccessControl(settings)
    server.before_request(access_control.check_request)
    server.after_request(_add_security_headers)
    server.add_url_rule("/health", "health", lambda: Response("ok", mimetype="text/plain"))


def get_access_control(server: Flask) -> AccessControl:
    return server.extensions["access_control"]


def load_token(settings: Settings) -> str:
    """Return `settings.token`, or else a token stored in the workspace for all server processes."""
    if settings.token:
        return settings.token
    path = settings.get_directory("access") / "token"
    with suppress(FileNotFoundError):  # a read-only workspace has no room for the lock file
        if token := path.read_text().strip():
            return token
    with FileLock(path.with_suffix(".lock")):
        if not (path.exists() and path.read_text().strip()):
            write_atomically(path, secrets.token_urlsafe(TOKEN_BYTES).encode())
            path.chmod(0o600)
        return path.read_text().strip()


def build_launch_url(host: str, port: int | str, token: str = "") -> str:
    """Return the URL that logs a browser in, by default with the server's permanent token."""
    settings = get_settings()
    if host in ("0.0.0.0", "::"):
        host = "127.0.0.1"
    elif ":" in host:
        host = f"[{host}]"
    search = urlencode({"token": token or load_token(settings)})
    return f"http://{host}:{port}{settings.prefix}?{search}"


def _parse_host_name(host: str) -> str:
    return urlsplit(f"//{host}").hostname or ""


def _get_view_items() -> list[tuple[str, str]]:
    return [(key, value) for key, value in request.args.items(multi=True) if key != "token"]


def _add_security_headers(response: Response) -> Response:
    response.headers.update(SECURITY_HEADERS)
    response.headers.setdefault(
        "Cache-Control", "no-cache" if response.get_etag()[0] else "no-store"
    )
    return response


def _refuse_request(status: int, reason: str) -> Response:
    return Response(reason, status, mimetype="text/plain")
