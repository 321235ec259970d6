"""Figures at journal widths.

Plotly renders them, in the user's browser or in kaleido's. Both use `build_render_options` and
`finalize_image`, so that their files are the same.
"""

import re
from base64 import b64decode, b64encode
from io import BytesIO
from typing import Any, Literal

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from fcdash.figures.theme import Figure, build_template

ImageFormat = Literal["svg", "pdf", "png"]

MM_PER_INCH = 25.4
ONE_COLUMN_MM, TWO_COLUMNS_MM = 89, 183
PX_PER_MM = 12 / 7 * 72 / MM_PER_INCH  # the figures' 12 px type prints at 7 pt
MAX_HEIGHT_MM = 170  # leaves a page room for the caption
MIN_HEIGHT_PX = 250  # a legend may wrap into several rows
MARGINS_PX = 120, 100  # horizontal and vertical, approximately
HEAT_MAP_DPI = 600
TRACE_OVERRIDES = {
    "scattergl": {"type": "scatter"},  # WebGL would be a bitmap
    "heatmap": {"xgap": 0, "ygap": 0},  # with gaps, plotly draws cells at screen resolution
}


class ExportSize(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    width: float = Field(183, ge=50, le=300, description="Millimetres: one column is 89, two 183.")
    dpi: int = Field(300, ge=72, le=1200, description="The resolution of PNG files.")

    def build_render_options(
        self, aspect_ratio: float | None, screen_size: tuple[float, float] = (800, 360)
    ) -> dict:
        """Return overrides for a figure's layout and traces, and the scale factor for a PNG."""
        width = round(self.width * PX_PER_MM)
        height = round(
            min(_compute_height(width, aspect_ratio, *screen_size), MAX_HEIGHT_MM * PX_PER_MM)
        )
        width_px = round(self.width / MM_PER_INCH * self.dpi)
        return {
            "layout": {"template": build_template(), "width": width, "height": height},
            "traces": TRACE_OVERRIDES,
            "scale": (width_px + 0.01) / width,  # a canvas rounds its size down
        }

    def finalize_image(self, content: bytes, suffix: str) -> bytes:
        """Set the physical size of an SVG or PNG image that plotly rendered."""
        if suffix == "svg":
            return self._finalize_svg(content.decode()).encode()
        return encode_png(Image.open(BytesIO(content)).convert("RGB"), dpi=(self.dpi, self.dpi))

    def _finalize_svg(self, svg: str) -> str:
        def format_size_mm(size: re.Match) -> str:
            height = self.width * float(size[2]) / float(size[1])
            return f'width="{self.width:g}mm" height="{height:.2f}mm"'

        svg = re.sub(r'width="([\d.]+)" height="([\d.]+)"', format_size_mm, svg, count=1)
        return re.sub(r"<image [^>]*>", _upsample_heat_map, svg)


def compute_aspect_ratio(figure: Figure) -> float | None:
    """Return height over width if the axes share a scale, as in a matrix, and otherwise None."""
    x, y = (figure["layout"].get(axis, {}) for axis in ("xaxis", "yaxis"))
    if "scaleanchor" not in y:
        return None
    x_extent, y_extent = _compute_axis_extent(figure, "x", x), _compute_axis_extent(figure, "y", y)
    return y_extent / x_extent if x_extent and y_extent else 1


def _compute_axis_extent(figure: Figure, name: str, axis: dict[str, Any]) -> float:
    """Return the data range that would span the whole plot along the axis `name`."""
    traces = figure["data"]
    if "range" in axis:
        span = np.ptp(axis["range"])
    elif "z" in traces[0]:
        span = np.shape(traces[0]["z"])[name == "x"]
    else:
        values = np.concatenate([np.array(trace.get(name, ()), float) for trace in traces])
        span = np.ptp(values[np.isfinite(values)])
    return float(span / np.ptp(axis.get("domain", (0, 1))))


def _compute_height(
    width: int, aspect_ratio: float | None, screen_width: float, screen_height: float
) -> float:
    if aspect_ratio:
        return max((width - MARGINS_PX[0]) * aspect_ratio + MARGINS_PX[1], MIN_HEIGHT_PX)
    # The font size is fixed, so the height is not fully proportional to the width.
    scaled_height = min(screen_height * width / screen_width, 1.5 * screen_height, 0.75 * width)
    return max(scaled_height, 0.9 * screen_height, MIN_HEIGHT_PX)


def _upsample_heat_map(tag: re.Match) -> str:
    """Upsample a heat map's image of one pixel per cell, which most viewers would blur."""
    data_url = re.search(r'data:image/png;base64,([^"]+)', tag[0])
    if not data_url:
        return tag[0]
    image = Image.open(BytesIO(b64decode(data_url[1])))
    size = dict(re.findall(r' (width|height)="([\d.]+)"', tag[0]))
    inches = (float(size[side]) / PX_PER_MM / MM_PER_INCH for side in ("width", "height"))
    width, height = (
        cells * max(1, round(min(length, 12) * HEAT_MAP_DPI / cells))
        for cells, length in zip(image.size, inches, strict=True)
    )
    enlarged = encode_png(image.resize((width, height), Image.Resampling.NEAREST))
    return tag[0].replace(data_url[1], b64encode(enlarged).decode())


def encode_png(image: Image.Image, **options: Any) -> bytes:
    file = BytesIO()
    image.save(file, "png", **options)
    return file.getvalue()
