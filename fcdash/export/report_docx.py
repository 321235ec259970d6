"""A report as a Word document, in the order of a manuscript."""

import re
from io import BytesIO
from typing import Any

from docx import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt, RGBColor

from fcdash.export.report import Report, ReportFigure, ReportTable
from fcdash.export.svg import convert_svg, measure_svg
from fcdash.study.model import Study

PAGE_MM = 210, 297  # A4
MARGIN_MM = 22
TEXT_WIDTH_MM = PAGE_MM[0] - 2 * MARGIN_MM
MAX_FIGURE_HEIGHT_MM = 205  # leaves room for the caption
ROW_LABEL_WIDTH_MM = 60
FONT_SIZES = {"Normal": 11, "Title": 18, "Heading 1": 14, "Heading 2": 11, "Caption": 10}

SYMBOL_PATTERN = re.compile(r"((?<![\w.])(?:[pqnrkd](?= [=<≤>])|[tF](?=\(\d)))")
XML_INVALID_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def render_docx(report: Report, study: Study) -> bytes:
    document = _create_document()
    _add_text(document.add_paragraph(style="Title"), study.name)
    if study.simulated:
        document.add_paragraph("Simulated data.")
    for heading, paragraphs in ("Methods", report.methods), ("Results", report.results):
        document.add_heading(heading, 1)
        for subheading, text in paragraphs:
            document.add_heading(subheading, 2)
            _add_text(document.add_paragraph(), text)
    (heading, references), *appendices = report.appendices
    _add_list(document, heading, references)
    for table in report.tables:
        _add_table(document, table)
    for figure in [*report.figures, *report.flow_figures]:
        _add_figure(document, figure)
    for index, (heading, lines) in enumerate(appendices):
        _add_list(document, f"Supplement: {heading.lower()}", lines, starts_page=index == 0)
    file = BytesIO()
    document.save(file)
    return file.getvalue()


def _create_document() -> Any:
    document: Any = Document()
    document.core_properties.author = document.core_properties.comments = ""
    section = document.sections[0]
    section.page_width, section.page_height = map(Mm, PAGE_MM)
    section.left_margin = section.right_margin = Mm(MARGIN_MM)
    for name, size in FONT_SIZES.items():
        style = document.styles[name]
        for element in style.element.xpath(".//w:rFonts | .//w:pBdr"):  # the template's theme
            element.getparent().remove(element)
        style.font.name, style.font.size = "Times New Roman", Pt(size)
        style.font.color.rgb = RGBColor(0, 0, 0)
    document.styles["Caption"].font.bold = False
    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._element.append(parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"/>'))
    return document


def _add_text(paragraph: Any, text: str) -> None:
    """Append `text`, with statistical symbols in italics."""
    for index, part in enumerate(SYMBOL_PATTERN.split(XML_INVALID_PATTERN.sub("", text))):
        paragraph.add_run(part).italic = index % 2 == 1


def _add_list(document: Any, heading: str, lines: list[str], starts_page: bool = False) -> None:
    document.add_heading(heading, 1).paragraph_format.page_break_before = starts_page
    for line in lines:
        paragraph = document.add_paragraph(style="Caption")
        paragraph.paragraph_format.left_indent = Mm(6)
        paragraph.paragraph_format.first_line_indent = Mm(-6)
        _add_text(paragraph, line)


def _add_caption(document: Any, label: str, text: str) -> Any:
    paragraph = document.add_paragraph(style="Caption")
    paragraph.add_run(f"{label}. ").bold = True
    _add_text(paragraph, text)
    return paragraph


def _add_figure(document: Any, figure: ReportFigure) -> None:
    if figure.svg:
        width, height = measure_svg(figure.svg)
        scale = min(1, TEXT_WIDTH_MM / width, MAX_FIGURE_HEIGHT_MM / height)
        paragraph = document.add_paragraph()
        paragraph.paragraph_format.keep_with_next = True
        paragraph.paragraph_format.space_before = Pt(18)
        paragraph.add_run().add_picture(BytesIO(convert_svg(figure.svg, "png")), Mm(width * scale))
    _add_caption(document, f"Figure {figure.label}", figure.caption)


def _add_table(document: Any, table: ReportTable) -> None:
    for index, rows in enumerate(table.blocks):
        caption = _add_caption(
            document, f"Table {table.number}", "Continued." if index else table.caption
        )
        caption.paragraph_format.keep_with_next = True
        caption.paragraph_format.page_break_before = index == 0
        caption.paragraph_format.space_before = Pt(12)
        _add_grid(document, rows)
    note = document.add_paragraph(style="Caption")
    note.paragraph_format.space_before = Pt(6)
    _add_text(note, table.note)


def _add_grid(document: Any, rows: list[list[str]]) -> None:
    """Add a table with rules only around its header and at its end."""
    grid = document.add_table(len(rows), len(rows[0]))
    grid.autofit = False
    value_width = (TEXT_WIDTH_MM - ROW_LABEL_WIDTH_MM) / (len(rows[0]) - 1)
    for index, column in enumerate(grid.columns):
        column.width = Mm(value_width if index else ROW_LABEL_WIDTH_MM)
    for row_index, (row, texts) in enumerate(zip(grid.rows, rows, strict=True)):
        edges = {0: ["top", "bottom"], len(rows) - 1: ["bottom"]}.get(row_index, [])
        rules = "".join(f'<w:{edge} w:val="single" w:sz="6"/>' for edge in edges)
        for index, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            cell.width = Mm(value_width if index else ROW_LABEL_WIDTH_MM)
            cell._element.tcPr.append(
                parse_xml(f"<w:tcBorders {nsdecls('w')}>{rules}</w:tcBorders>")
            )
            paragraph = cell.paragraphs[0]
            paragraph.paragraph_format.space_before = Pt(1)
            paragraph.paragraph_format.space_after = Pt(1)
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if index else None
            run = paragraph.add_run(XML_INVALID_PATTERN.sub("", text))
            run.font.size, run.bold = Pt(9), row_index == 0
