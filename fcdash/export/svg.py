"""Operations on finished SVG images that need no browser: conversion, and multi-panel figures."""

import re
import threading
from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache
from string import ascii_lowercase
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import vl_convert
from pypdfium2 import PdfDocument

from fcdash.errors import InputError
from fcdash.export.printing import (
    MM_PER_INCH,
    ONE_COLUMN_MM,
    PX_PER_MM,
    TWO_COLUMNS_MM,
    ExportSize,
    ImageFormat,
    encode_png,
)
from fcdash.figures.theme import FONT_FAMILY

SVG_NAMESPACE = "http://www.w3.org/2000/svg"
GUTTER_MM = TWO_COLUMNS_MM - 2 * ONE_COLUMN_MM
LETTER_HEIGHT_MM = 4
POINTS_PER_INCH = 72
MAX_CACHED_PDFS = 32

_pdfium_lock = threading.Lock()

ElementTree.register_namespace("", SVG_NAMESPACE)
ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")


def measure_svg(svg: bytes) -> tuple[float, float]:
    """Return the width and height in mm."""
    return _get_size(_parse_svg(svg))


def convert_svg(svg: bytes, image_format: ImageFormat, dpi: int = ExportSize().dpi) -> bytes:
    """Convert to a vector PDF or an RGB PNG of the same physical size."""
    if image_format == "svg":
        return svg
    pdf = _convert_to_pdf(svg)
    if image_format == "pdf":
        return pdf
    # PDFium rasterises ten times as fast as vl-convert, but is not thread-safe.
    with _pdfium_lock, closing(PdfDocument(pdf)) as document:
        width_px = round(document[0].get_width() / POINTS_PER_INCH * dpi)
        scale = (width_px - 0.01) / document[0].get_width()  # a bitmap rounds its size up
        image = document[0].render(scale, no_smoothimage=True).to_pil().convert("RGB")
    return encode_png(image, dpi=(dpi, dpi))


@lru_cache(maxsize=MAX_CACHED_PDFS)  # a report needs each figure as PDF, as PNG and for Word
def _convert_to_pdf(svg: bytes) -> bytes:
    root = _parse_svg(svg)
    for name, length_mm in zip(("width", "height"), _get_size(root), strict=True):
        root.set(name, str(length_mm / MM_PER_INCH * POINTS_PER_INCH))
    root.set("preserveAspectRatio", "none")  # the height in mm is rounded
    return vl_convert.svg_to_pdf(ElementTree.tostring(root, "unicode"))


def compose_panels(panels: Sequence[bytes]) -> bytes:
    """Arrange lettered panels in rows of at most two columns. No panel is scaled."""
    if len(panels) == 1:
        return panels[0]
    root = Element(f"{{{SVG_NAMESPACE}}}svg")
    SubElement(root, "rect", width="100%", height="100%", fill="white")
    left = top = right = bottom = 0.0
    for letter, panel in zip(ascii_lowercase, map(_parse_svg, panels), strict=False):
        width, height = _get_size(panel)
        if left and left + width > TWO_COLUMNS_MM:
            left, top = 0, bottom + 1
        box = {"x": left, "y": top + LETTER_HEIGHT_MM, "width": width, "height": height}
        panel.attrib |= {name: f"{mm * PX_PER_MM:.2f}" for name, mm in box.items()}
        root.append(panel)
        style = f"font-family: {FONT_FAMILY}; font-size: 16px; font-weight: bold"
        position = {"x": f"{left * PX_PER_MM:.2f}", "y": f"{top * PX_PER_MM + 15:.2f}"}
        SubElement(root, "text", position, style=style).text = letter
        right, bottom = max(right, left + width), max(bottom, top + LETTER_HEIGHT_MM + height)
        left += width + GUTTER_MM
    root.attrib |= {
        "width": f"{right:g}mm",
        "height": f"{bottom:.2f}mm",
        "viewBox": f"0 0 {right * PX_PER_MM:.2f} {bottom * PX_PER_MM:.2f}",
    }
    return ElementTree.tostring(root, "utf-8")


def _parse_svg(svg: bytes) -> Element:
    """Parse `svg` without its external references, which the converter would otherwise load."""
    try:
        root = ElementTree.fromstring(svg)
    except ElementTree.ParseError:
        raise InputError("This figure is not an SVG image.") from None
    root.tag = f"{{{SVG_NAMESPACE}}}svg"
    for element in root.iter():
        element.attrib = {
            name: value
            for name, value in element.items()
            if not name.endswith("href") or value.startswith(("#", "data:image/png;"))
        }
    return root


def _get_size(root: Element) -> tuple[float, float]:
    lengths = (
        re.fullmatch(r"(\d{1,4}(\.\d*)?)mm", root.get(name, "")) for name in ("width", "height")
    )
    width, height = (float(match[1]) if match else ONE_COLUMN_MM for match in lengths)
    return width, height
