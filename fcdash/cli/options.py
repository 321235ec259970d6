"""Options and terminal output shared by the subcommands."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from fcdash.runtime.progress import listen_to_progress

Figures = Annotated[str, typer.Option(help="Beside HTML: any of svg,pdf,png. They need Chrome.")]
Width = Annotated[float, typer.Option(help="Figures' width in mm: one column is 89, two 183.")]
Dpi = Annotated[int, typer.Option(help="The resolution of PNG figures.")]
IncludeData = Annotated[
    bool, typer.Option("--include-data", help="Add study.fcdash: every scan and participant.")
]


def create_typer() -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@contextmanager
def show_progress() -> Iterator[None]:
    """Print progress to standard error, if that is a terminal."""

    def print_progress(progress_label: str, completed_count: int, total_count: int) -> None:
        is_running = completed_count < total_count
        line = f"{progress_label}: {completed_count} of {total_count}" if is_running else ""
        print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)

    with listen_to_progress(print_progress if sys.stderr.isatty() else None):
        yield
