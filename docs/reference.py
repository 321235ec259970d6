"""Writes the parameter tables of reference.md from the declarations: `python docs/reference.py`."""

from pathlib import Path
from typing import get_args

from fcdash.analyses import ANALYSES, get_analysis
from fcdash.features.measures import MEASURES, STATES
from fcdash.study.options import Options
from fcdash.validation import get_literal_values

PAGE = Path(__file__).with_suffix(".md")
MARKER = "<!-- docs/reference.py writes everything below this line. -->"
SIGNS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def list_limits(annotation, metadata=()):
    """List the numeric bounds of a field, including those on a member of a union."""
    limits = [
        f"{sign} {getattr(rule, bound)}"
        for rule in metadata
        for bound, sign in SIGNS.items()
        if getattr(rule, bound, None) is not None
    ]
    for part in get_args(annotation):
        limits += list_limits(part, getattr(part, "metadata", ()))
    return limits


def format_row(name, field):
    choices = [*MEASURES, STATES] if name == "measure" else get_literal_values(field.annotation)
    values = [f"`{value}`" for value in choices] + list_limits(field.annotation, field.metadata)
    default = "" if field.default in (None, (), {}) else f"`{field.default}`"
    return f"| `{name}` | {default} | {', '.join(values)} | {field.description} |"


def format_table(rows):
    return "\n".join(["| Keyword | Default | Values | Meaning |", "|---|---|---|---|", *rows])


def generate_reference():
    options = [format_row(name, field) for name, field in Options.model_fields.items()]
    parts = ["## Keywords of `load`", format_table(options)]
    first_analysis = {}  # a keyword is described once, under the first analysis that has it
    for name in ANALYSES:
        analysis = get_analysis(name)
        new_rows, shared = [], {}
        for keyword, field in analysis.parameters.model_fields.items():
            row = format_row(keyword, field)
            if first_analysis.setdefault(row, name) == name:
                new_rows.append(row)
            else:
                shared.setdefault(first_analysis[row], []).append(f"`{keyword}`")
        summary = analysis.docstring.split("\n\n")[0]
        if analysis.tables:
            summary += f"\nTables: {', '.join(f'`{table}`' for table in analysis.tables)}."
        parts += [f"## `{name}`", summary]
        if new_rows:
            parts.append(format_table(new_rows))
        parts += [f"As in [`{to}`](#{to}): {', '.join(same)}." for to, same in shared.items()]
    return "\n\n".join([PAGE.read_text().partition(MARKER)[0] + MARKER, *parts]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(generate_reference())
