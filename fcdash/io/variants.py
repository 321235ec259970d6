"""Variants of the same scans (atlases, pipelines, filters, tasks), and patterns that select one."""

import re
from collections import Counter, defaultdict
from fnmatch import fnmatchcase

from fcdash.io.layouts import LAYOUTS
from fcdash.io.records import FileRecord
from fcdash.io.sources import get_directory, split_filename
from fcdash.io.vocabulary import parse_bids_entities

COMMON_VARIANTS = (
    r"(aal|cc|schaefer|power|gordon|glasser|dosenbach|shen|craddock|brainnetome|difumo)_?\d{2,4}"
    r"|aal|schaefer|gordon|glasser|dosenbach|brainnetome|(no)?gsr|(un|non?)?filt(ered)?|bandpassed"
)
VARIANT_WORDS = re.compile(
    # A word may end before a digit only if its own pattern says so, as Athena's prefixes do.
    r"(?<![a-z0-9])(?:{})(?:(?![a-z0-9])|(?=\d{{7}}_))".format(
        "|".join([*filter(None, (layout.variant_pattern for layout in LAYOUTS)), COMMON_VARIANTS])
    ),
    re.IGNORECASE,
)
MAX_SUGGESTED_DIRECTORIES = 4

type Variant = tuple[str, ...]  # the words of a path that name it


def matches_pattern(path: str, pattern: str) -> bool:
    """Return whether `path` contains `pattern`, or with a leading "!" does not.

    A final digit ends the number: Schaefer100 does not match Schaefer1000.
    """
    if len(pattern) > 1 and pattern.startswith("!"):
        return not matches_pattern(path, pattern[1:])
    ending = "[!0-9]*" if pattern[-1].isdigit() else "*"
    return fnmatchcase(f"{path.casefold()} ", f"*{pattern.casefold()}{ending}")


def strip_variants(path: str) -> str:
    """Return `path` without the words that name an atlas, a pipeline or a filter."""
    return VARIANT_WORDS.sub("", path)


def list_tasks(records: list[FileRecord]) -> list[str]:
    files = (record.file for record in records if not record.explicit_name)
    return sorted({parse_bids_entities(file).get("task", "") for file in files} - {""})


def find_variant_patterns(
    records: list[FileRecord], all_records: list[FileRecord], *, by_task: bool = False
) -> list[str]:
    """Return a pattern per variant of `records`, or [] if they can be analysed together.

    Variants conflict if they share scans or have no dimension in common; with `by_task`, always.
    Each pattern selects its variant from `all_records`.
    """
    variants = _group_by_variant(records, by_task)
    if len(variants) < 2:
        return []
    counts = Counter(key for group in variants.values() for key in set(map(_get_scan_key, group)))
    lengths = [{n for record in group for n in record.shape} for group in variants.values()]
    if not by_task and max(counts.values()) == 1 and set.intersection(*lengths):
        return []
    kinds = {record.kind for record in records}
    candidates = [record for record in all_records if record.kind in kinds]
    all_variants = _group_by_variant(candidates, by_task)
    all_files, patterns = [record.file for record in candidates], []
    for words, group in variants.items():
        distinctive = [word for word in words if not all(word in other for other in all_variants)]
        preferred = "*".join(dict.fromkeys(distinctive))
        negations = [f"!{word}" for other in variants for word in other if word not in words]
        files = [record.file for record in group]
        if pattern := find_pattern(files, all_files, preferred, *negations[:1]) or preferred:
            patterns.append(pattern)
        else:  # files that name no variant
            directories = dict.fromkeys(get_directory(file) or file for file in files)
            patterns += list(directories)[:MAX_SUGGESTED_DIRECTORIES]
    return patterns


def find_pattern(
    files: list[str], all_files: list[str], preferred: str = "", fallback: str = ""
) -> str:
    """Return a pattern that selects exactly `files` from `all_files`, or "" if none is found."""
    tokens = zip(*(re.split(r"([/_.])", file) for file in files), strict=False)
    template = "".join(column[0] if len(set(column)) == 1 else "*" for column in tokens)
    is_one_directory = len(set(map(get_directory, files))) == 1
    delimited = [f"{preferred}[_./]", f"[_./]{preferred}"] if preferred else []
    patterns = [preferred, template.rpartition("/")[2], template, *delimited]
    for pattern in [*patterns, fallback if is_one_directory or "sub-" in files[0] else ""]:
        if pattern and {file for file in all_files if matches_pattern(file, pattern)} == set(files):
            return pattern
    return ""


def _group_by_variant(records: list[FileRecord], by_task: bool) -> dict[Variant, list[FileRecord]]:
    variants = defaultdict(list)
    for record in records:
        if not record.explicit_name:
            matches = [*VARIANT_WORDS.finditer(record.file)]
            if by_task:
                matches += re.finditer(r"task-[A-Za-z0-9]+", record.file)
            variants[tuple(m[0] for m in sorted(matches, key=re.Match.start))].append(record)
    return variants


def _get_scan_key(record: FileRecord) -> tuple[str, str]:
    stem = strip_variants(split_filename(record.file)[0])
    return re.sub(r"[\W_]+", " ", stem).strip(), record.part
