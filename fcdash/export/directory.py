"""Results as a directory: tables, figures, a report, and the recipe that reproduces them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from fcdash.analyses.result import Result
from fcdash.errors import make_choice_error
from fcdash.export.bibtex import format_bibtex
from fcdash.export.chrome import ChromeUnavailableError, render_svgs
from fcdash.export.printing import ExportSize, ImageFormat
from fcdash.export.recipe import PanelSource, Recipe, StudyOrigin
from fcdash.export.record import SAMPLE_TABLE, ResultRecord, build_record
from fcdash.export.replacement import find_replaceable_files, list_files, replace_results
from fcdash.export.report import Panel, Report
from fcdash.export.report_docx import render_docx
from fcdash.export.report_html import render_html
from fcdash.export.svg import convert_svg, measure_svg
from fcdash.export.tables import slugify
from fcdash.runtime.files import create_temporary_directory
from fcdash.runtime.hashing import compute_file_hash
from fcdash.runtime.result_files import RECIPE_FILE
from fcdash.study import archive
from fcdash.study.model import Study

PLOTLY_CONFIG = {"showSendToCloud": False, "displaylogo": False}
IMAGE_FORMATS = get_args(ImageFormat)
STUDY_FILE = f"study{archive.SUFFIX}"
DOCUMENTS = RECIPE_FILE, "report.html", "report.docx", "methods.txt", "references.bib"


def parse_figure_formats(formats: str | Collection[str]) -> list[ImageFormat]:
    """Return the image formats in a list or a comma-separated string; HTML is always written."""
    names = formats.split(",") if isinstance(formats, str) else formats
    requested_formats = {name.strip().lower() for name in names} - {"", "html"}
    for name in requested_formats.difference(IMAGE_FORMATS):
        raise make_choice_error("figures", name, IMAGE_FORMATS)
    return [name for name in IMAGE_FORMATS if name in requested_formats]


def check_output_directory(directory: Path, table_names: Collection[str] = ()) -> None:
    """Raise InputError, before any computation, if results would overwrite a user's file."""
    table_files = [f"{slugify(name)}.csv" for name in [*table_names, SAMPLE_TABLE]]
    find_replaceable_files(directory, [*DOCUMENTS, "summary.json", *table_files])


def write_results(
    results: Mapping[str, Result],
    directory: Path,
    formats: Collection[ImageFormat],
    size: ExportSize,
    include_data: bool = False,
    layout: Sequence[Sequence[PanelSource]] = (),
) -> Recipe:
    """Replace the results in `directory`. The keys of `results` name subdirectories.

    The report has the figures in `layout`, or else every figure of every result.
    """
    study = next(iter(results.values())).study
    input_paths = {Path(input_file.path).resolve() for input_file in study.inputs}
    directory.mkdir(parents=True, exist_ok=True)
    with create_temporary_directory(directory) as staging:
        records = {name: _write_result(result, staging, name) for name, result in results.items()}
        panels = [
            panel
            for name, result in results.items()
            for panel in _write_html_figures(result, records[name], staging / name)
        ]
        figures, chrome_error = [], None
        try:
            if formats:
                panels = _write_images(panels, results, staging, formats, size)
            if layout:
                figures = _render_layout(layout, results, records)
        except ChromeUnavailableError as error:
            chrome_error = error
        report = Report(list(records.values()), figures or [[panel] for panel in panels])
        if figures:
            write_figures(staging, report, size.dpi)
        recipe = write_documents(
            staging, study, report, include_data, bool(figures), directory.absolute()
        )
        replace_results(directory, staging, input_paths)
    if chrome_error and formats:
        raise chrome_error
    return recipe


