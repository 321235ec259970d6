"""WSGI middleware that gives each request the app's settings and URL prefix."""

from collections.abc import Iterable
from urllib.parse import unquote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from fcdash.runtime.settings import Settings, use_settings


def apply_settings(app: WSGIApplication, settings: Settings) -> WSGIApplication:
    """Wrap `app`. A proxy may strip `settings.prefix` (JupyterHub) or keep it (Open OnDemand)."""
    script_name = unquote(settings.prefix.rstrip("/"), encoding="latin-1")  # WSGI's path encoding

    def handle_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if f"{path}/".startswith(f"{script_name}/"):
            path = path.removeprefix(script_name) or "/"
        with use_settings(settings):
            return app(environ | {"SCRIPT_NAME": script_name, "PATH_INFO": path}, start_response)

    return handle_request
