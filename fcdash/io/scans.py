"""From a FileIndex to named Scans: one variant, each acquisition once, with its sidecars."""

from collections import Counter, defaultdict

from fcdash.errors import Keyword
from fcdash.formatting import format_count, format_list
from fcdash.io.copies import drop_copies, drop_format_copies
from fcdash.io.import_log import ImportLog
from fcdash.io.layouts import find_layout
from fcdash.io.layouts.base import has_pattern
from fcdash.io.layouts.xcpd import OUTLIERS_FILE
from fcdash.io.records import AmbiguousInputError, ContentStore, FileIndex, FileRecord, Scan
from fcdash.io.sidecars import Scopes, SidecarIndex, normalize_entities
from fcdash.io.sources import split_filename
from fcdash.io.variants import find_variant_patterns, list_tasks, matches_pattern, strip_variants
from fcdash.io.vocabulary import deduplicate_names

REREAD_LAYOUTS = ("AFNI", "CONN", "XCP-D")  # version 1 did not store all that these rules need


def find_scans(
    store: ContentStore, index: FileIndex, match: str | None, log: ImportLog, *, allow_tasks: bool
) -> dict[str, Scan]:
    """Return the time series, or else the matrices, whose paths contain `match`, by name.

    Several tasks are ambiguous unless `allow_tasks` is set or `match` mentions the task.
    """
    _log_file_notes(index, match, log)
    all_records = index.select_records("series", "matrix")
    records = _select_matching(all_records, match, log)
    if index.predates_layouts:
        records = drop_format_copies(store, records, log)
        _log_repeated_acquisitions(store, records, log)
    else:
        records = drop_copies(store, records, log)
        allow_tasks |= any(record.reader_version == 1 for record in records)
        by_task = not allow_tasks and "task-" not in (match or "") and len(list_tasks(records)) > 1
        candidates = [record for record in all_records if record.file not in log.ignored]
        _check_single_variant(records, candidates, by_task)
    _log_layouts(records, log)
    scopes = Scopes([] if index.predates_layouts else [record.file for record in all_records])
    unreadable = [r for r in index.select_records("failed") if has_pattern(r.file, OUTLIERS_FILE)]
    files = [] if index.predates_layouts else _list_acquisition_files(records, all_records, log)
    indices = [
        SidecarIndex(index.select_records("sidecar"), scopes, files),
        SidecarIndex(index.select_records("confounds"), scopes, files),
        SidecarIndex(index.select_records("outliers") + unreadable, scopes, files),
    ]
    for sidecar_index in indices:
        reason = "its name matches several scans; name it after one of them"
        log.ignored |= dict.fromkeys(sidecar_index.list_ambiguous_files(), reason)
    names = _build_scan_names(records)
    scans = {name: _build_scan(r, indices) for name, r in zip(names, records, strict=True)}
    for name, scan in scans.items():
        if scan.outliers in unreadable and scan.record.kind == "series":
            log.excluded[name] = "its outliers file could not be read"
    return scans


def _list_acquisition_files(
    selected: list[FileRecord], all_records: list[FileRecord], log: ImportLog
) -> list[str]:
    """Return the selected files, and the deselected ones that are not variants of those."""
    files = [record.file for record in selected]
    kinds, known_files = {record.kind for record in selected}, {*files, *log.ignored}
    others = [r.file for r in all_records if r.kind in kinds and r.file not in known_files]
    keys = set(map(strip_variants, files if others else ()))
    return files + [file for file in others if strip_variants(file) not in keys]


def _build_scan(record: FileRecord, indices: list[SidecarIndex]) -> Scan:
    """Take each property from the most specific file that gives it."""
    sidecars, confounds, outliers = (index.find_records(record.file) for index in indices)
    # The outliers of concatenated runs do not apply to one run.
    outliers = [
        file
        for file in outliers
        if normalize_entities(file.file) == normalize_entities(record.file)
    ]
    return Scan(
        record,
        tr=next((file.tr for file in [*sidecars, record] if file.tr), None),
        motion=next((file.motion for file in [*confounds[:1], *sidecars] if file.motion), None),
        filter=next((file.filter for file in sidecars if file.filter), None),
        confounds=next(iter(confounds), None),
        outliers=next(iter(outliers), None),
        dummy_volume_count=sidecars[0].dummy_volume_count if sidecars else 0,
    )


