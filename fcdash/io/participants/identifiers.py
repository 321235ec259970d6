"""Find a table's IDs in scan names.

An ID matches when its tokens appear consecutively in the name. Leading zeros and a prefix such as
"sub-" are ignored, but an ID must extend to the end of a BIDS subject label.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache

from fcdash.io.vocabulary import MISSING_MARKERS, parse_bids_entities

type Tokens = tuple[str, ...]
# Each n-gram with the texts that contain it and, for a short number, its position in the text.
type NgramIndex = dict[Tokens, list[tuple[str, int | None]]]

SUBJECT_PREFIXES = {"sub", "subj", "subject", "participant"}
AMBIGUOUS_PREFIXES = {"s", "p"}  # subject and participant, or the initials of two groups
PREFIXES = SUBJECT_PREFIXES | AMBIGUOUS_PREFIXES | {"id"}
NON_ID_PREFIXES = {
    *("ses", "session", "visit", "wave", "run", "acq", "echo", "task", "site", "cc", "aal")
}
EXTENSION = re.compile(r"\.(csv|tsv|txt|1d|netts|mat|npy|nii(\.gz)?|xlsx)$", re.IGNORECASE)
AFTER_SUBJECT_PREFIX, AFTER_OTHER_PREFIX = -2, -1  # special positions
MAX_ID_TOKENS = 12
MAX_SHORT_NUMBER_DIGITS = 3


@lru_cache(maxsize=1 << 17)
def tokenize(text: str) -> Tokens:
    """Split `text` into lower-case words and numbers without leading zeros."""
    text = re.sub(r"^(\d+)\.0$", r"\1", EXTENSION.sub("", text))
    tokens = re.findall(r"\d+|[^\W\d_]+", text.casefold())
    return tuple(token.lstrip("0") or "0" for token in tokens)


def tokenize_label(text: str) -> Tokens:
    """Return the tokens of a session or run without its BIDS key, so that ses-02 equals 2."""
    return tokenize(re.sub(r"^(ses|run)-", "", text))


def contains_tokens(text: str, part: str) -> bool:
    """Return whether the tokens of `part` appear consecutively in `text`."""
    tokens = tokenize(part)
    return bool(tokens) and f" {' '.join(tokens)} " in f" {' '.join(tokenize(text))} "


def strip_prefix(tokens: Tokens) -> Tokens:
    return tokens[1:] if len(tokens) > 1 and tokens[0] in PREFIXES else tokens


def find_letter_prefix(number: str, text: str) -> str:
    """Return the letters directly before `number` in `text`: "px" for 3 in "sub-PX003"."""
    pairs = re.findall(r"([a-z]*)0*(\d+)", text.casefold())
    return next((letters for letters, digits in pairs if digits == number), "")


class ScanNameIndex:
    """Scan names and directories, indexed by every n-gram of tokens that could be an ID."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        self.paths = paths

    @cached_property
    def name_index(self) -> NgramIndex:
        return _build_ngram_index({scan: scan for scan in self.paths})

    @cached_property
    def directory_index(self) -> NgramIndex:
        directories = {scan: path.rpartition("/")[0] for scan, path in self.paths.items()}
        return _build_ngram_index(directories, min_texts_to_filter=1)

    def find_rows(self, ids: list[str]) -> dict[str, list[int]]:
        """Return, for each matched scan, the indices of the most specific `ids` in its name."""
        rows_by_id: dict[str, list[int]] = defaultdict(list)
        for row, identifier in enumerate(ids):
            if identifier.casefold() not in MISSING_MARKERS:
                rows_by_id[identifier].append(row)
        rows_by_scan = {scan: rows_by_id[scan] for scan in self.paths if scan in rows_by_id}
        if len(rows_by_scan) == len(self.paths):
            return rows_by_scan
        rows_by_scan = self._match_bids_labels(rows_by_id) | rows_by_scan
        for index in self.name_index, self.directory_index:
            ids_by_scan = defaultdict(list)
            for identifier, scan in _find_ids(index, rows_by_id):
                # Where names hold the IDs, the 2 of batch2/sub-05.csv is not one.
                is_spurious = (
                    index is not self.name_index
                    and len(rows_by_scan) > (0 if "sub-" in scan else len(self.paths) / 2)
                    and len("".join(strip_prefix(tokenize(identifier)))) <= MAX_SHORT_NUMBER_DIGITS
                )
                if scan not in rows_by_scan and not is_spurious:
                    ids_by_scan[scan].append(identifier)
            for scan, candidates in ids_by_scan.items():
                best_ids = _select_best_ids(candidates, scan)
                rows_by_scan[scan] = [row for best in best_ids for row in rows_by_id[best]]
        if not rows_by_scan:  # the IDs may contain the scan names instead
            id_index = _build_ngram_index({identifier: identifier for identifier in rows_by_id})
            for scan, identifier in _find_ids(id_index, self.paths):
                rows_by_scan.setdefault(scan, []).extend(rows_by_id[identifier])
        return rows_by_scan

    def _match_bids_labels(self, rows_by_id: Mapping[str, list[int]]) -> dict[str, list[int]]:
        """Match IDs without their punctuation, as BIDS writes NDAR_INV01 as sub-NDARINV01."""
        rows_by_label: dict[str, list[int]] = defaultdict(list)
        for identifier, rows in rows_by_id.items():
            if not (identifier.isalnum() or "." in identifier or identifier.startswith("sub-")):
                rows_by_label[re.sub(r"[\W_]", "", identifier.casefold())] += rows
        if not rows_by_label:
            return {}
        return {
            scan: rows_by_label[label.casefold()]
            for scan, path in self.paths.items()
            if (label := parse_bids_entities(f"{path}/{scan}").get("sub"))
            and label.casefold() in rows_by_label
        }


