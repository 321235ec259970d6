"""List, open, create, rename and delete the dashboard's stored studies."""

import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from fcdash.errors import InputError
from fcdash.io.records import FileIndex, Role
from fcdash.runtime import jobs
from fcdash.study import archive, storage
from fcdash.study.changes import add_files, set_options
from fcdash.study.cohort import Cohort, build_cohort
from fcdash.study.load import group_inputs_by_role, infer_study_name
from fcdash.study.model import Study
from fcdash.study.options import Options, parse_conditions, parse_ranges
from fcdash.study.revisions import RevisionBuilder
from fcdash.study.selection import build_study
from fcdash.study.storage import FORMAT, StudyMetadata, read_metadata
from fcdash.study.store import Store, report_write_errors

__all__ = ["FORMAT", "StudyMetadata", "add_files", "read_metadata", "set_options"]

MAX_NAME_LENGTH = 80


def list_studies() -> list[StudyMetadata]:
    """Return the metadata of every stored study, the newest first."""
    studies = []
    for path in storage.get_studies_directory().glob(f"*/{storage.METADATA_FILE}"):
        with suppress(InputError):  # deleted concurrently
            studies.append(read_metadata(path.parent.name))
    return sorted(studies, key=lambda metadata: metadata.created, reverse=True)


def open_study(study_id: str, where: Any = None, ranges: Any = None) -> Study:
    """Return a stored study. The object is cached until the study changes, and shared.

    `where` and `ranges` override the stored conditions on their columns.
    """
    overrides = tuple(parse_conditions(where).items()), tuple(parse_ranges(ranges).items())
    return _open_latest(study_id, overrides)


def open_unfiltered_study(study_id: str) -> Study:
    """Return a stored study without its `where` and `ranges`."""
    study = open_study(study_id)
    return _open_latest(study_id, None) if study.options.where or study.options.ranges else study


def read_file_index(study_id: str) -> FileIndex:
    store = storage.get_store(storage.get_study_directory(study_id))
    return storage.load_file_index(store, read_metadata(study_id).file_index_key)


def get_report_directory(study_id: str) -> Path:
    """Return the directory of pinned figures, which is deleted with the study."""
    return storage.get_study_directory(study_id) / "report"


def create_study(
    series: Any = None,
    participants: Any = None,
    *,
    tables: Any = None,
    regions: Any = None,
    name: str = "",
    **options: Any,
) -> str:
    """Store a study from the arguments of `fcdash.load`, and return its ID."""
    study_id = uuid.uuid4().hex[:12]
    metadata = StudyMetadata(id=study_id, name=name, options=Options().replace_fields(**options))
    return import_study(metadata, group_inputs_by_role(series, participants, tables, regions))


def import_study(metadata: StudyMetadata, inputs: Mapping[Role, Any]) -> str:
    """Store `inputs` under `metadata.id`, unless that study exists, and return the ID.

    Ambiguous files are stored too, so that resolving the ambiguity needs no second upload.
    """
    with storage.lock_study(metadata.id) as directory:
        if storage.has_metadata(directory):
            return metadata.id
        storage.delete_incomplete_studies()
        store = storage.get_store(directory)
        try:
            store.directory.mkdir(parents=True, exist_ok=True)
            manifest = archive.read_study_inputs(
                store, inputs, keep_paths=False, report_directory=get_report_directory(metadata.id)
            )
            name = _normalize_name(metadata.name or manifest.name)
            metadata = metadata.replace_fields(
                name=name or infer_study_name(manifest.contents),
                created=datetime.now(UTC).isoformat(),
                demo=metadata.demo or manifest.demo,
            )
            changes = metadata.options.model_dump(exclude_defaults=True)
            builder = RevisionBuilder(
                store.skip_verification(), storage.Revision(options=manifest.options)
            )
            revision, _ = builder.build_revision(builder.current, manifest.contents, changes, "")
            imported = metadata.replace_fields(**dict(revision))
            storage.write_metadata(store, metadata, imported)
        finally:
            if not storage.has_metadata(directory):
                shutil.rmtree(directory, ignore_errors=True)
    return metadata.id


def rename_study(study_id: str, name: str) -> None:
    if not name.strip():
        raise InputError("A study needs a name.")
    with storage.open_transaction(study_id) as (store, metadata):
        storage.write_metadata(store, metadata, metadata.replace_fields(name=_normalize_name(name)))


def delete_study(study_id: str) -> None:
    """Delete a study with its pinned figures and cached results."""
    with report_write_errors(storage.get_study_directory(study_id)):
        jobs.purge_study(study_id)  # first, since a running job may hold the lock
    with storage.lock_study(study_id) as directory:
        (directory / storage.METADATA_FILE).unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            shutil.rmtree(directory)
    for function in _load_study, _load_cohort, storage.load_file_index, storage.load_scan_metadata:
        function.cache_clear()


def _open_latest(study_id: str, overrides: tuple | None) -> Study:
    directory = storage.get_study_directory(study_id)
    while True:
        content = storage.read_metadata_bytes(directory)
        try:
            return _load_study(directory, content, overrides)
        except InputError:
            # Retry if a concurrent change has deleted the files that `content` references.
            if storage.read_metadata_bytes(directory) == content:
                raise


@lru_cache(maxsize=8)
def _load_study(directory: Path, content: bytes, overrides: tuple | None) -> Study:
    metadata = storage.parse_metadata(directory.name, content)
    if metadata.problem:
        raise metadata.make_error()
    cohort = _load_cohort(
        storage.get_store(directory),
        metadata.file_index_key,
        metadata.scan_metadata_key,
        metadata.options.model_dump_json(),
    )
    options = cohort.options.drop_filters()
    if overrides is not None:
        where, ranges = map(dict, overrides)
        options = options.model_copy(
            update={"where": cohort.options.where | where, "ranges": cohort.options.ranges | ranges}
        )
    study = build_study(replace(cohort, options=options))
    return replace(
        study,
        name=metadata.name,
        simulated=metadata.simulated,
        demo=metadata.demo,
        inputs=() if metadata.simulated else study.inputs,
        report_directory=get_report_directory(metadata.id),
    )


@lru_cache(maxsize=4)
def _load_cohort(
    store: Store, file_index_key: str, scan_metadata_key: str, options_json: str
) -> Cohort:
    return build_cohort(
        store,
        storage.load_file_index(store, file_index_key),
        Options.model_validate_json(options_json),
        storage.load_scan_metadata(store, scan_metadata_key),
    )


def _normalize_name(name: str) -> str:
    return " ".join(name.split())[:MAX_NAME_LENGTH]
