"""Rendering of plotly figures in headless Chrome, for Python and the command."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fcdash.errors import InputError
from fcdash.export.printing import ExportSize, compute_aspect_ratio
from fcdash.figures.theme import Figure


class ChromeUnavailableError(InputError):
    """No Chrome or Chromium could be started."""


def render_svgs(figures: Sequence[tuple[Figure, ExportSize]]) -> list[bytes]:
    """Render each figure at its size."""
    from kaleido import Kaleido
    from kaleido.errors import BrowserFailedError, ChromeNotFoundError

    async def render_all() -> list[bytes]:
        async with Kaleido(mathjax=False) as browser:  # MathJax would be fetched from a CDN
            return [await _render_figure(browser, figure, size) for figure, size in figures]

    try:
        with ThreadPoolExecutor(1) as executor:  # a notebook's thread already runs an event loop
            return executor.submit(asyncio.run, render_all()).result() if figures else []
    except ChromeNotFoundError, BrowserFailedError:
        raise ChromeUnavailableError(
            "Images made outside the dashboard need Chrome or Chromium. Install it, or run "
            "kaleido_get_chrome. Everything else was saved."
        ) from None


async def _render_figure(browser: Any, figure: Figure, size: ExportSize) -> bytes:
    options = size.build_render_options(compute_aspect_ratio(figure))
    traces = [trace | options["traces"].get(trace.get("type"), {}) for trace in figure["data"]]
    layout = figure["layout"] | options["layout"]
    content = await browser.calc_fig({"data": traces, "layout": layout}, {"format": "svg"})
    return size.finalize_image(content, "svg")
