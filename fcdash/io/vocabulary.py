"""Patterns for column names. Within a pattern, the likelier alternatives come first."""

import re
from collections.abc import Iterable
from functools import lru_cache

MISSING_MARKERS = frozenset(
    {"", "n/a", "na", "nan", "-nan", "null", "<na>", ".", "-"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"}
)
MISSING_CODES = (-9999, -999)  # not applied to time series, which may take these values

ROLE_PATTERNS = {
    "label": "diagnosis|dxgroup|dx|group|label|class|diag|diagnosticgroup|researchgroup|condition"
    "|status|cohort|dx.*|.*diagnosis.*|group(id|name|label|code)",
    "person": "participantid|participant|subjectid|subjid|subid|subject|personid|person|patientid"
    "|subj|sub|ptid|rid|eid|srcsubjectid|subjectkey|subjectname|patient|pid|recordid",
    "site": "site|siteid|sitename|scanner|scannerid|cent(er|re)(id)?|batch|scanner.*",
    "session": "session|sessionid|ses|visit|visitid|viscode|wave|timepoint"
    "|eventname|redcapeventname",
    "age": "age|ageatscan|age(in)?(years|yrs|months)|interviewage|scanage|ageat.*",
    "sex": "sex|gender|sexatbirth",
    "motion": "meanfd|funcmeanfd|fdmean|motion|fd|meanframewisedisplacement|.*meanfd.*|headmotion",
    "family": "familyid|family|famid|fid|relfamilyid"
    "|family(no|number|code)|(twin)?pair(id|no)|twinpair",
}
SCAN_ID = "scanid|scan|scanname|fileid|file|filename|id|imageid|[lr]haparc.*|measure(volume|mean)"
SESSION_OR_RUN = f"{ROLE_PATTERNS['session']}|run|runid"
WITHIN_PERSON = f"{SESSION_OR_RUN}|task|acq"
ANY_ID = f"{SCAN_ID}|{ROLE_PATTERNS['person']}"
SCAN_METADATA = "|".join(
    [SCAN_ID, WITHIN_PERSON, *ROLE_PATTERNS.values(), "handedness|repetitiontime"]
)
REPETITION_TIME = "repetitiontime|tr|(tr|repetitiontime)m?(s|secs?|seconds)"
SECONDS = "time|times|timesec(onds)?|timems|seconds|secs?|onset"
TIME_INDEX = (
    f"{SECONDS}|t|tr|timepoint|timestamp|volume|vol|frame|index|idx|sample|subbrick|unnamed0\\d*"
)
REGION = "name|regionname|roiname|labelname|region|roi|parcel|label|labels|node|structure"
NETWORK = "network|networkname|networklabel|netname|yeo7|yeo17|yeo|system|community|lobe"
TOTALS = "(grand)?totals?|sum|mean|average"
NUISANCE = (
    "(trans|rot)[xyz].*|framewisedisplacement|(std)?dvars|rmsd|(csf|whitematter|globalsignal)"
    "(derivative1)?(power2)?|csfwm|wm|[atcw]compcor\\d+|cosine\\d+|(motion|nonsteadystate)?outlier\\d*"
)
CLINICAL = (
    "bmi|height|weight|(years(of)?)?edu(cation)?(years)?|(fs|[fvp])?iq|(illness)?duration|durill"
    "|ageofonset|cpz|apoe4?|(mmse|moca|cdr|adas|ados|panss|hamd|hdrs|bdi|updrs).*"
)
WHOLE_BRAIN = (
    "icv|etiv|.*meanthickness.*|average(fa|md|ad|rd)|[lr](surfarea|thickness)|.*whitesurfarea.*"
    "|brainseg.*|estimatedtotalintracranialvol|supratentorial.*|totalgrayvol|subcortgrayvol"
    "|([lr]h)?(cortex|(cerebral|cortical)whitematter)vol|maskvol.*|([lr]h)?surfaceholes|s?tiv"
    "|(segmentedtotal)?intracranialvol|ventriclechoroidvol"
)
# Searched in a matrix's lower-case path.
FISHER_Z = r"fisher|matrixz|(^|/)z/|(?<![a-z0-9])(f?z|zfc|r2z|rtoz|arctanh)(?![a-z0-9])[^/]*$"


@lru_cache(maxsize=1 << 16)
def matches_name(name: str, pattern: str) -> bool:
    """Return whether `name`, without case and punctuation, matches all of `pattern`."""
    return re.fullmatch(pattern, re.sub(r"[\W_]", "", name.casefold())) is not None


def find_name_indices(names: Iterable[str], pattern: str) -> tuple[int, ...]:
    """Return the indices of the `names` that match `pattern`."""
    return _find_name_indices(tuple(names), pattern)


@lru_cache(maxsize=32)  # hundreds of files share one header
def _find_name_indices(names: tuple[str, ...], pattern: str) -> tuple[int, ...]:
    return tuple(index for index, name in enumerate(names) if matches_name(name, pattern))


def find_name(names: Iterable[str], pattern: str) -> str | None:
    """Return the name that matches the earliest alternative of `pattern`, if any does."""
    candidates = [name for name in names if matches_name(name, pattern)]
    for alternative in re.findall(r"(?:\([^)]*\)|[^|(])+", pattern) if candidates else ():
        for name in candidates:
            if matches_name(name, alternative):
                return name
    return None


def parse_bids_entities(path: str) -> dict[str, str]:
    """Return the BIDS key-value pairs of `path`; the file name's override its directories'."""
    return dict(re.findall(r"(?<![A-Za-z0-9])([a-z]+)-([A-Za-z0-9]+)", path))


def deduplicate_names(names: Iterable[str]) -> list[str]:
    """Return `names` with a number appended to each repeat, as in "a", "a (2)"."""
    counts: dict[str, int] = {}
    unique_names = []
    for name in names:
        counts[name] = counts.get(name, 0) + 1
        unique_names.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return unique_names
