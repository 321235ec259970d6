"""Pinned figures. Each is a zip file in its study's directory, with its images and result."""

import time
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import pandas as pd
from pydantic import BaseModel, ValidationError

from fcdash.analyses.result import Result
from fcdash.errors import InputError, NotApplicableError
from fcdash.export.printing import ONE_COLUMN_MM, TWO_COLUMNS_MM
from fcdash.export.recipe import StudyOrigin
from fcdash.export.record import ResultRecord, build_record
from fcdash.runtime.files import open_atomically, remove_stale_paths
from fcdash.runtime.hashing import compute_hash
from fcdash.runtime.stages import ResultPendingError, defer_slow_calls
from fcdash.study import workspace
from fcdash.study.model import Study
from fcdash.study.store import report_write_errors

MAX_TABLE_CELLS = 10_000_000  # `fcdash rerun` writes larger tables
MAX_PANELS = 12
REMOVED_SUFFIX = ".removed"
REMOVED_TTL_SECONDS = 24 * 3600


class PinLabel(BaseModel):
    title: str
    figure: str
    page: str
    query: str  # the URL query of the view that was pinned


class PinMetadata(PinLabel):
    """The content of pin.json."""

    record: ResultRecord
    files: str  # hashes of the study's input files and options at the time of pinning
    options: str
    group: str = ""  # pins with the same group are the panels of one figure
    is_wide: bool = False  # as a panel, it spans both columns


@dataclass(frozen=True)
class Pin:
    path: Path  # named <sort key>-<id>.zip

    @property
    def id(self) -> str:
        return self.path.stem.partition("-")[2]

    @cached_property
    def metadata(self) -> PinMetadata:
        return PinMetadata.model_validate_json(self.read_file("pin.json"))

    def read_file(self, name: str) -> bytes:
        with ZipFile(self.path) as zip_file:
            return zip_file.read(name)

    @property
    def group(self) -> str:
        return self.metadata.group or self.id

    def read_svg(self, is_panel: bool) -> bytes:
        """Return the image at the width that was chosen, or as a panel at its column's width."""
        if is_panel:
            width = TWO_COLUMNS_MM if self.metadata.is_wide else ONE_COLUMN_MM
            with suppress(KeyError):  # fcdash 0.1 stored a single width
                return self.read_file(f"figure-{width}.svg")
        return self.read_file("figure.svg")

    def has_stale_files(self, study: Study) -> bool:
        return self.metadata.files != _hash_input_files(study)

    def has_stale_options(self, study: Study) -> bool:
        return self.metadata.options != _hash_options(study)


def list_pins(study_id: str) -> list[Pin]:
    """Return the study's readable pins, in report order."""
    return _read_pins(sorted(workspace.get_report_directory(study_id).glob("*.zip")))


def list_removed_pins(study_id: str) -> list[Pin]:
    """Return the pins that can still be restored, the last removed first."""
    directory = workspace.get_report_directory(study_id)
    remove_stale_paths(directory.glob(f"*{REMOVED_SUFFIX}"), REMOVED_TTL_SECONDS)
    paths = directory.glob(f"*{REMOVED_SUFFIX}")
    return _read_pins(sorted(paths, key=lambda path: -path.stat().st_mtime))


def group_pins(pins: Iterable[Pin]) -> list[list[Pin]]:
    """Return the panels of each figure."""
    groups: dict[str, list[Pin]] = {}
    for pin in pins:
        groups.setdefault(pin.group, []).append(pin)
    return list(groups.values())


def add_pin(study_id: str, result: Result, label: PinLabel, images: dict[str, bytes]) -> None:
    """Append a pin, or update the one with the same figure, parameters and study options.

    `images` has the key "svg", and may have "svg-89" and "svg-183" for use as a panel.
    """
    record, files = build_record(result, _collect_available_tables(result))
    for key, image in images.items():
        suffix, dash, width = key.partition("-")
        files[f"figure{dash}{width}.{suffix}"] = image
    unfiltered_study = workspace.open_study(study_id)
    metadata = PinMetadata(
        **dict(label),
        record=record,
        files=_hash_input_files(unfiltered_study),
        options=_hash_options(unfiltered_study),
    )
    pin_id = compute_hash(result.analysis, result.parameters, result.study.options, label.figure)
    directory = workspace.get_report_directory(study_id)
    path = directory / f"{time.time_ns()}-{pin_id}.zip"
    for pin in _read_pins(directory.glob(f"*-{pin_id}.zip")):
        path = pin.path
        metadata.group, metadata.is_wide = pin.metadata.group, pin.metadata.is_wide
    _write_pin(path, metadata, files)
    remove_stale_paths(directory.glob(f"*-{pin_id}{REMOVED_SUFFIX}"))


