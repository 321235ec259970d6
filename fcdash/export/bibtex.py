"""References as BibTeX."""

import re
from collections.abc import Collection

from fcdash.analyses.citations import CITATIONS

REFERENCE_PATTERN = re.compile(
    r"(?P<author>.+?) \((?P<year>\d{4})\)\. (?P<title>.+?(?:\?|(?=\. )))\.? (?P<venue>[^.,]+?)"
    r"(?: (?P<volume>\d{1,3})(?:\((?P<number>[^)]+)\))?)?(?:, (?P<pages>[\w-]+))?\."
    r"(?: doi:(?P<doi>\S+?)\.?(?= |$))?(?: (?P<note>.+))?"
)


def format_bibtex(references: Collection[str]) -> str:
    """Return an entry for each of `references`, which are values of CITATIONS."""
    entries = [_format_entry(key, text) for key, text in CITATIONS.items() if text in references]
    return "\n".join(sorted(entries))


def _format_entry(key: str, reference: str) -> str:
    if not (match := REFERENCE_PATTERN.fullmatch(reference)):
        raise ValueError(f"CITATIONS[{key!r}] is not in the form Authors (year). Title. Venue.")
    fields = match.groupdict()
    authors = [_format_author(name) for name in fields["author"].split(", ")]
    is_proceedings = not fields["volume"] and re.search(r"^Proc|\d", fields["venue"])
    fields["booktitle" if is_proceedings else "journal"] = fields.pop("venue")
    fields["author"] = " and ".join(authors)
    fields["title"] = f"{{{fields['title']}}}"  # the inner braces preserve capitals
    fields["pages"] = (fields["pages"] or "").replace("-", "--")
    lines = [
        f"  {name} = {{{value if name == 'doi' else re.sub(r'[&%#_]', r'\\\g<0>', value)}}},\n"
        for name, value in fields.items()
        if value
    ]
    surname = re.sub(r"[^a-z]", "", authors[0].partition(",")[0].lower())
    entry_type = "inproceedings" if is_proceedings else "article"
    return f"@{entry_type}{{{surname}{fields['year']}{key},\n{''.join(lines)}}}\n"


def _format_author(name: str) -> str:
    """Convert "Kriegel H-P" to "Kriegel, H.-P.", and "et al." to "others"."""
    if name == "et al.":
        return "others"
    surname, _, initials = name.rpartition(" ")
    if not initials.isupper():  # an organisation
        return f"{{{name}}}"
    return f"{surname}, {re.sub(r'\w', r'\g<0>. ', initials).replace(' -', '-').strip()}"
