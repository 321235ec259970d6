"""Numbers and lists as they read in a sentence."""

from collections.abc import Iterable
from typing import SupportsInt


def format_count(count: SupportsInt, noun: str, plural: str = "") -> str:
    """Return "1 scan" or "1,200 scans"; `plural` gives an irregular plural."""
    return f"{int(count):,} {noun if count == 1 else plural or noun + 's'}"


def format_number(value: float, spec: str = ".2f") -> str:
    """Return `value` with a typographic minus sign, and no sign on zero."""
    return f"{value:z{spec}}".replace("-", "−")


def format_percent(share: float) -> str:
    return f"{share:.0%}"


def format_p_value(p: float) -> str:
    if p < 0.001:
        return "p < 0.001"
    return f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def format_list(items: Iterable[object], max_items: int = 5) -> str:
    """Return "a, b and c", or "a, b and 7 more" past `max_items`."""
    words = [str(item) for item in items]
    if len(words) > max_items:
        words[max_items - 1 :] = [f"{len(words) - max_items + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
