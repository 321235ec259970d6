"""Evaluate a change to a stored study's files or options as a new Revision."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from fcdash.errors import InputError
from fcdash.formatting import format_list
from fcdash.io.records import AmbiguousInputError, FileIndex
from fcdash.study import storage
from fcdash.study.cleaning import ScanMetadata
from fcdash.study.cohort import build_cohort
from fcdash.study.effects import describe_effects, describe_option_changes, list_changed_options
from fcdash.study.file_changes import list_merges
from fcdash.study.model import Study
from fcdash.study.option_migration import migrate_options
from fcdash.study.options import Options
from fcdash.study.selection import build_study
from fcdash.study.storage import Revision
from fcdash.study.store import StorageError, Store


@dataclass
class RevisionBuilder:
    """Builds revisions that follow `current`, cleaning each scan at most once."""

    store: Store
    current: Revision
    pending: Sequence[Revision] = ()

    def set_options(self, base: Revision, changes: Mapping[str, Any]) -> list[Revision]:
        title = base.title
        if base.file_index_key == self.current.file_index_key:
            names = list_changed_options(
                self.current.options, base.options.replace_fields(**changes)
            )
            title = f"Change {format_list(f'“{Options.model_fields[n].title}”' for n in names)}"
        return [self.build_revision(base, self.get_file_index(base), changes, title)[0]]

    def restore_revision(self, revision: Revision) -> Revision:
        """Return a revision from the history with its scan metadata computed again."""
        if revision.problem:
            return revision
        _, scan_keys = self._build_study_with_keys(self.get_file_index(revision), revision.options)
        return revision.replace_fields(scan_metadata_key=self._write_scan_metadata(scan_keys))

    def add_files(self, base: Revision, additions: FileIndex) -> list[Revision]:
        """Return each valid way to add the files, those that match more scans to rows first."""
        study = self._load_study(base)
        join = study.import_summary.join if study else None
        candidates, errors = [], {}
        merges = list(list_merges(self.store, self.get_file_index(base), additions, join))
        file_actions = [merge.file_action for merge in merges]
        for merge in merges:
            actions = " and ".join(filter(None, [merge.file_action, merge.table_action]))
            title = actions[:1].upper() + actions[1:] or "Add the files"
            try:
                revision, new_study = self.build_revision(base, merge.file_index, {}, title)
            except StorageError:
                raise
            except InputError as error:
                errors[title] = error
                continue
            rank = file_actions.index(merge.file_action), -_count_matched_scans(new_study)
            candidates.append((rank, revision))
        if not candidates:
            raise next(iter(errors.values()))
        candidates = [pair for pair in candidates if not pair[1].problem] or candidates
        notices = [f"“{title}” is not possible: {error}" for title, error in errors.items()]
        return [
            revision.replace_fields(notices=(*revision.notices, *notices[:1]))
            for _, revision in sorted(candidates, key=lambda pair: pair[0])
        ]

    def build_revision(
        self, base: Revision, file_index: FileIndex, changes: Mapping[str, Any], title: str
    ) -> tuple[Revision, Study | None]:
        """Apply `changes` to the options of `base`, with other files.

        A change that breaks a working study is refused, unless new files are merely ambiguous.
        """
        revision = Revision(
            title=title,
            options=base.options.replace_fields(**changes),
            file_index_key=self.store.write_json(file_index.model_dump()),
            notices=() if base is self.current else base.notices,
        )
        try:
            study, scan_keys, notices = self._build_with_migration(base, file_index, changes)
        except StorageError:
            raise
        except InputError as error:
            has_new_files = file_index != self.get_file_index(base)
            is_resolvable = has_new_files and isinstance(error, AmbiguousInputError)
            has_data = file_index.select_records("series", "matrix", "features")
            if not has_data or (base.n_scans and not is_resolvable):
                raise
            return _record_problem(revision, error), None
        effects = describe_option_changes(self.current.options, revision.options)
        if self._current_study:
            effects += describe_effects(self._current_study, study)
        revision = revision.replace_fields(
            options=study.options,
            scan_metadata_key=self._write_scan_metadata(scan_keys),
            n_scans=len(study.scans),
            n_regions=len(study.regions),
            effects=tuple(effects),
            notices=(*revision.notices, *notices),
        )
        return revision, study

    def get_file_index(self, revision: Revision) -> FileIndex:
        return storage.load_file_index(self.store, revision.file_index_key)

    def build_study(self, file_index: FileIndex, options: Options) -> Study:
        return self._build_study_with_keys(file_index, options)[0]

    @cached_property
    def _scan_metadata(self) -> dict[str, ScanMetadata]:
        keys = [revision.scan_metadata_key for revision in (self.current, *self.pending)]
        return dict(ChainMap(*(storage.load_scan_metadata(self.store, key) for key in keys)))

    @cached_property
    def _current_study(self) -> Study | None:
        if self.current.n_scans:
            with suppress(InputError):  # the change may be what repairs the study
                return self.build_study(self.get_file_index(self.current), self.current.options)
        return None

    def _load_study(self, revision: Revision) -> Study | None:
        if revision is self.current or not revision.n_scans:
            return self._current_study
        return self.build_study(self.get_file_index(revision), revision.options)

    def _write_scan_metadata(self, keys: list[str]) -> str:
        return self.store.write_json({key: self._scan_metadata[key].model_dump() for key in keys})

    def _build_with_migration(
        self, base: Revision, file_index: FileIndex, changes: Mapping[str, Any]
    ) -> tuple[Study, list[str], list[str]]:
        """Build the study, adapting the options of `base` if need be; also return the notices."""
        try:
            return *self._build_study_with_keys(
                file_index, base.options.replace_fields(**changes)
            ), []
        except InputError as error:
            if not base.n_scans or isinstance(error, StorageError):
                raise
        build_previous = partial(self.build_study, self.get_file_index(base))
        build_next = partial(self.build_study, file_index)
        options, notices = migrate_options(base.options, changes, build_previous, build_next)
        return *self._build_study_with_keys(file_index, options), notices

    def _build_study_with_keys(
        self, file_index: FileIndex, options: Options
    ) -> tuple[Study, list[str]]:
        """Return the study, and the keys of its scans' metadata."""
        cohort = build_cohort(self.store, file_index, options, self._scan_metadata)
        self._scan_metadata.update(cohort.metadata_cache)
        return build_study(cohort), list(cohort.metadata_cache)


def _count_matched_scans(study: Study | None) -> int:
    return len(study.import_summary.join.ids) if study and study.import_summary.join else 0


def _record_problem(revision: Revision, error: InputError) -> Revision:
    if isinstance(error, AmbiguousInputError):
        revision = revision.replace_fields(ambiguous_option=error.option, choices=error.choices)
    return revision.replace_fields(problem=str(error), problem_parts=error.parts)
