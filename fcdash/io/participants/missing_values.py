"""Missing-value codes that depend on their column, as SPSS, ADNI and ADHD-200 tables have them."""

import re
from collections.abc import Mapping

MISSING_WORDS = re.compile(
    r"pending|withheld|unknown|missing|refused|declined|prefer not to (say|answer)|don'?t know"
    r"|not (available|applicable|assessed|collected|known|recorded|reported)|n\.a\.?|\?+",
    re.IGNORECASE,
)
NEGATIVE_CODES: set[float] = {-4, -7, -8, -9, -66, -77, -88, -99, -666, -777, -888}
POSITIVE_CODES = {77, 88, 97, 98, 99, 555, 777, 888, 997, 998, 999, 7777, 8888, 9999, 99999}
CODES = [-1, *NEGATIVE_CODES, *POSITIVE_CODES]
MIN_CODE_RATIO = 3  # of a positive code to the largest other value
MAX_AGE = 130  # years
TOP_CODED = re.compile(r"(?:>=?|≥)\s*(\d+)|(\d+)\s*(?:\+|or older|and over)", re.IGNORECASE)


def find_missing_codes(numbers: Mapping[str, float | None], role: str | None) -> list[str]:
    """Return the cells that are missing-value codes; `numbers` maps each cell to its value.

    A number is a code only where it lies outside the range of the column's other values.
    """
    words = [cell for cell, number in numbers.items() if number is None]
    missing_words = list(filter(MISSING_WORDS.fullmatch, words))
    if role == "site":  # 99 may well be a site's number
        return missing_words
    levels = {number for number in numbers.values() if number is not None}
    others = levels.difference(CODES)
    codes: set[float] = set()
    if role in ("age", "motion"):
        codes = {level for level in levels if level < 0}
    elif min(others, default=0) >= 0 and (len(others) > 1 or len(words) > len(missing_words)):
        # -1 is a real level beside 0, as in contrast codes and change scores.
        codes = NEGATIVE_CODES if 0 in levels and -4 not in levels else NEGATIVE_CODES | {-1}
    if len(others) > 1 or (role and (others or words)):
        threshold = MIN_CODE_RATIO * max(map(abs, others), default=0)
        if role == "age" and threshold > 0:  # 77 is a real age among young adults too
            threshold = max(threshold, MAX_AGE)
        codes = codes | {code for code in POSITIVE_CODES if code >= threshold}
    return missing_words + [cell for cell, number in numbers.items() if number in codes]


def parse_top_coded(cell: str) -> float | None:
    """Return 89 for "89+" or ">89", as de-identified tables give high ages; otherwise None."""
    match = TOP_CODED.fullmatch(cell)
    return float(match[1] or match[2]) if match else None
