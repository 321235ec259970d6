"""All-or-nothing replacement of the results in a directory that may also hold the user's files."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from fcdash.errors import InputError
from fcdash.formatting import format_list
from fcdash.runtime.files import create_temporary_directory
from fcdash.runtime.hashing import compute_file_hash
from fcdash.runtime.result_files import RECIPE_FILE, list_result_files


def find_replaceable_files(
    directory: Path, new_names: Iterable[str], input_paths: Collection[Path] = ()
) -> list[Path]:
    """Return the earlier result files in `directory`, other than the resolved `input_paths`.

    Raise InputError if one was edited, or if one of `new_names` would overwrite any other file.
    """
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file. Choose a directory for the results.")
    hashes = list_result_files(directory)
    old_paths = [path for path in hashes if path.resolve() not in input_paths]
    conflicts = [path for path in old_paths if hashes[path] not in (None, compute_file_hash(path))]
    for path in (directory / name for name in new_names):
        if path.exists(follow_symlinks=False) and path not in old_paths:
            conflicts.append(path)
    if conflicts:
        names = format_list(sorted(path.relative_to(directory).as_posix() for path in conflicts))
        raise InputError(
            f"The results would replace {names} in {directory.absolute()}. fcdash replaces only "
            "its own unedited results, and never an input. Choose another directory."
        )
    return old_paths


def replace_results(directory: Path, staging: Path, input_paths: Collection[Path]) -> None:
    """Move the files under `staging` into `directory`, in place of its earlier results."""
    new_names = list_files(staging)
    old_paths = find_replaceable_files(directory, new_names, input_paths)
    # The recipe is the manifest. It leaves last and arrives first, so that even after SIGKILL
    # the directory holds files of one run only, all of them listed.
    old_paths.sort(key=lambda path: path.name == RECIPE_FILE)
    new_names.sort(key=lambda name: name != RECIPE_FILE)
    with create_temporary_directory(directory) as backup:
        moves = [(path, backup / str(index)) for index, path in enumerate(old_paths)]
        moves += [(staging / name, directory / name) for name in new_names]
        try:
            for source, target in moves:
                target.parent.mkdir(parents=True, exist_ok=True)
                source.rename(target)
        except BaseException:
            for source, target in reversed(moves):
                if target.exists() and not source.exists():
                    target.rename(source)
            raise
    for subdirectory in {path.parent for path in old_paths} - {directory}:
        with suppress(OSError):  # it is not empty
            subdirectory.rmdir()


def list_files(directory: Path) -> list[str]:
    """Return the relative POSIX path of each file under `directory`."""
    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    return [path.relative_to(directory).as_posix() for path in paths]
