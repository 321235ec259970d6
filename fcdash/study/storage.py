"""The on-disk layout of a stored study, and transactions on it.

A study is a directory with an immutable store, data/, and study.json, which references the current
files in it. A change writes new files and then replaces study.json, so a reader sees the state
before or after it, and a crash or a full disk loses only the change.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import orjson
from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, Field

from fcdash.errors import InputError
from fcdash.io.records import FileIndex
from fcdash.runtime.files import write_atomically
from fcdash.runtime.hashing import compute_hash
from fcdash.runtime.settings import get_settings
from fcdash.study.cleaning import ScanMetadata
from fcdash.study.options import Options
from fcdash.study.store import Store, report_write_errors

FORMAT = 2  # 2 only adds fields, so 1 needs no migration
METADATA_FILE = "study.json"
LOCK_TIMEOUT_SECONDS = 20


class Revision(BaseModel):
    """One state of a study's files and options. Aliases are the field names on disk."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    options: Options = Options()
    file_index_key: str = Field(default="", alias="contents")
    scan_metadata_key: str = Field(default="", alias="facts")
    n_scans: int = 0
    n_regions: int = 0
    problem: str = ""  # why the study cannot be analysed yet
    problem_parts: tuple[str, ...] = ()  # the same, as InputError.parts
    ambiguous_option: str = Field(default="", alias="asks")  # the option that resolves the problem
    choices: tuple[str, ...] = ()
    # The change that led to this state:
    title: str = ""
    effects: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()  # options that had to be adapted or dropped

    @property
    def key(self) -> str:
        return compute_hash(self.file_index_key, self.options.model_dump_json())

    def make_error(self) -> InputError:
        return InputError(*self.problem_parts or [self.problem])

    def replace_fields(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class StudyMetadata(Revision):
    """The content of study.json: the current revision, with the earlier and the proposed ones."""

    format: int = FORMAT
    id: str
    name: str = ""
    created: str = ""
    demo: str | None = None
    pending: tuple[Revision, ...] = ()  # alternatives, of which the user applies one or none
    history: tuple[Revision, ...] = ()  # the oldest first

    @property
    def simulated(self) -> bool:
        return self.demo is not None

    @property
    def draft_options(self) -> Options:
        """The options with any pending change."""
        return self.pending[0].options if self.pending else self.options

    @property
    def revision(self) -> Revision:
        return Revision(**{name: getattr(self, name) for name in Revision.model_fields})


def get_studies_directory() -> Path:
    return get_settings().get_directory("studies")


def get_study_directory(study_id: str) -> Path:
    if not re.fullmatch(r"[a-z0-9-]{1,40}", str(study_id)):
        raise _make_not_found_error()
    return get_studies_directory() / study_id


def get_store(directory: Path) -> Store:
    return Store(directory / "data")


def has_metadata(directory: Path) -> bool:
    return (directory / METADATA_FILE).exists()


def read_metadata_bytes(directory: Path) -> bytes:
    try:
        return (directory / METADATA_FILE).read_bytes()
    except FileNotFoundError:
        raise _make_not_found_error() from None


def parse_metadata(study_id: str, content: bytes) -> StudyMetadata:
    """Parse study.json. An unreadable study gets a placeholder, so that it can be deleted."""
    with suppress(ValueError, KeyError, TypeError):
        if orjson.loads(content)["format"] <= FORMAT:
            return StudyMetadata.model_validate_json(content).replace_fields(
                id=study_id, format=FORMAT
            )
    problem = "This study is damaged, or was saved by another version of fcdash. Import it again."
    return StudyMetadata(id=study_id, name=study_id, problem=problem)


def read_metadata(study_id: str) -> StudyMetadata:
    return parse_metadata(study_id, read_metadata_bytes(get_study_directory(study_id)))


def write_metadata(store: Store, previous: StudyMetadata, metadata: StudyMetadata) -> None:
    """Commit `metadata`, once the files that are new since `previous` are on disk."""
    store.sync_to_disk(_list_keys(store, metadata) - _list_keys(store, previous))
    content = metadata.model_dump_json(indent=1).encode()
    write_atomically(store.directory.parent / METADATA_FILE, content)


@lru_cache(maxsize=32)
def load_file_index(store: Store, key: str) -> FileIndex:
    if not key:
        return FileIndex()
    return FileIndex.model_validate(store.read_json(key, "the study's file list"))


@lru_cache(maxsize=4)
def load_scan_metadata(store: Store, key: str) -> dict[str, ScanMetadata]:
    entries = store.read_json(key, "the study's scan list") if key else {}
    return {name: ScanMetadata.model_validate(entry) for name, entry in entries.items()}


@contextmanager
def lock_study(study_id: str, timeout_seconds: float = LOCK_TIMEOUT_SECONDS) -> Iterator[Path]:
    """Hold the study's write lock and yield its directory. Disk errors become InputError."""
    with report_write_errors(get_settings().home):
        directory = get_study_directory(study_id)
        lock_path = get_settings().get_directory("locks") / f"{study_id}.lock"
        try:
            with FileLock(lock_path, timeout=timeout_seconds):
                yield directory
        except Timeout:
            raise InputError(
                "This study is being changed elsewhere. Try again when that ends."
            ) from None


@contextmanager
def open_transaction(study_id: str) -> Iterator[tuple[Store, StudyMetadata]]:
    """Lock a study for a change, and afterwards delete the files that it does not reference."""
    with lock_study(study_id) as directory:
        metadata = read_metadata(study_id)
        if not metadata.file_index_key:
            raise metadata.make_error()
        store = get_store(directory)
        try:
            yield store, metadata
        finally:
            store.delete_unreferenced(_list_keys(store, read_metadata(study_id)))


def delete_incomplete_studies() -> None:
    """Delete what a killed import or deletion leaves: an unlocked directory without study.json."""
    for directory in get_studies_directory().iterdir():
        if not has_metadata(directory):
            with suppress(InputError), lock_study(directory.name, timeout_seconds=0):
                if not has_metadata(directory):
                    shutil.rmtree(directory, ignore_errors=True)


def _list_keys(store: Store, metadata: StudyMetadata) -> set[str]:
    """Return the keys of every file that `metadata` references."""
    keys = set()
    revisions = metadata, *metadata.pending, *metadata.history
    for key in {revision.file_index_key for revision in revisions}:
        keys |= {key, *load_file_index(store, key).list_stored_keys()}
    for key in {revision.scan_metadata_key for revision in revisions}:
        keys |= {key, *(scan.values for scan in load_scan_metadata(store, key).values())}
    return keys - {""}


def _make_not_found_error() -> InputError:
    return InputError("This study is not in the workspace; it may have been deleted.")
