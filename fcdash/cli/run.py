"""`fcdash run`: every keyword of `load` and of the analysis is a flag of the same name."""

import inspect
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import typer
from pydantic import BaseModel

from fcdash.analyses import get_analysis
from fcdash.analyses.base import Analysis
from fcdash.analyses.result import Result
from fcdash.cli.options import Dpi, Figures, IncludeData, Width, create_typer, show_progress
from fcdash.datasets.demos import demo as load_demo
from fcdash.errors import InputError
from fcdash.export.directory import check_output_directory, parse_figure_formats, write_results
from fcdash.export.printing import ExportSize, ImageFormat
from fcdash.export.recipe import PanelSource, Recipe
from fcdash.study.load import apply_options, load
from fcdash.study.model import Study
from fcdash.study.options import Options
from fcdash.study.workspace import open_study
from fcdash.validation import get_literal_values, is_list_field, validate_model

# Repeatable flags whose values may contain commas.
UNSPLIT_FLAGS = {
    "where": "COLUMN=VALUE",
    "holdout": "COLUMN=VALUE",
    "reference": "COLUMN=VALUE",
    "ranges": "COLUMN=LOW:HIGH",
    "column_names": "COLUMN=NAME",
}
METAVARS = UNSPLIT_FLAGS | {"group_names": "COLUMN:CODE=NAME"}


@dataclass(frozen=True)
class Output:
    """Where and how to write results."""

    directory: Path
    formats: list[ImageFormat]
    size: ExportSize
    include_data: bool

    @classmethod
    def from_flags(
        cls, out: Path, figures: str, width: float, dpi: int, include_data: bool
    ) -> Self:
        size = validate_model(ExportSize, {"width": width, "dpi": dpi})
        return cls(out, parse_figure_formats(figures), size, include_data)

    def write_results(
        self, results: Mapping[str, Result], layout: Sequence[Sequence[PanelSource]] = ()
    ) -> Recipe:
        return write_results(
            results, self.directory, self.formats, self.size, self.include_data, layout
        )


def build_command(name: str) -> typer.Typer:
    """Return the command for the analysis `name`."""
    analysis = get_analysis(name)

    def run_command(
        series: Annotated[
            list[Path] | None, typer.Argument(help="Time series: files, directories or zips.")
        ] = None,
        participants: Annotated[Path | None, typer.Option(help="The participants table.")] = None,
        tables: Annotated[
            list[Path] | None, typer.Option(help="A feature table; repeatable.")
        ] = None,
        regions: Annotated[str | None, typer.Option(help="The region table or atlas.")] = None,
        demo: Annotated[str | None, typer.Option(help="A simulated study.")] = None,
        study: Annotated[str | None, typer.Option(help="The ID of a dashboard study.")] = None,
        out: Annotated[Path, typer.Option(help="The directory for the results.")] = Path("results"),
        figures: Figures = "",
        width: Width = 183,
        dpi: Dpi = 300,
        include_data: IncludeData = False,
        **flags: Any,
    ) -> None:
        output = Output.from_flags(out, figures, width, dpi, include_data)
        files = {
            "series": series,
            "participants": participants,
            "tables": tables,
            "regions": regions,
        }
        options = {
            key: _parse_flag(key, value) for key, value in flags.items() if value is not None
        }
        keywords = {
            key: options.pop(key) for key in analysis.parameters.model_fields if key in options
        }
        parameters = validate_model(analysis.parameters, keywords)
        check_output_directory(out, analysis.tables)
        with show_progress():
            result = analysis.run(_load_study(files, demo, study, options), parameters)
            output.write_results({"": result})
        _print_result(result, out)

    _add_model_flags(run_command, analysis)
    app = create_typer()
    app.command(help=analysis.docstring.split("\n\n")[0], no_args_is_help=True)(run_command)
    return app


def _add_model_flags(command: Any, analysis: Analysis) -> None:
    """Replace `**flags` in the signature of `command` with one option for each model field."""
    *common_flags, _ = inspect.signature(command).parameters.values()
    model_flags = {
        name: _build_flag(model, name)
        for model in (Options, analysis.parameters)
        for name, field in model.model_fields.items()
        if field.json_schema_extra != {"flag": False}
    }
    flags = [*common_flags, *model_flags.values()]
    command.__signature__ = inspect.Signature(flags)
    command.__annotations__ = {flag.name: flag.annotation for flag in flags}


def _build_flag(model: type[BaseModel], name: str) -> inspect.Parameter:
    """Declare an option that takes text, which the model converts and validates."""
    field = model.model_fields[name]
    flag_type: Any = list[str] if is_list_field(model, name) else str
    if field.annotation is bool:
        flag_type = bool
    choices = get_literal_values(field.annotation)
    metavar = "|".join(map(str, choices)) if len(choices) > 1 else METAVARS.get(name, "VALUE")
    default = f" [default: {field.default}]" if field.default not in (None, (), {}) else ""
    option = typer.Option(help=f"{field.description}{default}", metavar=metavar)
    annotation = Annotated[flag_type | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _parse_flag(name: str, value: Any) -> Any:
    """Split a list flag at its commas if it occurs once."""
    if not isinstance(value, list):
        return value
    if len(value) == 1 and name not in UNSPLIT_FLAGS:
        value = value[0].split(",")
    return list(filter(None, value))


def _load_study(
    files: dict[str, Any], demo: str | None, study_id: str | None, options: dict[str, Any]
) -> Study:
    if sum(map(bool, [any(files.values()), demo, study_id])) > 1:
        raise InputError("Give only one of these: files, --demo or --study.")
    if study_id:
        study = open_study(study_id, options.pop("where", None), options.pop("ranges", None))
        return apply_options(study, study.options.replace_fields(**options))
    if demo:
        return load_demo(demo, **options)
    if not (files["series"] or files["tables"]):
        raise InputError("Name the time series to read, or give --tables or --demo.")
    return load(**files, **options)


def _print_result(result: Result, directory: Path) -> None:
    """Print the summary as JSON to standard output, and the prose to standard error."""
    findings = [f"{finding.question} {finding.answer}" for finding in result.findings]
    print(result.headline, *findings, sep="\n", file=sys.stderr, flush=True)
    print(json.dumps(result.summary, indent=2), flush=True)
    notes = [f"Note: {note}" for note in result.notes]
    print(*notes, f"Written to {directory}", sep="\n", file=sys.stderr)
