"""Infer who was scanned from names that differ only in a run, session, visit or condition."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

# Parts that always mark a repeated scan: P01_run2, P01_ses-b, P01_post.
REPEAT_PART = re.compile(
    r"(?<![a-z])(?:(?:ses|run|task|acq|dir|echo|rec|cond|condition)-[a-z0-9]+"
    r"|(?:run|ses|sess|session|visit|wave|timepoint|tp|cond|condition|followup|fu)[-_ ]?\d+"
    r"|(?:pre|post)(?:[-_]?(?:op|test|treatment))?|baseline|follow[-_]?up|(?:re)?test"
    r"|eyes[-_]?(?:open|closed))(?![a-z])"
)
# Parts that may instead number people or name groups: control_scan01, AP_03, site2_7.
AMBIGUOUS_PART = re.compile(
    r"(?<![a-z])(?:(?:scan|rest|rep|time|day|week|month|year|[mrstvwy])[-_ ]?\d{1,2}(?!\d)"
    r"|rest|task|movie|sleep|awake|placebo|drug|sham|active|bl|on|off|eo|ec|lr|rl|ap|pa)(?![a-z])"
)
TRAILING_COUNTER = re.compile(r"(?<=\d)(?:[-_. ]\d|[-_. ]?[a-d])$")
SEPARATORS = "-_. "
MIN_PEOPLE_PER_REPEAT = 2  # for an ambiguous part: people, over the most scans of one person


def infer_people(
    names: Sequence[str], sexes: Sequence[str] | None = None, *, has_families: bool = False
) -> list[str]:
    """Return a person ID for each name: the name without the parts that mark a repeat.

    An ambiguous part is removed only if the result looks like many people with a few scans each,
    and gives no person two `sexes`; never with `has_families`, where it may number siblings. If no
    names merge, they are returned unchanged.
    """
    stems = [_remove_parts(name, REPEAT_PART) for name in names]
    for pattern, after_id in (
        (AMBIGUOUS_PART, True),
        (AMBIGUOUS_PART, False),
        (TRAILING_COUNTER, True),
    ):
        candidates = [_remove_parts(stem, pattern, after_id=after_id) for stem in stems]
        if not has_families and _is_plausible_grouping(stems, candidates, sexes):
            stems = candidates
    spellings = {stem.casefold(): stem for stem in stems}
    if len(spellings) == len({name.casefold() for name in names}):
        return list(names)
    return [spellings[stem.casefold()] for stem in stems]


def _remove_parts(name: str, pattern: re.Pattern[str], *, after_id: bool = False) -> str:
    """Remove matches of `pattern`; with `after_id`, the first number in `name` is never removed."""
    first_number = re.search(r"\d+", name) if after_id else None
    stem = name
    for match in reversed(list(pattern.finditer(re.sub("[A-Z]", lambda m: m[0].lower(), name)))):
        if not (first_number and match.start() <= first_number.start() < match.end()):
            stem = stem[: match.start()].rstrip(SEPARATORS) + stem[match.end() :]
    return stem.strip(SEPARATORS) or name


def _is_plausible_grouping(
    stems: list[str], people: list[str], sexes: Sequence[str] | None
) -> bool:
    scan_counts = Counter(people)
    sexes_by_person = defaultdict(set)
    for person, sex in zip(people, sexes or (), strict=False):
        sexes_by_person[person].update([sex] if sex else [])
    if len(scan_counts) == len(set(stems)):
        return False
    is_consistent = all(len(values) < 2 for values in sexes_by_person.values())
    return is_consistent and len(scan_counts) >= MIN_PEOPLE_PER_REPEAT * max(scan_counts.values())