def write_documents(
    directory: Path,
    study: Study,
    report: Report,
    include_data: bool,
    has_layout: bool,
    final_directory: Path | None = None,
) -> Recipe:
    """Add the report, the study if requested, and last the recipe, which lists every file."""
    study_file = study.export(directory / STUDY_FILE) if include_data and not study.demo else None
    documents = {
        "report.html": render_html(report, study).encode(),
        "report.docx": render_docx(report, study),
        "methods.txt": report.format_methods().encode(),
        "references.bib": format_bibtex(report.references).encode(),
    }
    write_files(directory, documents)
    recipe = Recipe(
        versions=report.records[0].versions,
        written_in=str(final_directory or ""),
        study=StudyOrigin.from_study(study, study_file),
        steps=[record.step for record in report.records],
        figures=[list(map(_get_source, panels)) for panels in report.layout] if has_layout else [],
        files={name: compute_file_hash(directory / name) for name in list_files(directory)},
    )
    (directory / RECIPE_FILE).write_bytes(recipe.model_dump_json(indent=2).encode())
    return recipe


def write_figures(directory: Path, report: Report, dpi: int = ExportSize().dpi) -> None:
    """Write the report's numbered figures in every format, to the subdirectory `figures`."""
    for figure in [*report.figures, *report.flow_figures]:
        names = [panel.name for panel in figure.panels] or ["flow"]
        stem = slugify("figure", figure.label, *names[:3])
        images = {f"{stem}.{name}": convert_svg(figure.svg, name, dpi) for name in IMAGE_FORMATS}
        write_files(directory / "figures", images)


def write_files(directory: Path, files: Mapping[str, bytes]) -> None:
    directory.mkdir(exist_ok=True)
    for name, content in files.items():
        (directory / name).write_bytes(content)


def _write_result(result: Result, directory: Path, subdirectory: str) -> ResultRecord:
    record, files = build_record(result, result.tables)
    record.step.folder = subdirectory
    write_files(directory / subdirectory, files)
    return record


def _write_html_figures(result: Result, record: ResultRecord, directory: Path) -> list[Panel]:
    panels = []
    for name, figure in result.figures.items():
        path = directory / f"{slugify(name)}.html"
        figure.write_html(path, config=PLOTLY_CONFIG, include_plotlyjs="directory")
        html = figure.to_html(
            PLOTLY_CONFIG, full_html=False, include_plotlyjs=False, default_height=440
        )
        panels.append(Panel(record, name, html=html))
    return panels


def _write_images(
    panels: Sequence[Panel],
    results: Mapping[str, Result],
    directory: Path,
    formats: Collection[ImageFormat],
    size: ExportSize,
) -> list[Panel]:
    """Write each panel in `formats` beside its tables, and return the panels with their SVG."""
    svgs = render_svgs([(results[p.record.step.folder].figure(p.name), size) for p in panels])
    for panel, svg in zip(panels, svgs, strict=True):
        stem = slugify(panel.name)
        images = {f"{stem}.{name}": convert_svg(svg, name, size.dpi) for name in formats}
        write_files(directory / panel.record.step.folder, images)
    return [replace(panel, svg=svg) for panel, svg in zip(panels, svgs, strict=True)]


def _render_layout(
    layout: Sequence[Sequence[PanelSource]],
    results: Mapping[str, Result],
    records: Mapping[str, ResultRecord],
) -> list[list[Panel]]:
    """Render the panels in `layout`, except those that a changed result no longer has."""
    layout = [
        [s for s in sources if s.folder in results and s.figure in results[s.folder].figures]
        for sources in layout
    ]
    figures = [
        (results[source.folder].figure(source.figure), ExportSize(width=source.width))
        for sources in layout
        for source in sources
    ]
    svgs = iter(render_svgs(figures))
    return [
        [Panel(records[source.folder], source.figure, next(svgs)) for source in sources]
        for sources in filter(None, layout)
    ]


def _get_source(panel: Panel) -> PanelSource:
    width, _ = measure_svg(panel.svg)
    return PanelSource(folder=panel.record.step.folder, figure=panel.name, width=width)
