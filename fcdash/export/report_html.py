"""A report as one HTML file that needs no network."""

from base64 import b64encode
from datetime import date
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from fcdash.export.headings import format_title
from fcdash.export.record import ResultRecord
from fcdash.export.report import Report
from fcdash.study.model import Study

_templates = Environment(
    loader=PackageLoader("fcdash.export"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_html(report: Report, study: Study) -> str:
    is_interactive = any(panel.html for panels in report.layout for panel in panels)
    return _templates.get_template("report.html").render(
        report=report,
        study=study,
        date=date.today(),
        plotly=get_plotlyjs() if is_interactive else "",
        list_settings=_list_settings,
        format_title=format_title,
        encode_data_url=encode_data_url,
    )


def encode_data_url(svg: bytes) -> str:
    """Return a URL for an <img>, in which an SVG image can run no script."""
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"


def _list_settings(record: ResultRecord) -> list[tuple[str, str]]:
    settings = []
    for name, value in record.step.parameters.items():
        if value is None and record.chosen.get(name) is not None:
            settings.append((name, f"{record.chosen[name]} (automatic)"))
        elif value not in (None, []):
            settings.append((name, _format_value(value)))
    options = record.step.options.items()
    return settings + [(f"study: {name}", _format_value(value)) for name, value in options if value]


def _format_value(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key} = {_format_value(item)}" for key, item in value.items())
    return ", ".join(map(_format_value, value)) if isinstance(value, list) else str(value)
