"""Files, directories, archives and Python objects as one list of sources to read.

Archives are never extracted to disk, so a member's name is only a label.
"""

import glob
import io
import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple
from unicodedata import normalize

from fcdash.errors import InputError
from fcdash.runtime.result_files import list_result_files

SUFFIX = re.compile(r"(?<=.)(\.nii\.gz|\.[^.]+)$", re.IGNORECASE)
# The browser's uploader uses this pattern too, so its syntax must be valid JavaScript.
HIDDEN_NAME = re.compile(r"^(\.(?!\.?$)|~\$|(__MACOSX|Thumbs\.db|desktop\.ini)$)")


class DiskFile(NamedTuple):
    """The file on disk that holds a source: the source itself, or its archive."""

    name: str
    path: Path
    argument: Path  # the path that was passed to `load`


@dataclass(frozen=True)
class Source:
    """One file, archive member or Python object."""

    name: str  # a relative path with forward slashes
    size: int = 0
    open: Callable[[], IO[bytes]] = io.BytesIO
    data: Any = None  # an array or data frame, in place of a file
    explicit_name: str = ""  # its key, if it was passed in a dictionary
    is_explicit: bool = False  # passed by itself, rather than found in a directory or archive
    is_result: bool = False  # written by fcdash
    disk_file: DiskFile | None = None
    error: str = ""

    @property
    def suffix(self) -> str:
        return split_filename(self.name)[1]

    @property
    def stem(self) -> str:
        return split_filename(self.name)[0]

    @property
    def is_file(self) -> bool:
        """Whether it is a file of its own, and not an archive member or a Python object."""
        return self.disk_file is not None and self.disk_file.name == self.name

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()


@lru_cache(maxsize=64)  # called repeatedly for the file being read
def split_filename(path: str) -> tuple[str, str]:
    """Return the file name without its extensions, and the extension that gives the format."""
    name = normalize("NFC", path.rpartition("/")[2])  # macOS stores accents decomposed
    suffix = match[0].lower() if (match := SUFFIX.search(name)) else ""
    return name.removesuffix(match[0] if match else "").removesuffix(".ptseries"), suffix


def get_directory(path: str) -> str:
    return path.rpartition("/")[0]


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def collect_sources(value: Any, role: str, archives: ExitStack) -> list[Source]:
    """Return the sources in a path, a list of paths, an object, or a dictionary of these.

    `role` is the argument of `load` that received `value`. Archives stay open in `archives`.
    """
    if isinstance(value, Mapping) and role in ("series", "tables"):
        return [
            replace(source, explicit_name=str(name))
            for name, item in value.items()
            for source in _collect_named_sources(str(name), item, archives)
        ]
    if isinstance(value, Iterator | set):
        value = sorted(value, key=str) if isinstance(value, set) else list(value)
    if is_path(value):
        return _collect_path_sources([value], archives)
    if isinstance(value, list | tuple) and all(map(is_path, value)):
        if role == "regions" and len(value) > 1:
            return [Source(role, data={"name": value})]
        return _collect_path_sources(value, archives)
    if role == "series" and (isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 3):
        scans = {f"scan{number}": item for number, item in enumerate(value, 1)}
        return collect_sources(scans, role, archives)
    return [Source({"series": "scan1", "tables": "table"}.get(role, role), data=value)]


def _collect_named_sources(name: str, value: Any, archives: ExitStack) -> list[Source]:
    if is_path(value):
        return _collect_path_sources([value], archives)
    if isinstance(value, list | tuple) and value and all(map(is_path, value)):
        return _collect_path_sources(value, archives)
    return [Source(name, data=value, error="it is None" if value is None else "")]


def _collect_path_sources(patterns: Iterable[Any], archives: ExitStack) -> list[Source]:
    paths = list(dict.fromkeys(path for pattern in patterns for path in _expand_path(pattern)))
    if not paths:
        return []
    root_depth = len(Path(os.path.commonpath([path.parent for path in paths])).parts)
    sources = []
    names = set()  # a pattern such as data/** matches a directory and its files too
    directory_errors: dict[str, str] = {}

    def record_error(error: OSError) -> None:
        name = "/".join(Path(error.filename).parts[root_depth:])
        directory_errors[name] = str(error.strerror).lower()

    for path in paths:
        for file, is_result in _walk_files(path, record_error):
            if (name := "/".join(file.parts[root_depth:])) in names:
                continue
            names.add(name)
            source = Source(
                name,
                is_explicit=file is path and len(paths) == 1,
                is_result=is_result,
                disk_file=DiskFile(name, file, path),
            )
            try:
                sources += _list_members(source, file, archives)
            except (OSError, zipfile.BadZipFile) as error:
                cause = getattr(error, "strerror", None) or "the archive is damaged or truncated"
                sources.append(replace(source, disk_file=None, error=cause.lower()))
    return sources + [Source(name, error=cause) for name, cause in directory_errors.items()]


def _expand_path(pattern: Any) -> list[Path]:
    # Unlike Path.resolve, abspath keeps the name of a symbolic link.
    path = Path(os.path.abspath(Path(pattern).expanduser()))  # noqa: PTH100
    if path.exists():
        return [path]
    if matches := glob.glob(str(path), recursive=True):  # noqa: PTH207
        return sorted(map(Path, matches))
    raise InputError(f"There is no file or directory named {str(pattern)!r}.")


def _walk_files(path: Path, on_error: Callable[[OSError], None]) -> Iterator[tuple[Path, bool]]:
    """Yield each visible file at or below `path`, and whether it is a result of fcdash."""
    if not path.is_dir():
        if not HIDDEN_NAME.search(path.name):
            yield path, False
        return
    visited: set[Path] = set()
    result_files: set[Path] = set()
    for directory, subdirectories, names in path.walk(on_error=on_error, follow_symlinks=True):
        if (target := directory.resolve()) in visited:
            subdirectories.clear()
            continue
        visited.add(target)
        result_files.update(list_result_files(directory))
        subdirectories[:] = _sort_visible(subdirectories)
        for file in map(directory.joinpath, _sort_visible(names)):
            yield file, file in result_files


def _sort_visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not HIDDEN_NAME.search(name))


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _list_members(source: Source, file: Path, archives: ExitStack) -> list[Source]:
    if source.suffix != ".zip" or source.is_result:
        return [replace(source, size=file.stat().st_size, open=partial(_open_file, file))]
    archive = archives.enter_context(zipfile.ZipFile(file))
    members = []
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        parts = member.filename.replace("\\", "/").split("/")
        if parts[-1] and not any(map(HIDDEN_NAME.search, parts)):
            members.append(
                Source(
                    "/".join([source.name, *(part for part in parts if part.strip("."))]),
                    member.file_size,
                    partial(archive.open, member),
                    disk_file=source.disk_file,
                    error="it is protected by a password" if member.flag_bits & 1 else "",
                )
            )
    return members or [replace(source, error="the archive is empty")]
