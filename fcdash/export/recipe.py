"""recipe.json: the inputs, parameters and hashes needed to reproduce and verify a result."""

import json
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

import fcdash
from fcdash.errors import InputError
from fcdash.study.model import InputFile, Study

FORMAT = 1
LIBRARIES = "numpy", "scipy", "pandas", "scikit-learn", "nilearn", "pywavelets", "plotly"


def get_versions() -> dict[str, str]:
    versions = {"fcdash": fcdash.__version__, "python": platform.python_version()}
    return versions | {name: version(name) for name in LIBRARIES}


class StudyOrigin(BaseModel):
    """Where a study's data came from."""

    name: str
    demo: str | None = None
    inputs: tuple[InputFile, ...] = ()
    study_file: InputFile | None = None  # a copy beside the recipe, if one was requested

    @classmethod
    def from_study(cls, study: Study, study_file: InputFile | None = None) -> Self:
        inputs = () if study.demo else study.inputs
        return cls(name=study.name, demo=study.demo, inputs=inputs, study_file=study_file)


class Step(BaseModel):
    """One analysis. Defaults are written out, seeds too, so that later defaults do not matter."""

    analysis: str
    folder: str = Field("", pattern=r"^[\w-]*$")  # the subdirectory with its tables
    options: dict[str, Any]
    parameters: dict[str, Any]
    summary: dict[str, Any]
    tables: dict[str, str]  # the SHA-256 of each CSV file

    def is_same_run(self, other: Self) -> bool:
        """Return whether both steps are one result, whichever of its tables were saved."""
        ignored = {"folder", "tables"}
        return self.model_dump(exclude=ignored) == other.model_dump(exclude=ignored)


class PanelSource(BaseModel):
    """A figure of one step, at the width that it has in the report."""

    folder: str
    figure: str
    width: float = Field(ge=50, le=300)


class Recipe(BaseModel):
    format: int = FORMAT
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    versions: dict[str, str] = Field(default_factory=get_versions)
    written_in: str = ""  # the original directory, to locate inputs that moved along with it
    study: StudyOrigin
    steps: list[Step] = Field(min_length=1)
    figures: list[list[PanelSource]] = []  # the panels of each figure that was pinned
    files: dict[str, str] = {}  # the SHA-256 of every other file that was written with it


def read_recipe(path: Path) -> Recipe:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT:
            raise InputError(
                f"{path} has format {content['format']}, from a later fcdash. Upgrade to run it."
            )
        return Recipe.model_validate(content)
    except FileNotFoundError:
        raise InputError(f"There is no recipe at {path}.") from None
    except json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError:
        raise InputError(
            f"{path} is not a recipe, or is damaged. Give the recipe.json of a results directory "
            "or of an unzipped download."
        ) from None
