"""The record of everything that an import excluded, imputed or assumed."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from fcdash.errors import InputError
from fcdash.formatting import format_list

MAX_LISTED_NAMES = 12
MAX_LISTED_REASONS = 24
MAX_REASONS_IN_ERROR = 6


@dataclass
class ImportLog:
    excluded: dict[str, str] = field(default_factory=dict)  # scan or file -> reason
    ignored: dict[str, str] = field(default_factory=dict)  # file that is not a scan -> reason
    filtered: dict[str, str] = field(default_factory=dict)  # scan -> failed condition
    notes: list[str] = field(default_factory=list)
    non_feature_columns: list[str] = field(default_factory=list)  # guessed from name or values

    def copy(self) -> ImportLog:
        return replace(
            self, excluded=dict(self.excluded), ignored=dict(self.ignored), notes=list(self.notes)
        )

    def format_notes(self) -> tuple[str, ...]:
        """Return the whole log as sentences: exclusions, assumptions, then ignored files."""
        return (*self._format_excluded(), *dict.fromkeys(self.notes), *self._format_ignored())

    def make_error(self, message: str) -> InputError:
        """Return an error of `message` and the reasons why no scan remains."""
        reasons = self._format_excluded() or self._format_ignored()
        return InputError(" ".join([message, *reasons[:MAX_REASONS_IN_ERROR]]))

    def _format_excluded(self) -> list[str]:
        groups = _group_by_reason(self.excluded)
        sentences = [
            f"Excluded {format_list(names, MAX_LISTED_NAMES)}: {reason}."
            for reason, names in groups[:MAX_LISTED_REASONS]
        ]
        if remaining := [name for _, names in groups[MAX_LISTED_REASONS:] for name in names]:
            sentences.append(f"Also excluded: {format_list(remaining, MAX_LISTED_NAMES)}.")
        return sentences

    def _format_ignored(self) -> list[str]:
        groups = _group_by_reason(self.ignored)
        return [f"Not used: {format_list(files)} ({reason})." for reason, files in groups]


def _group_by_reason(reasons: dict[str, str]) -> list[tuple[str, list[str]]]:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    return list(names.items())
