"""The .fcdash format: a zip of study.json, the store's files under data/ and pins under report/."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import orjson
from pydantic import BaseModel

from fcdash.errors import InputError
from fcdash.io.records import FileIndex, InputFile, Role
from fcdash.io.sources import is_path
from fcdash.runtime.files import write_atomically
from fcdash.runtime.hashing import compute_file_hash
from fcdash.runtime.progress import track_progress
from fcdash.runtime.settings import get_settings
from fcdash.study.inputs import read_inputs
from fcdash.study.options import Options
from fcdash.study.store import Store, report_write_errors

FORMAT = 2  # 2 only adds fields, so 1 needs no migration
SUFFIX = ".fcdash"
PIN_MEMBER = re.compile(r"report/([\w-]+\.zip)")
# zipfile reports a damaged header as an unsupported version, method or password, or a bad seek.
CORRUPTION_ERRORS = (
    *(BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(KeyError, TypeError, ValueError),
)


class Manifest(BaseModel):
    """The content of study.json."""

    format: int = FORMAT
    name: str = ""
    demo: str | None = None
    options: Options = Options()
    contents: FileIndex
    pins: tuple[str, ...] = ()  # members, so that a damaged member name is detected


def write_archive(
    manifest: Manifest, store: Store, file: IO[bytes], report_directory: Path | None
) -> None:
    """Write every file that `manifest` references, without the paths of its inputs."""
    inputs = tuple(replace(input_file, path="") for input_file in manifest.contents.inputs)
    file_index = manifest.contents.model_copy(update={"inputs": inputs})
    pin_paths = sorted(report_directory.glob("*.zip")) if report_directory else []
    pins = {f"report/{path.name}": path for path in pin_paths}
    manifest = manifest.model_copy(update={"contents": file_index, "pins": tuple(pins)})
    file_names = _map_keys_to_files(file_index)
    with ZipFile(file, "w") as archive:  # uncompressed: floats hardly compress
        archive.writestr("study.json", manifest.model_dump_json())
        for key in sorted(file_index.list_stored_keys()):
            archive.writestr(f"data/{key}", store.read_bytes(key, file_names.get(key, "")))
        for member, path in pins.items():
            archive.write(path, member)


def read_study_inputs(
    store: Store,
    inputs: Mapping[Role, Any],
    *,
    keep_paths: bool = True,
    report_directory: Path | None = None,
) -> Manifest:
    """Read `inputs` into `store`. An archive also supplies the name, the options and the pins."""
    path = _find_archive(inputs.get("series"))
    if path is None:
        return Manifest(contents=read_inputs(store, inputs, keep_paths=keep_paths))
    manifest = _extract_archive(path, store, report_directory)
    additions = read_inputs(store, {**inputs, "series": None}, keep_paths=keep_paths)
    file_index = manifest.contents.merge_index(additions)
    if keep_paths:
        input_files = describe_input(path), *additions.inputs
        file_index = file_index.model_copy(update={"inputs": input_files})
    return manifest.model_copy(update={"contents": file_index})


def describe_input(path: Path) -> InputFile:
    return InputFile("series", path.name, compute_file_hash(path), str(path))


def _map_keys_to_files(file_index: FileIndex) -> dict[str, str]:
    return {key: record.file for record in file_index.items for key in (record.values, record.text)}


def _find_archive(series: Any) -> Path | None:
    paths = series if isinstance(series, list | tuple) else [series]
    if len(paths) != 1 or not is_path(paths[0]):
        return None
    path = Path(paths[0]).expanduser().absolute()
    return path if path.suffix == SUFFIX and path.is_file() else None


def _extract_archive(path: Path, store: Store, report_directory: Path | None) -> Manifest:
    location = ""
    try:
        with ZipFile(path) as archive:
            manifest = _read_manifest(archive, path.name)
            keys = manifest.contents.list_stored_keys()
            file_names = _map_keys_to_files(manifest.contents)
            for key in track_progress(keys, "Reading the study", len(keys)):
                location = f" (in its copy of {file_names[key]})" if key in file_names else ""
                # The store derives the file name from the content: a key is never used as a path.
                suffix = ".npy" if key.endswith(".npy") else ".json"
                if store.write_bytes(archive.read(f"data/{key}"), suffix) != key:
                    raise BadZipFile
            location = " (in a pinned figure)"
            if report_directory:
                _extract_pins(archive, manifest.pins, report_directory)
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{path.name} could not be read: {error.strerror}.") from None
    except CORRUPTION_ERRORS:
        raise InputError(
            f"{path.name} is damaged{location}, truncated or not a study file. Export it again."
        ) from None
    return manifest


def _read_manifest(archive: ZipFile, name: str) -> Manifest:
    max_gb = get_settings().max_unpacked_gb
    if sum(member.file_size for member in archive.infolist()) > max_gb * 1e9:
        raise InputError(f"{name} is over {max_gb:g} GB (FCDASH_MAX_UNPACKED_GB).")
    content = orjson.loads(archive.read("study.json"))
    if content["format"] > FORMAT:
        raise InputError(f"{name} is from a later fcdash. Upgrade to open it.")
    return Manifest.model_validate(content)


def _extract_pins(archive: ZipFile, members: tuple[str, ...], report_directory: Path) -> None:
    for member in members:
        if not (match := PIN_MEMBER.fullmatch(member)):
            raise BadZipFile
        content = archive.read(member)
        with report_write_errors(report_directory):
            report_directory.mkdir(exist_ok=True)
            write_atomically(report_directory / match[1], content)
