from io import BytesIO
from xml.etree import ElementTree

import pytest
from PIL import Image
from pypdf import PdfReader

from fcdash.export.printing import PX_PER_MM
from fcdash.export.svg import compose_panels, convert_svg, measure_svg


def make_svg(width, height, content='<rect width="100%" height="100%" fill="red"/>'):
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}mm" height="{height}mm" '
        f'viewBox="0 0 {width * PX_PER_MM} {height * PX_PER_MM}">{content}</svg>'
    ).encode()


def test_panels_are_lettered_and_placed_in_rows_without_scaling():
    figure = compose_panels([make_svg(89, 50), make_svg(89, 60), make_svg(183, 40)])
    assert measure_svg(figure) == (183, 4 + 60 + 1 + 4 + 40)
    boxes = [
        [round(float(panel.get(name)) / PX_PER_MM) for name in ("x", "y", "width", "height")]
        for panel in ElementTree.fromstring(figure).findall("{*}svg")
    ]
    assert boxes == [[0, 4, 89, 50], [94, 4, 89, 60], [0, 69, 183, 40]]
    (page,) = PdfReader(BytesIO(convert_svg(figure, "pdf"))).pages
    assert page.extract_text().split() == ["a", "b", "c"]
    assert float(page.mediabox.width) / 72 * 25.4 == pytest.approx(183, abs=0.01)
    image = Image.open(BytesIO(convert_svg(figure, "png", dpi=254)))  # 10 pixels per mm
    colours = [image.getpixel((x, 300)) for x in (880, 915, 950)]
    assert (image.width, colours) == (1830, [(255, 0, 0), (255, 255, 255), (255, 0, 0)])


def test_conversion_reads_no_linked_file(tmp_path):
    Image.new("RGB", (4, 4), "red").save(tmp_path / "private.png")
    svg = make_svg(50, 50, f'<image width="100%" height="100%" href="{tmp_path}/private.png"/>')
    colours = Image.open(BytesIO(convert_svg(svg, "png", dpi=72))).getcolors()
    assert [colour for _, colour in colours] == [(255, 255, 255)]
