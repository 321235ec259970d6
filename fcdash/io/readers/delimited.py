"""Delimited text as a Sheet: the separator detected, and titles, comments and footers removed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

from charset_normalizer import from_bytes

from fcdash.errors import InputError
from fcdash.formatting import format_count
from fcdash.io.cells import (
    COMMA_DECIMAL,
    detect_decimal_separator,
    is_missing,
    normalize_number,
    parse_number,
)
from fcdash.io.readers.lines import (
    COMMENT,
    Line,
    count_cells,
    is_blank_line,
    is_data_line,
    is_mostly_text,
    split_comment,
    split_line,
    split_lines,
    trim_margins,
)
from fcdash.io.vocabulary import TOTALS, deduplicate_names, matches_name

SAMPLE_LINE_COUNT = 15
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
RULE_OR_UNIT = re.compile(r"-*|=+|[(\[]\D+[)\]]")


@dataclass(frozen=True)
class Sheet:
    """The lines of a table, split into cells on request."""

    lines: list[Line]
    separator: str | None  # None for runs of whitespace
    width: int
    note: str = ""

    @property
    def has_commented_header(self) -> bool:
        return bool(COMMENT.match(self.lines[0].text))

    @cached_property
    def first_row(self) -> list[str]:
        """A header may be commented out, or lack a cell above the row names, as R writes it."""
        text = self.lines[0].text
        split = split_comment if self.has_commented_header else split_line
        cells = self._trim_cells(split(text, self.separator))
        if all(cell.startswith("#") and not is_missing(cell) for cell in cells):
            cells = [cell[1:] for cell in cells]
        lacks_corner = len(cells) == self.width - 1 and is_mostly_text(cells, '"' in text)
        return ["", *cells] if lacks_corner else cells

    @cached_property
    def decimal_separator(self) -> str:
        texts = [line.text for line in _sample_evenly(self.lines)]
        required_character = '"' if self.separator == "," else ","
        if not any(required_character in text for text in texts):
            return "."
        return detect_decimal_separator(cell for text in texts for cell in self.split(text)[:100])

    def split(self, text: str) -> list[str]:
        return self._trim_cells(split_line(text, self.separator))

    def split_row(self, line: Line, *, pad: bool = False) -> list[str]:
        """Return exactly `width` cells. With `pad`, a row may omit its last cells."""
        cells = self.split(line.text)
        if len(cells) > self.width or (len(cells) < self.width and not pad):
            is_truncated = line == self.lines[-1] and len(cells) < self.width
            hint = "; the file seems to be truncated" if is_truncated else ""
            raise InputError(
                f"line {line.number} has {format_count(len(cells), 'value')} where the others "
                f"have {self.width}{hint}"
            )
        return cells + [""] * (self.width - len(cells))

    def sample_rows(self, count: int) -> list[list[str]]:
        """Return up to `count` complete rows after the first, spread over the table."""
        body = self._filled_body
        rows = (self.split(line.text) for line in _sample_evenly(body, count)[:count])
        return [row for row in rows if len(row) == self.width]

    def get_column_names(self, *, has_header: bool = True) -> list[str]:
        header = dict(enumerate(self.first_row if has_header else []))
        return deduplicate_names(header.get(i) or f"column {i + 1}" for i in range(self.width))

    def iterate_rows(self, *, has_header: bool = True) -> Iterator[list[str]]:
        """Yield the rows that are neither blank nor the header, in Python's number notation."""
        for line in self.lines[int(has_header) :]:
            cells = self.split_row(line, pad=self.separator is not None)
            if any(cells) and not (has_header and cells == self.first_row):
                yield self.normalize_numbers(cells)

    def normalize_numbers(self, cells: list[str]) -> list[str]:
        text = "".join(cells)
        if self.decimal_separator == "." and text.isascii() and not re.search("[, ']", text):
            return cells
        return [normalize_number(cell, self.decimal_separator) for cell in cells]

    def parse_number(self, cell: str) -> float | None:
        return parse_number(cell, self.decimal_separator)

    @cached_property
    def _filled_body(self) -> list[Line]:
        return [line for line in self.lines[1:] if not is_blank_line(line.text)]

    def _trim_cells(self, cells: list[str]) -> list[str]:
        return cells if any(cells[self.width :]) else cells[: self.width]


def decode_text(content: bytes) -> str:
    # Without a sample the first valid encoding wins; letter statistics misjudge tables.
    best_match = from_bytes(
        content,
        steps=1,
        chunk_size=0,
        threshold=99,
        cp_isolation=ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if best_match is None or "\0" in (text := str(best_match)):
        raise InputError("it holds binary data, not text")
    return text


def parse_sheet(text: str) -> Sheet:
    if not text.isascii():
        text = normalize("NFC", text).replace("\xa0", " ").replace("\ufeff", "")
    lines = split_lines(text)
    rows = [line.text for line in lines if is_data_line(line.text)]
    if not rows:
        raise InputError("it has no rows of data" if lines else "it is empty")
    separator = _detect_separator(sample := _sample_evenly(rows))
    widths = Counter(count_cells(row, separator) for row in sample)
    width = max(widths) if len(rows) == 2 else max(widths, key=lambda w: (widths[w], w))
    lines = trim_margins(lines, separator, width)
    if not lines:
        raise InputError("it holds no table")
    first_row = split_line(lines[0].text, separator)
    is_commented = COMMENT.match(lines[0].text)
    if is_commented or is_mostly_text(first_row):
        if not is_commented:  # rows typed by hand may omit their empty last cells
            width = max(width, len(first_row))
        second_row = split_line(lines[1].text, separator) if len(lines) > 2 else []
        if any(second_row) and all(map(RULE_OR_UNIT.fullmatch, second_row)):
            del lines[1]
    while width > 1 and separator and _is_last_column_empty(lines, separator, width):
        width -= 1
    if len(lines) > 2 and matches_name(label := split_line(lines[-1].text, separator)[0], TOTALS):
        return Sheet(lines[:-1], separator, width, f"the last row, {label}, is not data")
    return Sheet(lines, separator, width)


def _sample_evenly[T](items: Sequence[T], count: int = SAMPLE_LINE_COUNT) -> Sequence[T]:
    return items[:: max(1, len(items) // count)]


def _is_last_column_empty(lines: list[Line], separator: str, width: int) -> bool:
    return not any(any(split_line(line.text, separator)[width - 1 :]) for line in lines)


def _detect_separator(sample: Sequence[str]) -> str | None:
    rows = [re.sub(r'"[^"]*"', "x", row) if '"' in row else row for row in sample]
    for separator in "\t;|,":
        separated_rows = [row for row in rows if separator in row]
        if len(separated_rows) * 2 < len(rows):
            continue
        # Spaces between numbers separate them, even where tabs pad or commas mark decimals.
        words = separated_rows[-1].split()
        is_spaced = len(words) > 1 and all(_is_number(word, separator) for word in words[:20])
        if is_spaced and (separator == "," or len(words) > separated_rows[-1].count("\t") + 1):
            return None
        return separator
    return None


def _is_number(word: str, separator: str) -> bool:
    if separator == ",":
        return bool(COMMA_DECIMAL.fullmatch(word)) or parse_number(word) is not None
    return separator == "\t" and "." in word and parse_number(word) is not None
