"""Read a study's files into its store, and index them."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any

from fcdash.errors import InputError
from fcdash.io.atlases import ATLASES, fetch_atlas
from fcdash.io.copies import compute_corner_checksums
from fcdash.io.limits import check_import_size, check_scan_count
from fcdash.io.readers.tables import LARGE_FILE_BYTES
from fcdash.io.reading import is_read_whole, may_be_scan, read_source
from fcdash.io.records import READER_VERSION, FileIndex, FileRecord, InputFile, ParsedFile, Role
from fcdash.io.sources import Source, collect_sources
from fcdash.runtime.hashing import compute_file_hash
from fcdash.runtime.parallel import Backend, map_parallel
from fcdash.runtime.settings import get_settings, use_settings
from fcdash.study.store import Store

MIN_THREAD_FILE_BYTES = 200_000  # on average; smaller files spend their time holding the GIL
MAX_CACHED_LABELS = 16
MIN_PROCESS_FILES = 500  # fewer do not repay the start of a process


def read_inputs(store: Store, inputs: Mapping[Role, Any], *, keep_paths: bool = True) -> FileIndex:
    """Read the input of each role into `store`, a few files at a time."""
    records: list[FileRecord] = []
    input_files: dict[tuple[Role, object], InputFile] = {}
    # This reads the environment once. It is outermost, so that `results` closes within it.
    with use_settings(get_settings()), ExitStack() as stack:
        sources = [
            (source, role)
            for role, value in inputs.items()
            if value is not None
            for source in _collect_sources(value, role, stack)
        ]
        sizes = [source.size for source, role in sources if is_read_whole(source, role)]
        check_import_size(sum(sizes))
        check_scan_count(sum(role == "series" and may_be_scan(s) for s, role in sources))
        scan_count = 0
        results = stack.enter_context(closing(_store_sources(store, sources, sizes)))
        for (source, role), (added, file_hash) in zip(sources, results, strict=True):
            if added and added[-1].kind == "failed" and role in ("participants", "regions"):
                raise InputError(f"{source.name} could not be read: {added[-1].note}.")
            records += added
            scan_count += sum(record.kind in ("series", "matrix") for record in added)
            check_scan_count(scan_count)
            is_used = any(record.kind not in ("ignored", "failed") for record in added)
            if is_used and (role, source.disk_file) not in input_files:
                input_files[role, source.disk_file] = _describe_input(
                    source, role, keep_paths, file_hash
                )
    return FileIndex(items=tuple(records), inputs=tuple(input_files.values()))


def _collect_sources(value: Any, role: Role, archives: ExitStack) -> list[Source]:
    is_bare_name = isinstance(value, str) and set(value).isdisjoint("./\\")
    if role == "regions" and is_bare_name and not Path(value).exists():
        return [Source(value, data=fetch_atlas(value))]
    return collect_sources(value, role, archives)


def _store_sources(
    store: Store, sources: list[tuple[Source, Role]], sizes: list[int]
) -> Generator[tuple[list[FileRecord], str]]:
    """Yield each source's records in order, and its file's SHA-256 if that was read at once."""
    label_keys: dict[tuple[str, ...], str] = {}  # most scans share their labels

    def write_labels(labels: tuple[str, ...]) -> str:
        key = label_keys.get(labels) or store.write_json(labels)
        if len(label_keys) < MAX_CACHED_LABELS:
            label_keys[labels] = key
        return key

    def store_source(item: tuple[Source, Role]) -> tuple[list[FileRecord], str]:
        source, role = item
        source, file_hash = _preload_source(source, role)
        origin = {"file": source.name, "role": role, "explicit_name": source.explicit_name}
        records = [
            FileRecord.model_validate(_store_content(store, write_labels, parsed) | origin)
            for parsed in read_source(source, role)
        ]
        return records, file_hash

    # An open archive cannot be pickled, and arrays are stored faster than they are sent.
    is_picklable = all(s.is_file or (role != "series" and not s.disk_file) for s, role in sources)
    return map_files(store_source, sources, "Reading files", sizes, is_picklable=is_picklable)


def _preload_source(source: Source, role: Role) -> tuple[Source, str]:
    """Read a small file once, for its reader and for its SHA-256."""
    if source.is_file and source.size <= LARGE_FILE_BYTES and is_read_whole(source, role):
        with suppress(OSError):  # the reader reports it
            content = source.read()
            return replace(source, open=partial(BytesIO, content)), sha256(content).hexdigest()
    return source, ""


def map_files[T, R](
    function: Callable[[T], R],
    items: Sequence[T],
    progress_label: str,
    sizes: Sequence[int],
    *,
    is_picklable: bool = False,
    is_thread_safe: bool = True,
) -> Generator[R]:
    """Yield function(item) in order: on processes if many, or on threads if large in bytes."""
    backend: Backend = "sequential"
    if is_picklable and len(items) >= MIN_PROCESS_FILES:
        backend = "processes"
    elif is_thread_safe and sum(sizes) > MIN_THREAD_FILE_BYTES * len(sizes):
        backend = "threads"
    unit_bytes = 10 * max(sizes, default=1)
    yield from map_parallel(
        function, items, progress_label, unit_bytes, backend=backend, is_local=True
    )


def _store_content(
    store: Store, write_labels: Callable[[tuple[str, ...]], str], parsed: ParsedFile
) -> dict[str, Any]:
    """Store the arrays and text of `parsed`, and return its fields with keys in their place."""
    fields = vars(parsed) | {
        "reader_version": READER_VERSION,
        "values": "" if parsed.values is None else store.write_array(parsed.values),
        "shape": (0, 0) if parsed.values is None else parsed.values.shape,
        "columns": write_labels(tuple(parsed.columns)) if parsed.columns else "",
        "rows": write_labels(tuple(parsed.rows)) if parsed.rows else "",
        "text": store.write_json(parsed.text) if parsed.text else "",
    }
    if parsed.kind == "series" and parsed.values is not None:
        fields["corner_checksums"] = compute_corner_checksums(parsed.values)
    return fields


def _describe_input(source: Source, role: Role, keep_path: bool, file_hash: str) -> InputFile:
    if file := source.disk_file:
        path = str(file.argument) if keep_path else ""
        return InputFile(role, file.name, file_hash or compute_file_hash(file.path), path)
    if role == "regions" and source.name in ATLASES:
        return InputFile(role, source.name, "", source.name)
    return InputFile(role, f"{role} passed in Python", "")
