"""Escaped HTML for a result's text and short tables."""

from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from fcdash.analyses.result import Result
from fcdash.formatting import format_count
from fcdash.study.model import Study
from fcdash.web.grids import describe_columns, describe_truncation, format_rows, limit_columns

MAX_TABLE_ROWS = 200

_environment = Environment(
    loader=PackageLoader("fcdash.web"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_template(name: str, **values: Any) -> str:
    return _environment.get_template(name).render(values).strip()


def render_text(part: str, result: Result) -> str:
    """Render the `answer`, `headline`, `findings` or `notes` of `result`."""
    import_notes = result.study.notes
    notes = [note for note in result.notes if note not in import_notes]
    import_summary = f"{format_count(len(import_notes), 'note')} on the import"
    if excluded_count := len(result.study.exclusions):
        import_summary += (
            f", which excluded {format_count(excluded_count, 'scan or file', 'scans or files')}"
        )
    return render_template(
        "result.html", part=part, result=result, notes=notes, import_summary=import_summary
    )


def render_table(table: pd.DataFrame, study: Study) -> str:
    displayed_table = limit_columns(table.iloc[:MAX_TABLE_ROWS])
    return render_template(
        "table.html",
        columns=describe_columns(displayed_table, study),
        rows=format_rows(displayed_table),
        note=describe_truncation(table, MAX_TABLE_ROWS),
    )