def _build_ngram_index(texts: Mapping[str, str], min_texts_to_filter: int = 2) -> NgramIndex:
    """Index `texts` by n-gram. One that all texts share is an ID only after a subject prefix."""
    index: NgramIndex = defaultdict(list)
    for key, text in texts.items():
        for ngram, position in _iter_ngrams(text):
            index[ngram].append((key, position))
    if len(texts) < min_texts_to_filter:
        return index
    for ngram, hits in index.items():
        if len(hits) >= len(texts) and not _has_subject_prefix(ngram, texts[hits[0][0]]):
            text_counts = Counter(position for _, position in set(hits))
            hits[:] = [hit for hit in hits if text_counts[hit[1]] < len(texts)]
    return index


def _iter_ngrams(text: str) -> Iterator[tuple[Tokens, int | None]]:
    """Yield each n-gram; a short number comes with its position among the text's numbers."""
    tokens = tokenize(text)
    ends_inside_label = range(0)
    if label := re.search(r"(?<![A-Za-z0-9])sub-([A-Za-z0-9]+)", text):
        label_start = len(tokenize(text[: label.start(1)]))
        ends_inside_label = range(label_start + 1, label_start + len(tokenize(label[1])))
    for start, token in enumerate(tokens):
        previous = tokens[start - 1] if start else ""
        if previous in NON_ID_PREFIXES and token.isdigit():
            continue
        position = None
        if token.isdigit() and len(token) <= MAX_SHORT_NUMBER_DIGITS:
            if previous in SUBJECT_PREFIXES:
                position = AFTER_SUBJECT_PREFIX
            elif previous in PREFIXES:
                position = AFTER_OTHER_PREFIX
            else:
                position = sum(map(str.isdigit, tokens[:start]))
        for end in range(start + 1, min(start + MAX_ID_TOKENS, len(tokens)) + 1):
            if end not in ends_inside_label:
                yield tokens[start:end], position if end == start + 1 else None


def _has_subject_prefix(ngram: Tokens, text: str) -> bool:
    return any(contains_tokens(text, " ".join([prefix, *ngram])) for prefix in SUBJECT_PREFIXES)


def _find_ids(index: NgramIndex, ids: Iterable[str]) -> list[tuple[str, str]]:
    """Return each (ID, text) pair in which the text contains the ID.

    A name such as s7_2 has several short numbers. The ID is the one after a subject prefix, or
    else the one at the position that matches the most distinct IDs.
    """
    hits = []
    for identifier in ids:
        tokens = tokenize(identifier.rpartition("/")[2])
        hits += [
            (identifier, text, position)
            for text, position in index.get(strip_prefix(tokens), ())
            if not _has_conflicting_prefix(tokens, text)
        ]
    id_positions = {(identifier, position) for identifier, _, position in hits}
    id_counts = Counter(position for _, position in id_positions if position is not None)
    scores = {
        position: (position == AFTER_SUBJECT_PREFIX, id_count, position == AFTER_OTHER_PREFIX)
        for position, id_count in id_counts.items()
    }
    accepted = {None, *(key for key, score in scores.items() if score == max(scores.values()))}
    pairs = ((identifier, text) for identifier, text, position in hits if position in accepted)
    return list(dict.fromkeys(pairs))


def _has_conflicting_prefix(id_tokens: Tokens, text: str) -> bool:
    """Return whether `text` is of another group: P01 matches sub-01, but neither C01 nor S01."""
    if len(id_tokens) < 2 or id_tokens[0] not in AMBIGUOUS_PREFIXES:
        return False
    letters = find_letter_prefix(id_tokens[1], text)
    is_neutral = letters in {"", *PREFIXES - AMBIGUOUS_PREFIXES}
    return not is_neutral and not letters.endswith(id_tokens[0])


def _select_best_ids(ids: list[str], scan: str) -> list[str]:
    """Return the most specific of the `ids` that `scan` contains."""

    def score_id(identifier: str) -> tuple[int, bool, bool, bool]:
        tokens = strip_prefix(tokenize(identifier))
        is_subject_label = tokens == tokenize(parse_bids_entities(scan).get("sub", ""))
        is_long = len("".join(tokens)) > MAX_SHORT_NUMBER_DIGITS
        is_verbatim = re.search(rf"(?<!\d){re.escape(identifier)}(?!\d)", scan, re.IGNORECASE)
        return len(tokens), is_subject_label, is_long, bool(is_verbatim)

    if len(ids) == 1:
        return ids
    best_score = max(map(score_id, ids))
    return [identifier for identifier in ids if score_id(identifier) == best_score]
