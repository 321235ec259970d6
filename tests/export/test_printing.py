import re
from base64 import b64decode
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader

import fcdash
from fcdash.export.chrome import render_svgs
from fcdash.export.printing import ExportSize
from fcdash.export.svg import convert_svg
from fcdash.figures.theme import build_figure
from tests.export import small_study

POINTS = np.random.default_rng(0).normal(size=(2, 600))
CELLS = {"z": np.eye(4), "colorscale": [[0, "blue"], [1, "red"]], "showscale": False, "xgap": 2}
FIGURES = {
    "points": build_figure(
        [{"type": "scattergl", "mode": "markers", "x": POINTS[0], "y": POINTS[1]}], x="Some words"
    ),
    "cells": build_figure([{"type": "heatmap", **CELLS}]),
}


@pytest.fixture(scope="module")
def files():
    svgs = render_svgs([(figure, ExportSize(width=89)) for figure in FIGURES.values()])
    return {
        f"{name}.{suffix}": convert_svg(svg, suffix, dpi=600)
        for name, svg in zip(FIGURES, svgs, strict=True)
        for suffix in ("svg", "pdf", "png")
    }


def test_svg_is_one_column_of_vectors_with_7_pt_text(files):
    root = ElementTree.fromstring(files["points.svg"])
    assert root.get("width") == "89mm"
    assert not root.findall(".//{*}image")
    assert len(root.findall(".//{*}path[@class='point']")) == 600
    (title,) = (text for text in root.findall(".//{*}text") if text.text == "Some words")
    pixels = float(re.search(r"font-size: ([\d.]+)px", title.get("style"))[1])
    points_per_pixel = 89 / 25.4 * 72 / float(root.get("viewBox").split()[2])
    assert pixels * points_per_pixel == pytest.approx(7, abs=0.02)


def test_pdf_is_one_page_of_that_width_with_real_text(files):
    (page,) = PdfReader(BytesIO(files["points.pdf"])).pages
    assert float(page.mediabox.width) / 72 * 25.4 == pytest.approx(89, abs=0.2)
    assert "Some words" in page.extract_text()
    assert not page.images


def test_png_is_tagged_and_has_a_white_background(files):
    image = Image.open(BytesIO(files["points.png"]))
    assert image.width == round(89 / 25.4 * 600)
    assert image.info["dpi"] == pytest.approx((600, 600), abs=0.01)
    assert image.getpixel((0, 0)) == (255, 255, 255)


def test_heat_map_cells_are_sharp_whatever_the_viewer(files):
    in_svg = b64decode(re.search(rb"base64,([^\"]+)", files["cells.svg"])[1])
    in_pdf = PdfReader(BytesIO(files["cells.pdf"])).pages[0].images[0].image
    in_png = Image.open(BytesIO(files["cells.png"])).crop((400, 300, 1900, 1200))
    for image in Image.open(BytesIO(in_svg)), in_pdf, in_png:
        assert image.width >= 1500
        assert {colour for _, colour in image.convert("RGB").getcolors()} == {
            (0, 0, 255),
            (255, 0, 0),
        }


def test_without_chrome_all_else_is_written_and_the_remedy_named(tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "no-browser"))
    result = fcdash.density(small_study.load_small_study(tmp_path))
    with pytest.raises(fcdash.InputError, match="need Chrome"):
        result.save(tmp_path / "out", "pdf")
    assert {"map.html", "report.html", "recipe.json"} < {
        f.name for f in (tmp_path / "out").iterdir()
    }
