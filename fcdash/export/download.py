"""A study's pinned figures as a report, and as a zip file with their tables and recipe."""

from collections.abc import Sequence
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from fcdash.errors import InputError
from fcdash.export.directory import STUDY_FILE, write_documents, write_figures, write_files
from fcdash.export.pins import Pin, group_pins
from fcdash.export.record import ResultRecord
from fcdash.export.replacement import list_files
from fcdash.export.report import Panel, Report
from fcdash.export.report_html import render_html
from fcdash.formatting import format_list
from fcdash.runtime.files import create_temporary_directory
from fcdash.study.model import Study


def build_report(pins: Sequence[Pin]) -> Report:
    """Return the report of `pins`, in which the pins of one result share a record."""
    records: list[ResultRecord] = []
    layout: list[list[Panel]] = []
    for group in group_pins(pins):
        layout.append([])
        for pin in group:
            step = pin.metadata.record.step
            record = next((other for other in records if other.step.is_same_run(step)), None)
            if record is None:
                records.append(record := pin.metadata.record.model_copy(deep=True))
                record.step.folder = f"{len(records)}-{step.analysis}"
            layout[-1].append(Panel(record, pin.metadata.figure, pin.read_svg(len(group) > 1)))
    return Report(records, layout)


def build_current_report(study: Study, pins: Sequence[Pin]) -> Report:
    """Return the report of `pins`; raise InputError if there is none, or one is out of date."""
    if not pins:
        raise InputError("The report is empty. Pin a figure from its Export menu first.")
    stale_figures = [
        f"Figure {number}"
        for number, group in enumerate(group_pins(pins), 1)
        if any(pin.has_stale_files(study) for pin in group)
    ]
    if stale_figures:
        raise InputError(
            f"The study's files have changed since {format_list(stale_figures)} went into the "
            "report. Open and pin again what you need, and remove the rest."
        )
    return build_report(pins)


def render_pinned_report(study: Study, pins: Sequence[Pin]) -> str:
    return render_html(build_current_report(study, pins), study)


def write_zip(study: Study, pins: Sequence[Pin], file: IO[bytes], with_data: bool) -> None:
    report = build_current_report(study, pins)
    with create_temporary_directory() as directory, ZipFile(file, "w") as zip_file:
        write_figures(directory, report)
        for step in (record.step for record in report.records):
            pin = next(
                pin
                for pin in pins
                if pin.metadata.record.step == step.model_copy(update={"folder": ""})
            )
            files = {name: pin.read_file(name) for name in ["summary.json", *step.tables]}
            write_files(directory / step.folder, files)
        write_documents(directory, study, report, with_data, has_layout=True)
        for name in list_files(directory):
            compression = ZIP_STORED if name == STUDY_FILE else ZIP_DEFLATED
            zip_file.write(directory / name, name, compression, compresslevel=1)
