"""`fcdash rerun`: exit status 0 if every number is reproduced, and 1 otherwise."""

import sys
from pathlib import Path

from fcdash.cli.options import show_progress
from fcdash.cli.run import Output
from fcdash.errors import InputError, Keyword
from fcdash.export import rerun
from fcdash.export.comparison import is_identical, list_differences
from fcdash.export.directory import check_output_directory
from fcdash.export.recipe import get_versions, read_recipe
from fcdash.formatting import format_count
from fcdash.runtime import cache
from fcdash.runtime.files import create_temporary_directory
from fcdash.runtime.result_files import RECIPE_FILE
from fcdash.runtime.settings import get_settings, use_settings


def reproduce_recipe(path: Path, data_path: Path | None, output: Output) -> bool:
    """Rerun the recipe at `path`, print the comparison, and return whether it was reproduced."""
    path = path / RECIPE_FILE if path.is_dir() else path
    recipe, recipe_directory = read_recipe(path), path.absolute().parent
    if output.directory.resolve() == recipe_directory.resolve():
        raise InputError(t"{Keyword('out')} is the recipe's directory; its results would be lost.")
    steps = [step for step in recipe.steps if not step.folder]
    check_output_directory(
        output.directory, [Path(name).stem for step in steps for name in step.tables]
    )
    with show_progress():
        study, input_changes = rerun.reload_study(recipe, recipe_directory, data_path)
        for change in input_changes:
            print(f"Input changed: {change}", flush=True)
        for change in rerun.list_version_changes(recipe):
            print(f"Note: {change}", file=sys.stderr)
        # Use an empty workspace, so that no result comes from the cache.
        cache.clear_memory()
        with (
            create_temporary_directory() as home,
            use_settings(get_settings().model_copy(update={"home": home})),
        ):
            new_recipe = output.write_results(rerun.run_steps(recipe, study), recipe.figures)
    if recipe.figures and not new_recipe.figures:
        print("Note: without Chrome, the report's figures are HTML only.", file=sys.stderr)
    step_pairs = list(zip(recipe.steps, new_recipe.steps, strict=True))
    differences = [
        line
        for old_step, new_step in step_pairs
        for line in list_differences(old_step, new_step, recipe_directory, output.directory)
    ]
    if differences:
        print(*differences, sep="\n")
        if (old_version := recipe.versions.get("fcdash")) != get_versions()["fcdash"]:
            print(
                f"This recipe is from fcdash {old_version}. A method that has been corrected "
                "since may be the cause: CHANGELOG.md lists each default whose numbers changed."
            )
        print(f"Not reproduced. The new results are in {output.directory}.")
        return False
    is_exact = all(is_identical(old_step, new_step) for old_step, new_step in step_pairs)
    summaries = format_count(len(step_pairs), "summary", "summaries")
    tables = format_count(sum(len(step.tables) for step in recipe.steps), "table")
    print(
        f"Reproduced: every number in {summaries} and {tables} is "
        f"{'identical' if is_exact else 'equal within rounding'}. Written to {output.directory}."
    )
    return True
