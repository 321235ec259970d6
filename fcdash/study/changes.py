"""Change a stored study's files and options, with a preview and an undo history."""

from collections.abc import Callable, Collection
from typing import Any

from fcdash.errors import InputError
from fcdash.study import file_changes, storage
from fcdash.study.inputs import read_inputs
from fcdash.study.load import group_inputs_by_role
from fcdash.study.revisions import RevisionBuilder
from fcdash.study.storage import Revision, StudyMetadata

MAX_HISTORY_LENGTH = 20

# Returns the alternative revisions that follow a base revision, the recommended one first.
type Change = Callable[[RevisionBuilder, Revision], list[Revision]]


def add_files(
    study_id: str,
    series: Any = None,
    participants: Any = None,
    *,
    tables: Any = None,
    regions: Any = None,
    preview: bool = False,
) -> str:
    """Add or replace scans and tables. With `preview`, the change awaits `apply_pending`."""

    def add_inputs(builder: RevisionBuilder, base: Revision) -> list[Revision]:
        metadata = storage.read_metadata(study_id)
        if metadata.simulated:
            raise InputError("A simulated study takes no files. Start a new study with them.")
        if len(metadata.pending) > 1:
            raise _make_pending_error()
        inputs = group_inputs_by_role(series, participants, tables, regions)
        return builder.add_files(base, read_inputs(builder.store, inputs, keep_paths=False))

    return _make_change(study_id, add_inputs, preview)


def remove_files(study_id: str, files: Collection[str], *, preview: bool = False) -> str:
    def remove_records(builder: RevisionBuilder, base: Revision) -> list[Revision]:
        file_index = file_changes.remove_files(builder.get_file_index(base), files)
        return [builder.build_revision(base, file_index, {}, "Remove the files")[0]]

    return _make_change(study_id, remove_records, preview)


def set_options(study_id: str, *, preview: bool = False, **changes: Any) -> str:
    """Change some options and keep the others, so that concurrent changes are all kept."""
    return _make_change(study_id, lambda builder, base: builder.set_options(base, changes), preview)


def exclude_scans(study_id: str, scans: Collection[str]) -> str:
    def extend_exclusions(builder: RevisionBuilder, base: Revision) -> list[Revision]:
        exclude = dict.fromkeys([*base.options.exclude, *scans])
        return builder.set_options(base, {"exclude": list(exclude)})

    return _make_change(study_id, extend_exclusions, preview=False)


def add_column(study_id: str, name: str, values: Any, measure: str | None = None) -> str:
    """Store a derived column; the arguments are those of `Study.add_column`."""

    def extend_columns(builder: RevisionBuilder, base: Revision) -> list[Revision]:
        study = builder.build_study(builder.get_file_index(base), base.options.drop_filters())
        columns = study.add_column(name, values, measure).options.derived_columns
        return builder.set_options(base, {"derived_columns": columns})

    return _make_change(study_id, extend_columns, preview=False)


def apply_pending(study_id: str, revision_key: str) -> str:
    """Apply the pending alternative whose `key` is `revision_key`."""
    with storage.open_transaction(study_id) as (store, metadata):
        revision = next((r for r in metadata.pending if r.key == revision_key), None)
        if revision is None:
            raise InputError("This change is no longer pending: it was altered in another tab.")
        storage.write_metadata(store, metadata, _apply_revision(metadata, revision))
    return study_id


def discard_pending(study_id: str) -> str:
    with storage.open_transaction(study_id) as (store, metadata):
        storage.write_metadata(store, metadata, metadata.replace_fields(pending=()))
    return study_id


def undo_change(study_id: str) -> str:
    """Restore the files and options from before the last change."""
    with storage.open_transaction(study_id) as (store, metadata):
        if metadata.pending:
            raise _make_pending_error()
        if not metadata.history:
            raise InputError("There is no change to undo.")
        *history, previous = metadata.history
        revision = RevisionBuilder(store, metadata.revision).restore_revision(previous)
        restored = metadata.replace_fields(**dict(revision), history=tuple(history))
        storage.write_metadata(store, metadata, restored)
    return study_id


def clear_history(study_id: str) -> str:
    """Delete the undo history, and with it the replaced and removed files."""
    with storage.open_transaction(study_id) as (store, metadata):
        storage.write_metadata(store, metadata, metadata.replace_fields(history=()))
    return study_id


def _make_change(study_id: str, change: Change, preview: bool) -> str:
    """Apply `change`, or with `preview` add it to the pending change."""
    with storage.open_transaction(study_id) as (store, metadata):
        if metadata.pending and not preview:
            raise _make_pending_error()
        builder = RevisionBuilder(store, metadata.revision, metadata.pending)
        revisions_by_key = {builder.current.key: builder.current}
        for base in metadata.pending or [builder.current]:
            for revision in change(builder, base):
                revisions_by_key.setdefault(revision.key, revision)
        _, *revisions = revisions_by_key.values()  # those that differ from the current one
        # A study that cannot be analysed has nothing to preview the change against.
        if revisions and not (preview and metadata.n_scans):
            updated = _apply_revision(metadata, revisions[0])
        else:
            updated = metadata.replace_fields(pending=tuple(revisions))
        storage.write_metadata(store, metadata, updated)
    return study_id


def _apply_revision(metadata: StudyMetadata, revision: Revision) -> StudyMetadata:
    # Without its scan metadata, the previous revision keeps no cleaned copy of the scans on disk.
    previous = metadata.revision.replace_fields(scan_metadata_key="")
    history = (*metadata.history, previous)[-MAX_HISTORY_LENGTH:]
    return metadata.replace_fields(**dict(revision), pending=(), history=history)


def _make_pending_error() -> InputError:
    return InputError("Another change is pending. Apply or discard it on the Data page first.")
