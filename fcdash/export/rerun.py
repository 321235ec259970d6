"""Running a recipe again: locating its inputs, and reporting those that changed."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from fcdash.analyses import get_analysis
from fcdash.analyses.result import Result
from fcdash.datasets.demos import demo
from fcdash.errors import InputError, Keyword
from fcdash.export.recipe import Recipe, get_versions
from fcdash.formatting import format_list
from fcdash.study import archive, workspace
from fcdash.study.load import apply_options, load
from fcdash.study.model import InputFile, Study
from fcdash.study.options import Options


def reload_study(
    recipe: Recipe, recipe_directory: Path, data_path: Path | None = None
) -> tuple[Study, list[str]]:
    """Return the recipe's study, and a sentence for each input that has changed.

    `data_path` is a directory that holds the inputs, or an exported study.
    """
    origin, options = recipe.study, recipe.steps[0].options
    if origin.demo:
        return demo(origin.demo, **options), []
    if data_path and data_path.suffix == archive.SUFFIX:
        return replace(load(data_path, **options), name=origin.name), []
    study_file, expected_inputs = origin.study_file, origin.inputs
    if study_file and not data_path and (recipe_directory / study_file.name).exists():
        expected_inputs = (study_file,)
    paths: dict[str, Any] = {input_file.role: [] for input_file in expected_inputs}
    for input_file in expected_inputs:
        candidates = _list_candidate_paths(input_file, recipe, recipe_directory, data_path)
        paths[input_file.role] += [path for path in candidates if path.exists()][:1]
    if missing_inputs := [item for item in expected_inputs if not paths[item.role]]:
        if not data_path and (stored_study := _find_stored_study(origin.inputs)):
            return stored_study, []
        names = format_list(dict.fromkeys(map(_get_argument_name, missing_inputs)))
        raise InputError(
            t"These inputs were not found: {names}. Give {Keyword('data')} the directory that "
            t"holds them, or the study's exported .fcdash file."
        )
    study = replace(load(**paths, **options), name=origin.name)
    return study, list(_describe_input_changes(expected_inputs, study.inputs))


def run_steps(recipe: Recipe, study: Study) -> dict[str, Result]:
    """Return each step's result, keyed by its subdirectory."""
    results = {}
    for step in recipe.steps:
        step_study = apply_options(study, Options().replace_fields(**step.options))
        results[step.folder] = get_analysis(step.analysis)(step_study, **step.parameters)
    return results


def list_version_changes(recipe: Recipe) -> list[str]:
    return [
        f"{name} was {recipe.versions[name]} and is now {version}."
        for name, version in get_versions().items()
        if recipe.versions.get(name, version) != version
    ]


def _find_stored_study(inputs: Sequence[InputFile]) -> Study | None:
    """Return the workspace's study that was made from exactly these files, if there is one."""
    expected_hashes = sorted(input_file.sha256 for input_file in inputs)
    if not expected_hashes or not all(expected_hashes):
        return None
    for metadata in workspace.list_studies():
        with suppress(InputError):  # a damaged or incomplete study
            stored_inputs = workspace.read_file_index(metadata.id).inputs
            if sorted(input_file.sha256 for input_file in stored_inputs) == expected_hashes:
                return workspace.open_study(metadata.id)
    return None


def _get_argument_name(input_file: InputFile) -> str:
    """Return the name of the file, or its enclosing directory, that was loaded or uploaded."""
    parts, last_part = PurePosixPath(input_file.name).parts, PureWindowsPath(input_file.path).name
    return "/".join(parts[: parts.index(last_part) + 1 if last_part in parts else 1])


def _list_candidate_paths(
    input_file: InputFile, recipe: Recipe, recipe_directory: Path, data_directory: Path | None
) -> list[Path]:
    if not input_file.sha256:  # an array or data frame
        return []
    name = _get_argument_name(input_file)
    if data_directory:
        is_input_itself = data_directory.name == name
        return [data_directory / name, *([data_directory] if is_input_itself else [])]
    paths = [recipe_directory / name, Path(name)]
    if input_file.path:
        paths.insert(0, Path(input_file.path))
        if recipe.written_in[:1] == input_file.path[:1]:  # no relative path spans Windows drives
            paths.insert(0, recipe_directory / os.path.relpath(input_file.path, recipe.written_in))
    return paths


def _describe_input_changes(
    old_inputs: Sequence[InputFile], new_inputs: Sequence[InputFile]
) -> Iterator[str]:
    """Compare by name and hash. A file that was only renamed is not a change."""
    old_hashes = {input_file.name: input_file.sha256 for input_file in old_inputs}
    new_hashes = {input_file.name: input_file.sha256 for input_file in new_inputs}
    for name, sha256 in old_hashes.items():
        if new_hashes.get(name, sha256) != sha256:
            yield f"{name} has changed."
        elif name not in new_hashes and sha256 not in new_hashes.values():
            yield f"{name} is missing or unreadable."
    for name, sha256 in new_hashes.items():
        if name not in old_hashes and sha256 not in old_hashes.values():
            yield f"{name} is new."