def remove_pin(study_id: str, pin_id: str) -> None:
    """Take a pin out of the report. It can be restored for REMOVED_TTL_SECONDS."""
    path = _find_pin(list_pins(study_id), pin_id).path
    path.rename(path.with_suffix(REMOVED_SUFFIX)).touch()


def restore_pin(study_id: str, pin_id: str) -> None:
    path = _find_pin(list_removed_pins(study_id), pin_id).path
    path.rename(path.with_suffix(".zip"))


def move_pin_up(study_id: str, pin_id: str) -> None:
    """Move a panel one place earlier in its figure; a first panel moves the whole figure."""
    groups, figure_index, panel_index = _locate_pin(study_id, pin_id)
    items: list[Any] = groups[figure_index] if panel_index else groups
    if index := panel_index or figure_index:
        items.insert(index - 1, items.pop(index))
    pins = [pin for group in groups for pin in group]
    sort_keys = sorted(pin.path.stem.partition("-")[0] for pin in pins)
    for pin, sort_key in zip(pins, sort_keys, strict=True):
        pin.path.rename(pin.path.with_name(f"{sort_key}-{pin.id}.zip"))


def combine_with_previous(study_id: str, pin_id: str) -> None:
    """Append the panels of the pin's figure to the preceding figure."""
    groups, index, _ = _locate_pin(study_id, pin_id)
    if index == 0:
        raise InputError("This is the first figure, so there is none to combine it with.")
    if len(groups[index - 1]) + len(groups[index]) > MAX_PANELS:
        raise InputError(f"A figure can have at most {MAX_PANELS} panels.")
    for pin in groups[index]:
        _update_pin(pin, group=groups[index - 1][0].group)


def separate_pin(study_id: str, pin_id: str) -> None:
    """Make a panel a figure of its own."""
    _update_pin(_find_pin(list_pins(study_id), pin_id), group=uuid.uuid4().hex)


def toggle_pin_width(study_id: str, pin_id: str) -> None:
    pin = _find_pin(list_pins(study_id), pin_id)
    _update_pin(pin, is_wide=not pin.metadata.is_wide)


def _read_pins(paths: Iterable[Path]) -> list[Pin]:
    pins = []
    for pin in map(Pin, paths):
        with suppress(OSError, BadZipFile, KeyError, ValidationError):
            if pin.metadata:
                pins.append(pin)
    return pins


def _find_pin(pins: Sequence[Pin], pin_id: str) -> Pin:
    for pin in pins:
        if pin.id == pin_id:
            return pin
    raise InputError("That figure is no longer in the report.")


def _locate_pin(study_id: str, pin_id: str) -> tuple[list[list[Pin]], int, int]:
    """Return all figures, the index of the pin's figure, and its index in that figure."""
    pins = list_pins(study_id)
    pin, groups = _find_pin(pins, pin_id), group_pins(pins)
    group = next(group for group in groups if pin in group)
    return groups, groups.index(group), group.index(pin)


def _update_pin(pin: Pin, **changes: Any) -> None:
    with ZipFile(pin.path) as zip_file:
        files = {name: zip_file.read(name) for name in zip_file.namelist()}
    _write_pin(pin.path, pin.metadata.model_copy(update=changes), files)


def _write_pin(path: Path, metadata: PinMetadata, files: dict[str, bytes]) -> None:
    with report_write_errors(path.parent):
        path.parent.mkdir(exist_ok=True)
        with open_atomically(path) as file, ZipFile(file, "w") as zip_file:
            for name, content in (
                files | {"pin.json": metadata.model_dump_json().encode()}
            ).items():
                zip_file.writestr(name, content, ZIP_DEFLATED, compresslevel=1)


def _collect_available_tables(result: Result) -> dict[str, pd.DataFrame]:
    """Return the tables that are complete without a further job."""
    tables = {}
    for name in result.table_factories:
        with suppress(NotApplicableError, ResultPendingError), defer_slow_calls() as partial_calls:
            if (table := result.table(name)).size <= MAX_TABLE_CELLS and not partial_calls:
                tables[name] = table
    return tables


def _hash_input_files(study: Study) -> str:
    inputs = StudyOrigin.from_study(study).inputs
    return compute_hash(study.demo, sorted(input_file.sha256 for input_file in inputs))


def _hash_options(study: Study) -> str:
    return compute_hash(study.options.model_dump_json(exclude_defaults=True))
