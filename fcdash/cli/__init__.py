"""The `fcdash` command. Each subcommand imports its code when it runs, so that help is fast."""

import atexit
import gc
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

import fcdash
from fcdash.analyses import ANALYSES
from fcdash.cli.options import Dpi, Figures, IncludeData, Width, create_typer
from fcdash.errors import InputError

app = create_typer()
run_app = typer.Typer(no_args_is_help=True, help="Run one analysis and write its results.")
app.add_typer(run_app, name="run")


@app.callback(invoke_without_command=True)
def run_default(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Cluster, compare and classify fMRI connectivity. With no command, open the dashboard."""
    if version:
        print(fcdash.__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        serve_dashboard()


@app.command("serve")
def serve_dashboard(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default the first free one from 8050.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
) -> None:
    """Serve the dashboard."""
    from fcdash.web import serving
    from fcdash.web.app import create_app

    serving.serve(create_app().server, host, port, browser)


@app.command("rerun")
def rerun_recipe(
    recipe: Annotated[Path, typer.Argument(help="A recipe.json, or its directory.")],
    out: Annotated[Path, typer.Option(help="The directory for the new results.")] = Path("again"),
    data: Annotated[
        Path | None, typer.Option(help="The inputs' directory, or an exported study.")
    ] = None,
    figures: Figures = "",
    width: Width = 183,
    dpi: Dpi = 300,
    include_data: IncludeData = False,
) -> None:
    """Recompute a recipe's numbers, compare them, and name any input that changed."""
    from fcdash.cli.rerun import reproduce_recipe
    from fcdash.cli.run import Output

    output = Output.from_flags(out, figures, width, dpi, include_data)
    raise typer.Exit(0 if reproduce_recipe(recipe, data, output) else 1)


def _run_analysis(context: typer.Context) -> None:
    # Imported objects are never garbage, and traversing them took a fifth of a cached run.
    gc.disable()
    from fcdash.cli.run import build_command

    command = build_command(str(context.info_name))
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    command(context.args, prog_name=context.command_path)


for _name, (_, _question) in ANALYSES.items():
    run_app.command(
        _name,
        help=_question,
        context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
        add_help_option=False,
    )(_run_analysis)


def _format_keyword(keyword: str) -> str:
    """Return the flag for a keyword that an error message names."""
    is_flag = keyword.isidentifier() and keyword != "series"
    return f"--{keyword.replace('_', '-')}" if is_flag else keyword


def main() -> None:
    # SystemExit unwinds the stack, which deletes temporary files and rolls back a partial save.
    previous_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="fcdash")
    except (InputError, OSError) as error:
        message = error.format(_format_keyword) if isinstance(error, InputError) else error
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
