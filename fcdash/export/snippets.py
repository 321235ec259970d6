"""A dashboard view as Python code and as shell commands."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel

from fcdash.features.parameters import Parameters
from fcdash.study.model import Study

MAX_LINE_LENGTH = 88


@dataclass(frozen=True)
class Snippets:
    source: Literal["demo", "study"]
    source_name: str  # the demo's name, or the study's ID in the workspace
    options: Mapping[str, Any]
    runs: Sequence[tuple[str, Parameters]]

    @classmethod
    def from_study(cls, study: Study, study_id: str, filters: Mapping, runs: Sequence) -> Self:
        """Prefer a demo's name, which works anywhere, unless an option has no flag of its own.

        `filters` holds the `where` and `ranges` of the view. A repeated run is written once.
        """
        runs = [run for index, run in enumerate(runs) if run not in runs[:index]]
        if study.demo and not (study.options.label or study.options.derived_columns):
            return cls("demo", study.demo, _dump_non_defaults(study.options), runs)
        return cls("study", study_id, {key: value for key, value in filters.items() if value}, runs)

    def format_python(self) -> str:
        loader = "study = fcdash.demo" if self.source == "demo" else "study = fcdash.open_study"
        lines = ["import fcdash", "", _format_call(loader, repr(self.source_name), self.options)]
        for name, keywords, directory in self._iterate_runs():
            call = _format_call(f"{name} = fcdash.{name}", "study", keywords)
            lines += ["", call, f"print({name}.headline)", f"{name}.save({directory!r})"]
        return "\n".join(lines)

    def format_commands(self) -> str:
        """Return one command for each run, quoted for a POSIX shell."""
        lines = []
        for name, keywords, directory in self._iterate_runs():
            values = {self.source: self.source_name, **self.options, **keywords, "out": directory}
            lines.append(f"fcdash run {name}")
            for flag in (flag for item in values.items() for flag in _format_flags(*item)):
                if len(f"{lines[-1]} {flag} \\") > MAX_LINE_LENGTH:
                    lines[-1] += " \\"
                    lines.append(" ")
                lines[-1] += f" {flag}"
        return "\n".join(lines)

    def _iterate_runs(self) -> Iterator[tuple[str, dict[str, Any], str]]:
        """Yield each run's analysis name, non-default keywords and output directory."""
        names = [name for name, _ in self.runs]
        for number, (name, parameters) in enumerate(self.runs, 1):
            suffix = f"-{number}" if names.count(name) > 1 else ""
            yield name, _dump_non_defaults(parameters), f"results/{name}{suffix}"


def _dump_non_defaults(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", exclude_defaults=True)


def _format_call(function: str, first_argument: str, keywords: Mapping[str, Any]) -> str:
    arguments = [first_argument, *(f"{name}={value!r}" for name, value in keywords.items())]
    single_line = f"{function}({', '.join(arguments)})"
    if len(single_line) <= MAX_LINE_LENGTH:
        return single_line
    return "\n".join([f"{function}(", *(f"    {argument}," for argument in arguments), ")"])


def _format_flags(keyword: str, value: Any) -> list[str]:
    flag = keyword.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    if keyword == "group_names":
        value = [
            f"{column}:{code}={name}"
            for column, names in value.items()
            for code, name in names.items()
        ]
    if keyword == "ranges":
        texts = [
            f"{column}={':'.join('' if end is None else str(end) for end in ends)}"
            for column, ends in value.items()
        ]
    elif keyword == "column_names":
        texts = [f"{column}={name}" for column, name in value.items()]
    elif isinstance(value, dict):
        texts = [f"{column}={item}" for column, items in value.items() for item in items]
    elif isinstance(value, list):
        texts = [str(item) for item in value]
        if len(texts) == 0 or (len(texts) == 1 and "," in texts[0]):
            texts.append("")  # a flag that occurs only once is split at its commas
    else:
        texts = [str(value)]
    return [f"--{flag} {shlex.quote(text)}" for text in texts]
