"""Lines of delimited text: split into cells, and told apart from titles, comments and footers."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from fcdash.errors import InputError
from fcdash.io.cells import is_missing, parse_number
from fcdash.io.vocabulary import ANY_ID, find_name

OPEN_QUOTE = re.compile(r'(?:^|[,;\t])"(?:[^"]|"")*$')
COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|%|//|```)")  # but not a spreadsheet's #DIV/0!
BLANK_CHARACTERS = ',;\t "'


@dataclass(slots=True)
class Line:
    number: int  # in the file, from 1
    text: str


def split_lines(text: str) -> list[Line]:
    """Return the non-empty lines, joining those that a quoted cell spans."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    numbered_lines = enumerate(_iterate_lines(text.rstrip("\x1a")), 1)
    if '"' not in text:
        return [Line(number, line) for number, line in numbered_lines if line.strip(" ")]
    lines: list[Line] = []
    is_in_quotes = False
    for number, line in numbered_lines:
        if is_in_quotes:
            start = lines.pop()
            number, line = start.number, f"{start.text} {line}"
        if line.strip(" "):
            lines.append(Line(number, line))
        is_in_quotes = line.count('"') % 2 == 1 and bool(OPEN_QUOTE.search(line))
    if is_in_quotes:
        raise InputError(f"the quotation mark on line {lines[-1].number} is never closed")
    return lines


def _iterate_lines(text: str) -> Iterator[str]:
    """Yield text.split("\\n"); `find` scans long lines several times faster than `split`."""
    start = 0
    while (end := text.find("\n", start)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]


def split_line(text: str, separator: str | None) -> list[str]:
    if '"' in text:
        text = text if separator else text.strip().replace("\t", " ")
        cells = next(csv.reader([text], delimiter=separator or " ", skipinitialspace=True))
    else:
        cells = text.split(separator)
    is_padded = " " in text or (separator != "\t" and "\t" in text)
    return list(map(str.strip, cells)) if is_padded else cells


def split_comment(text: str, separator: str | None) -> list[str]:
    """Split a commented header. NumPy marks the line, and C-PAC every cell."""
    text = re.sub(r"^\s*(#+|%+|//) *", "", text)
    for boundary in {separator or " ", "\t"}:
        text = text.replace(f"{boundary}#", boundary)
    return split_line(text, separator)


def count_cells(text: str, separator: str | None) -> int:
    if '"' in text:
        return len(split_line(text, separator))
    return text.count(separator) + 1 if separator else len(text.split())


def is_blank_line(text: str) -> bool:
    return text[0] in BLANK_CHARACTERS and not text.strip(BLANK_CHARACTERS)


def is_data_line(text: str) -> bool:
    return text[0] in "-0123456789" or not (COMMENT.match(text) or is_blank_line(text))


def is_mostly_text(cells: list[str], is_quoted: bool = False) -> bool:
    filled = [cell for cell in cells[:20] if not is_missing(cell)]
    word_count = sum(parse_number(c) is None and parse_number(c, ",") is None for c in filled)
    return bool(filled) and (word_count * 2 > len(filled) or is_quoted)


def trim_margins(lines: list[Line], separator: str | None, width: int) -> list[Line]:
    """Return the table without the titles above it, the footers below it and comments within."""
    start, end = 0, len(lines)
    while start < end and _is_title(lines[start].text, separator, width):
        start += 1
    while end > start + 1 and _is_footer(lines[end - 1].text, separator, width):
        end -= 1
    table = [
        line
        for line in lines[start:end]
        if is_data_line(line.text)
        or (is_blank_line(line.text) and count_cells(line.text, separator) >= width)
    ]
    if not table:
        return table
    return _recover_leading_rows(lines[:start], table[0], separator, width) + table


def _recover_leading_rows(
    titles: list[Line], first_line: Line, separator: str | None, width: int
) -> list[Line]:
    """Return the `titles` that belong to the table: a commented header, or censored volumes."""
    if not titles:
        return []
    first_row = split_line(first_line.text, separator)
    if is_mostly_text(first_row):  # a header such as "#,id,group" looks like a comment
        names = split_comment(titles[-1].text, separator)
        has_ids = find_name(names, ANY_ID) and not find_name(first_row, ANY_ID)
        return titles[-1:] if len(names) == width > 1 and has_ids else []
    end = len(titles)
    while end and is_blank_line(titles[end - 1].text):
        end -= 1
    blank_rows = [line for line in titles[end:] if count_cells(line.text, separator) >= width]
    if end and COMMENT.match(titles[end - 1].text):
        names = split_comment(titles[end - 1].text, separator)
        if sum(map(bool, names)) >= max(2, width - bool(separator)) and not any(names[width:]):
            return [titles[end - 1], *blank_rows]
    is_numeric_header = all(cell.isdigit() for cell in first_row[1:] if cell)
    return [] if end or is_numeric_header else blank_rows


def _is_title(text: str, separator: str | None, width: int) -> bool:
    if not is_data_line(text):
        return True
    cells = split_line(text, separator)
    filled = [cell for cell in cells if cell]
    if not filled or is_missing(cells[0]) or not is_mostly_text(filled[:1]):
        return False
    is_narrow = len(filled) <= width / 2 and (len(filled) < width - 1 or len(cells) < width)
    is_sentence = separator is None and not width - 1 <= len(cells) <= width
    return is_narrow or (is_sentence and is_mostly_text(cells))


def _is_footer(text: str, separator: str | None, width: int) -> bool:
    if not is_data_line(text):
        return True
    cells = [cell for cell in split_line(text, separator) if cell]
    words = " ".join(cells).split()
    is_single_cell = len(cells) == 1 if separator else len(cells) != width
    return width > 1 and is_single_cell and len(words) > 1 and is_mostly_text(words[:1])
