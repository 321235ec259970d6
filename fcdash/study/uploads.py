"""Chunked uploads. Files are declared first, so that limits apply before any transfer."""

import re
import shutil
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import orjson

from fcdash.errors import InputError
from fcdash.io.limits import check_import_size
from fcdash.io.readers import count_required_bytes
from fcdash.runtime.files import remove_stale_paths
from fcdash.runtime.settings import get_settings
from fcdash.study import workspace
from fcdash.study.store import report_write_errors

MAX_AGE_SECONDS = 24 * 3600  # of an abandoned upload
MAX_FILES_PER_SCAN = 20  # a pipeline also writes sidecars, confounds and reports
BLOCK_BYTES = 1 << 20


def begin_upload(files: Sequence[tuple[str, int]]) -> tuple[str, list[int]]:
    """Return an upload ID and the number of bytes to send of each (name, size) in `files`."""
    settings = get_settings()
    if len(files) > MAX_FILES_PER_SCAN * settings.max_scans:
        raise InputError(f"{len(files):,} files are too many. Drop only the scans' directories.")
    sizes = [count_required_bytes(name, max(size, 0)) for name, size in files]
    check_import_size(sum(sizes))
    upload_id = uuid.uuid4().hex
    with report_write_errors(settings.home):
        root = settings.get_directory("uploads")
        remove_stale_paths(root.iterdir(), MAX_AGE_SECONDS)
        if sum(sizes) > shutil.disk_usage(root).free:
            raise InputError(f"The disk that holds {settings.home} is too full for these files.")
        try:
            for index, ((name, _), size) in enumerate(zip(files, sizes, strict=True)):
                _declare_file(root / upload_id, index, name, size)
        except OSError:
            discard_upload(upload_id)
            raise
    return upload_id, sizes


def write_chunk(upload_id: str, index: int, offset: int, stream: IO[bytes]) -> None:
    """Copy `stream` to file number `index` of the upload, starting at byte `offset`."""
    path, size = _read_declaration(_get_upload_directory(upload_id), index)
    with report_write_errors(get_settings().home):
        if not 0 <= offset <= path.stat().st_size:
            raise InputError(f"A chunk of {path.name} was lost in transfer. Upload it again.")
        with path.open("r+b") as file:
            file.seek(offset)
            while block := stream.read(BLOCK_BYTES):
                if file.tell() + len(block) > size:
                    raise InputError(f"{path.name} grew while it was being uploaded.")
                file.write(block)


def import_upload(upload_id: str, study_id: str | None, role: str) -> str:
    """Create a study from an upload, or propose adding it to `study_id`. Return the ID."""
    try:
        inputs: dict[str, Any] = {role: _list_complete_files(upload_id)}
        if study_id:
            return workspace.add_files(study_id, **inputs, preview=True)
        return workspace.create_study(**inputs)
    finally:
        discard_upload(upload_id)


def discard_upload(upload_id: str) -> None:
    with suppress(InputError):
        shutil.rmtree(_get_upload_directory(upload_id), ignore_errors=True)


def _list_complete_files(upload_id: str) -> list[Path]:
    """Return the top-level paths of an upload; an incomplete file is an error."""
    directory = _get_upload_directory(upload_id)
    for declaration in directory.glob("*.json"):
        path, size = _read_declaration(directory, int(declaration.stem))
        if path.stat().st_size != size:
            raise InputError(f"Only a part of {path.name} arrived. Upload it again.")
    return sorted((directory / "files").iterdir())


def _get_upload_directory(upload_id: str) -> Path:
    directory = get_settings().get_directory("uploads") / upload_id
    if not re.fullmatch(r"[0-9a-f]{32}", upload_id) or not directory.is_dir():
        raise _make_not_found_error()
    return directory


def _declare_file(directory: Path, index: int, name: str, size: int) -> None:
    """Create an empty file and its own declaration, so that a chunk reads no list of files."""
    parts = [re.sub(r'[\x00-\x1f<>:"|?*]', "_", part) for part in re.split(r"[/\\]", name)]
    parts = [part for part in parts if part.strip(". ")] or ["file"]
    path = directory.joinpath("files", *parts)
    if path.exists():
        path = directory.joinpath("files", f"copy{index}", *parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    declaration = [path.relative_to(directory).as_posix(), size]
    (directory / f"{index}.json").write_bytes(orjson.dumps(declaration))


def _read_declaration(directory: Path, index: int) -> tuple[Path, int]:
    try:
        relative_path, size = orjson.loads((directory / f"{index}.json").read_bytes())
    except FileNotFoundError:
        raise _make_not_found_error() from None
    return directory / relative_path, size


def _make_not_found_error() -> InputError:
    return InputError("This upload is no longer on the server. Drop the files again.")
