"""Pair scans with the files that describe them: sidecars, confounds and outliers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

from fcdash.io.records import FileRecord
from fcdash.io.sources import get_directory, split_filename
from fcdash.io.variants import strip_variants
from fcdash.io.vocabulary import parse_bids_entities

# A file with one of these entities describes only the scans that have the same value.
ACQUISITION_ENTITIES = ("sub", "ses", "task", "acq", "run", "dir", "rec", "feature")
CONTENT_WORDS = re.compile(
    r"[_.-]?(desc-)?(confounds|motion|nuisance|timeseries|regressors|bold|rois?|ts)", re.IGNORECASE
)
MAX_SIBLINGS = 32  # a name that more scans share, such as rest.csv, does not identify a person
LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")

type Words = tuple[str, ...]


class Scopes:
    """The scope of a file is the nearest directory above it that contains scans.

    So one site's files never describe another's scans, while fmriprep/ describes xcp_d/ beside it.
    """

    def __init__(self, scan_files: Iterable[str]) -> None:
        self.directories = {d for file in scan_files for d in list_parent_directories(file)}

    def find_scope(self, file: str) -> str:
        return next((d for d in list_parent_directories(file) if d in self.directories), "")

    def is_in_scope(self, scan_file: str, file: str) -> bool:
        return self.find_scope(file) in list_parent_directories(scan_file)


class SidecarIndex:
    """Finds the files for a scan: by name, by BIDS entities, or alone in its directory."""

    def __init__(self, records: list[FileRecord], scopes: Scopes, scan_files: list[str]) -> None:
        # These two are keyed by the record's scope too.
        self.by_name: dict[tuple[str, Words], list[FileRecord]] = defaultdict(list)
        self.by_subject: dict[tuple[str, str | None], list[FileRecord]] = defaultdict(list)
        self.by_directory: dict[str, list[FileRecord]] = defaultdict(list)
        for record in records:
            scope, entities = scopes.find_scope(record.file), normalize_entities(record.file)
            if name := _get_base_name(record.file):
                self.by_name[scope, name].append(record)
            else:
                self.by_directory[get_directory(record.file)].append(record)
            if "sub" in entities or (record.kind == "sidecar" and (entities or not name)):
                self.by_subject[scope, entities.get("sub")].append(record)
        self.siblings: dict[object, set[str]] = defaultdict(set)
        self.names_by_prefix: dict[Words, set[Words]] = defaultdict(set)
        for file in scan_files if records else ():
            self.siblings[_get_sibling_key(file)].add(file)
            for prefix in (prefixes := _list_name_prefixes(file)):
                self.names_by_prefix[prefix].add(prefixes[0])

    def list_ambiguous_files(self) -> list[str]:
        """Return the files whose name is a prefix of several scans' names and equal to none."""
        return [
            record.file
            for (_, name), records in self.by_name.items()
            if len(scan_names := self.names_by_prefix.get(name, ())) > 1 and name not in scan_names
            for record in records
            if not get_acquisition_entities(record.file)
        ]

    def find_records(self, scan_file: str) -> list[FileRecord]:
        """Return the records that apply to the scan, the most specific first."""
        if not (self.by_name or self.by_directory):
            return []
        directory, entities = get_directory(scan_file), normalize_entities(scan_file)
        name, parents = _get_base_name(scan_file), list_parent_directories(scan_file)
        siblings = self.siblings[_get_sibling_key(scan_file)]

        def is_for_sibling(file: str) -> bool:
            """Return whether `file` names another scan of the person, as sub-01_pre.json does."""
            return 1 < len(siblings) <= MAX_SIBLINGS and any(
                _count_shared_words(file, sibling) > _count_shared_words(file, scan_file)
                for sibling in siblings
            )

        def select_applicable(records: Iterable[FileRecord]) -> list[FileRecord]:
            return [
                record
                for record in records
                if normalize_entities(record.file).items() <= entities.items()
                and not is_for_sibling(record.file)
            ]

        def find_in_scope[K](
            index: dict[tuple[str, K], list[FileRecord]], key: K
        ) -> list[FileRecord]:
            return select_applicable(r for scope in parents for r in index.get((scope, key), ()))

        def compute_rank(record: FileRecord) -> tuple:
            is_same_name = _get_base_name(record.file) == name
            return (
                is_same_name and get_directory(record.file) == directory,
                len(get_acquisition_entities(record.file)),
                "confounds" in split_filename(record.file)[0],  # rather than motion alone
                len(set(record.file.split("/")[:-1]) & set(directory.split("/"))),
                is_same_name,
                len(candidates) > 1 and _count_shared_words(record.file, scan_file),
                record.shape[1],
            )

        candidates = find_in_scope(self.by_subject, None)
        if "sub" in entities:
            candidates += find_in_scope(self.by_subject, entities["sub"])
        same_name = find_in_scope(self.by_name, name)
        for prefix in () if same_name else _list_name_prefixes(scan_file):
            scan_names = self.names_by_prefix.get(prefix, set())
            if len(scan_names) == 1 or prefix == _get_base_name(strip_variants(scan_file)):
                same_name = same_name or find_in_scope(self.by_name, prefix)
        candidates += [r for r in same_name if get_directory(r.file) == directory]
        if len(others := select_applicable(self.by_directory.get(directory, [])) or same_name) == 1:
            candidates += others
        return sorted(candidates, key=compute_rank, reverse=True)


@lru_cache(maxsize=4096)
def get_acquisition_entities(path: str) -> dict[str, str]:
    return {
        key: value.lstrip("0") if key == "run" else value
        for key, value in parse_bids_entities(path).items()
        if key in ACQUISITION_ENTITIES
    }


@lru_cache(maxsize=4096)
def normalize_entities(path: str) -> dict[str, str]:
    """Return the acquisition entities without case and leading zeros: ses-01 equals ses-1."""
    return {key: _normalize_text(value) for key, value in get_acquisition_entities(path).items()}


def list_parent_directories(path: str) -> list[str]:
    """Return the directories above `path`, from its own to the root, which is ""."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in reversed(range(len(parts)))]


def _get_sibling_key(scan_file: str) -> object:
    """Return a key that is equal for scans with equal entities, and a subject or equal names."""
    entities = normalize_entities(scan_file)
    return frozenset(entities.items()), "sub" in entities or _get_base_name(scan_file)


def _list_name_prefixes(scan_file: str) -> list[Words]:
    """Return P01_rest and P01 for P01_rest_aal116.csv, and none for a name with a BIDS subject."""
    if "sub" in get_acquisition_entities(scan_file):
        return []
    name = _get_base_name(strip_variants(scan_file))
    return [name[:end] for end in range(len(name), 0, -1)]


def _count_shared_words(path: str, other_path: str) -> tuple[int, int]:
    """Return the number of shared words without leading zeros, and the number with them."""
    words, other_words = _count_words(path), _count_words(other_path)
    return (words[0] & other_words[0]).total(), (words[1] & other_words[1]).total()


@lru_cache(maxsize=256)
def _count_words(path: str) -> tuple[Counter[str], Counter[str]]:
    text = f"{get_directory(path)}/{CONTENT_WORDS.sub('', split_filename(path)[0])}"
    return Counter(_split_words(_normalize_text(text))), Counter(_split_words(text))


def _get_base_name(path: str) -> Words:
    return _split_words(_normalize_text(CONTENT_WORDS.sub("", split_filename(path)[0])))


def _split_words(text: str) -> Words:
    return tuple(re.findall(r"[^\W_]+", text))


def _normalize_text(text: str) -> str:
    return LEADING_ZEROS.sub("", text.casefold())
