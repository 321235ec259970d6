"""The app factory."""

import re
from importlib.resources import files
from pathlib import Path
from typing import Any

import dash
import plotly
from flask import Response, request, send_file

from fcdash.figures.theme import build_template
from fcdash.io.sources import HIDDEN_NAME
from fcdash.runtime.settings import Settings, get_settings
from fcdash.web.auth import install_access_control
from fcdash.web.fragments import render_template
from fcdash.web.messages import install_error_handlers
from fcdash.web.middleware import apply_settings
from fcdash.web.pages import PAGES
from fcdash.web.routes import actions, exports, jobs, panels, tables
from fcdash.web.shell import install_shell

# A wheel has the assets in this package; a checkout has them at its root.
ASSETS_DIRECTORY = Path(__file__).with_name("assets")
if not ASSETS_DIRECTORY.is_dir():
    ASSETS_DIRECTORY = Path(__file__).parents[2] / "assets"
PLOTLY_SCRIPT = f"plotly-{plotly.__version__}.js"
ONE_YEAR_SECONDS = 365 * 24 * 3600


class Dashboard(dash.Dash):
    def interpolate_index(self, *args: Any, **parts: Any) -> str:
        """Omit Dash's polyfills for obsolete browsers, whose `trim` slows every plotly redraw."""
        parts["scripts"] = re.sub(
            r'<script src="[^"]*/polyfill@[^>]*></script>', "", parts["scripts"]
        )
        return super().interpolate_index(*args, **parts)


def create_app(settings: Settings | None = None) -> dash.Dash:
    """Create the dashboard, which serves every request with `settings`."""
    settings = settings or get_settings()
    # Mantine needs React 19. Dash's only other switch is an environment variable read at import.
    dash._dash_renderer._set_react_version("19.2.4")
    app = Dashboard(
        __name__,
        title="fcdash",
        update_title=None,
        assets_folder=str(ASSETS_DIRECTORY),
        assets_ignore=r"\.js$",  # index.html loads js/main.js as an ES module
        routes_pathname_prefix="/",
        requests_pathname_prefix=settings.prefix,
        suppress_callback_exceptions=True,
        enable_mcp=False,
        index_string=render_template(
            "index.html",
            prefix=settings.prefix,
            plotly_script=PLOTLY_SCRIPT,
            modules=_build_import_map(settings.prefix),
            hidden_name=HIDDEN_NAME.pattern,
            templates={"light": build_template(), "dark": build_template(dark=True)},
        ),
    )
    app.renderer = ""  # js/main.js starts it, after registering the clientside callbacks
    server = app.server
    server.wsgi_app = apply_settings(server.wsgi_app, settings)
    install_access_control(server, settings)
    install_error_handlers(server)
    server.after_request(_cache_versioned_assets)
    server.add_url_rule(f"/{PLOTLY_SCRIPT}", view_func=_send_plotly_script)
    for routes in (panels, tables, actions, jobs, exports):
        server.register_blueprint(routes.blueprint)
    install_shell(app)
    for page in PAGES.values():
        page.register_callbacks(app)
    return app


def _build_import_map(prefix: str) -> dict[str, str]:
    """Map each ES module's URL to one with its modification time, as Dash does for CSS."""
    paths = {f"{prefix}assets/js/{path.name}": path for path in ASSETS_DIRECTORY.glob("js/*.js")}
    return {url: f"{url}?m={path.stat().st_mtime}" for url, path in paths.items()}


def _cache_versioned_assets(response: Response) -> Response:
    if request.path.startswith("/assets/") and "m" in request.args and response.status_code == 200:
        response.headers["Cache-Control"] = f"private, max-age={ONE_YEAR_SECONDS}"
    return response


def _send_plotly_script() -> Response:
    return send_file(str(files("plotly") / "package_data/plotly.min.js"), max_age=ONE_YEAR_SECONDS)
