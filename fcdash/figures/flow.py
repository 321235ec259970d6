"""The exclusion flow diagram, as a plotly figure and as an SVG image that needs no browser."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import zip_longest
from textwrap import wrap

from fcdash.figures.theme import FONT_FAMILY, NEUTRAL_COLOUR, Figure, build_figure, escape_text

# In pixels, with y increasing downwards. WIDTH is one journal column.
WIDTH, LINE_HEIGHT, PADDING, GAP = 432, 16, 8, 14
STEP_SPAN, EXCLUSION_SPAN = (2, 232), (170, 430)
CHARACTER_WIDTH = 6.2
PLOT_HEIGHT = 380  # a taller diagram is plotted with smaller text


@dataclass(frozen=True)
class Box:
    left: float
    right: float
    top: float
    bottom: float
    lines: list[str]  # the first is a heading


@dataclass(frozen=True)
class FlowDiagram:
    boxes: list[Box]
    arrows: list[tuple[float, float, float, float]]  # tail x, tail y, head x, head y

    @property
    def height(self) -> float:
        return self.boxes[-1].bottom + 2


def lay_out_flow(steps: Sequence[list[str]], exclusions: Sequence[list[str]]) -> FlowDiagram:
    """Stack the boxes of `steps`, with one of `exclusions` branching off below each."""
    boxes, arrows, top = [], [], 2.0
    centre = sum(STEP_SPAN) / 2
    for index, (step, exclusion) in enumerate(zip_longest(steps, exclusions)):
        boxes.append(step_box := _build_box(step, STEP_SPAN, top))
        top = step_box.bottom + 2 * GAP
        if exclusion:
            boxes.append(box := _build_box(exclusion, EXCLUSION_SPAN, step_box.bottom + GAP))
            middle, top = (box.top + box.bottom) / 2, box.bottom + GAP
            arrows.append((centre, middle, box.left, middle))
        if index < len(steps) - 1:
            arrows.append((centre, step_box.bottom, centre, top))
    return FlowDiagram(boxes, arrows)


def plot_flow(diagram: FlowDiagram) -> Figure:
    shapes, annotations, height = [], [], max(diagram.height, PLOT_HEIGHT)
    for box in diagram.boxes:
        corners = {"x0": box.left, "x1": box.right, "y0": box.top, "y1": box.bottom}
        shapes.append({"type": "rect", "line": {"width": 1, "color": NEUTRAL_COLOUR}, **corners})
        heading, *details = map(escape_text, box.lines)
        annotations.append(
            {
                "text": "<br>".join([f"<b>{heading}</b>", *details]),
                "x": box.left + PADDING,
                "y": (box.top + box.bottom) / 2,
                "xanchor": "left",
                "align": "left",
                "font": {"size": 12 * PLOT_HEIGHT / height},
            }
        )
    arrow = {"text": "", "showarrow": True, "arrowhead": 2, "arrowcolor": NEUTRAL_COLOUR}
    annotations += [
        arrow | {"axref": "x", "ayref": "y", "ax": tail_x, "ay": tail_y, "x": x, "y": y}
        for tail_x, tail_y, x, y in diagram.arrows
    ]
    axis = {"visible": False, "fixedrange": True}
    return build_figure(
        [{"type": "scatter", "x": [], "y": []}],
        xaxis=axis | {"range": [0, WIDTH]},
        yaxis=axis | {"range": [height, 0]},
        margin={"l": 0, "r": 0, "t": 4, "b": 16},
        shapes=shapes,
        annotations=annotations,
    )


def draw_flow_svg(diagram: FlowDiagram) -> bytes:
    """Return the diagram as an SVG image, 89 mm wide."""
    elements = [
        '<rect width="100%" height="100%" fill="white"/>',
        '<marker id="head" refX="7" refY="3" markerWidth="7" markerHeight="6" orient="auto">'
        '<path d="M0 0L7 3L0 6z"/></marker>',
    ]
    for box in diagram.boxes:
        outline = f"M{box.left} {box.top}H{box.right}V{box.bottom}H{box.left}z"
        elements.append(f'<path d="{outline}" fill="none" stroke="black"/>')
        for index, line in enumerate(box.lines):
            y = box.top + PADDING + 12 + index * LINE_HEIGHT
            attributes = f'x="{box.left + PADDING}" y="{y}" font-weight="{400 if index else 700}"'
            elements.append(f"<text {attributes}>{escape(line)}</text>")
    for tail_x, tail_y, x, y in diagram.arrows:
        line = f"M{tail_x} {tail_y}L{x} {y}"
        elements.append(f'<path d="{line}" stroke="black" marker-end="url(#head)"/>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="89mm" '
        f'height="{89 * diagram.height / WIDTH:.2f}mm" viewBox="0 0 {WIDTH} {diagram.height}" '
        f'font-family="{FONT_FAMILY}" font-size="12">{"".join(elements)}</svg>'
    ).encode()


def _build_box(texts: list[str], span: tuple[float, float], top: float) -> Box:
    max_length = int((span[1] - span[0] - 2 * PADDING) / CHARACTER_WIDTH)
    lines = [
        line
        for text in texts
        for line in wrap(
            "".join(filter(str.isprintable, text)).replace("n = ", "n\xa0=\xa0"),
            max_length,
            subsequent_indent="\xa0\xa0",
        )
    ]
    return Box(*span, top, top + len(lines) * LINE_HEIGHT + 2 * PADDING, lines)