def _log_repeated_acquisitions(
    store: ContentStore, records: list[FileRecord], log: ImportLog
) -> None:
    """Name the copies and variants that a new import would drop or ask about."""
    copy_log = ImportLog()
    drop_copies(store, records, copy_log)
    if repeats := list(copy_log.ignored) or find_variant_patterns(records, records):
        log.notes.append(
            f"Some acquisitions count more than once ({format_list(repeats, 3)}), as an earlier "
            "fcdash stored them. Import the files again, or select one variant with match."
        )


def _log_layouts(records: list[FileRecord], log: ImportLog) -> None:
    layouts = [(find_layout(record.file, record.pipeline), record) for record in records]
    for name, count in Counter(layout.name for layout, _ in layouts if layout).items():
        log.notes.append(f"Layout: {name} ({format_count(count, 'scan')}).")
    for layout, record in layouts:
        if layout and record.reader_version == 1 and layout.name in REREAD_LAYOUTS:
            log.notes.append(
                f"An earlier fcdash read these files without {layout.name}'s rules. Import them "
                "again to apply those."
            )


def _log_file_notes(index: FileIndex, match: str | None, log: ImportLog) -> None:
    files_by_note: dict[str, list[str]] = defaultdict(list)
    for record in index.items:
        if record.kind == "failed" and (not match or matches_pattern(record.file, match)):
            log.excluded[record.file] = record.note
        elif record.kind in ("ignored", "failed"):
            log.ignored[record.file] = record.note
        elif record.note:
            files_by_note[record.note].append(record.file)
    for note, files in files_by_note.items():
        log.notes.append(f"{format_list(dict.fromkeys(files), 3)}: {note}.")


def _select_matching(
    records: list[FileRecord], match: str | None, log: ImportLog
) -> list[FileRecord]:
    selected = [record for record in records if not match or matches_pattern(record.file, match)]
    if records and not selected:
        if log.excluded:
            raise log.make_error(f"The files that match {match!r} could not be read.")
        raise AmbiguousInputError(
            t"No scan's path matches {match!r}; one path is {records[0].file}. Change "
            t"{Keyword('match')}.",
            "match",
            find_variant_patterns(records, records),
        )
    if len(selected) < len(records):
        count = format_count(len(selected), "scan")
        log.notes.append(f"{count} of {len(records):,} match {match!r}.")
    if series := [record for record in selected if record.kind == "series"]:
        matrices = [record.file for record in selected if record.kind == "matrix"]
        log.ignored |= dict.fromkeys(matrices, "a connectivity matrix, beside time series")
    return series or selected


def _check_single_variant(
    records: list[FileRecord], all_records: list[FileRecord], by_task: bool
) -> None:
    if patterns := find_variant_patterns(records, all_records, by_task=by_task):
        subject = "tasks" if by_task else "atlases or pipelines"
        hint = " A pattern with 'task-*' keeps every task." if by_task else ""
        raise AmbiguousInputError(
            t"These files hold several {subject}: {format_list(patterns, 8)}. Choose one with "
            t"{Keyword('match')}, such as '{patterns[0]}'.{hint}",
            "match",
            patterns,
        )


def _build_scan_names(records: list[FileRecord]) -> list[str]:
    names = _build_file_labels(list(dict.fromkeys(r.file for r in records if not r.explicit_name)))

    def get_name(record: FileRecord) -> str:
        is_named_part = not record.explicit_name and not record.part.isdigit()
        if record.part and len(names) == 1 and (is_named_part or record.evidence == "structure"):
            return record.part
        return "_".join(filter(None, [record.explicit_name or names[record.file], record.part]))

    return deduplicate_names(map(get_name, records))


def _build_file_labels(files: list[str]) -> dict[str, str]:
    """Name each file after its stem, and after its directories where stems repeat."""
    stems = {file: split_filename(file)[0] for file in files}
    stem_count = len(set(stems.values()))
    if stem_count == len(files):
        return stems
    directories = {
        file: [split_filename(d)[0] if d.lower().endswith(".zip") else d for d in parts[:-1]]
        for file in files
        if (parts := file.split("/"))
    }
    shared = set.intersection(*map(set, directories.values()))
    names = {}
    for file, stem in stems.items():
        words = [directory for directory in directories[file] if directory not in shared]
        if stem_count > 1 or not words:
            words = [*(word for word in words if word not in stem.split("_")), stem]
        names[file] = "_".join(words)
    return names
