"""Saving results never overwrites a user's file, and replaces earlier results atomically."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

import fcdash
from fcdash.analyses.base import Analysis
from fcdash.runtime.result_files import list_result_files
from tests.export import small_study
from tests.export.small_study import run_command


@pytest.fixture(scope="module")
def study():
    return fcdash.load(*small_study.make_arrays(), label=small_study.LABEL)


@pytest.fixture(scope="module")
def density_directory(study, tmp_path_factory):
    directory = tmp_path_factory.mktemp("density")
    fcdash.density(study).save(directory, data=True)
    return directory


@pytest.fixture
def directory(density_directory, tmp_path):
    """Saved density results, and one file of the user's."""
    shutil.copytree(density_directory, tmp_path / "results")
    (tmp_path / "results/notes.txt").write_text("mine")
    return tmp_path / "results"


def read_tree(directory):
    return {path.name: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.mark.parametrize("name", ["groups.csv", "methods.txt", "report.html", "recipe.json"])
def test_the_command_refuses_before_computing(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(Analysis, "run")
    Path(name).write_text("mine")
    assert run_command("run", "density", "--demo", "phantoms", "--out", ".") == 2
    assert name in capsys.readouterr().err
    assert read_tree(tmp_path) == {name: b"mine"}


def test_a_users_figure_is_not_overwritten(study, tmp_path):
    (tmp_path / "map.html").write_text("mine")
    with pytest.raises(fcdash.InputError, match=r"map\.html"):
        fcdash.density(study).save(tmp_path)
    assert read_tree(tmp_path) == {"map.html": b"mine"}


def test_an_edited_result_is_not_overwritten(study, directory):
    (directory / "methods.txt").write_text("edited")
    expected = read_tree(directory)
    with pytest.raises(fcdash.InputError, match=r"methods\.txt"):
        fcdash.quality(study).save(directory)
    assert read_tree(directory) == expected


@pytest.mark.parametrize("has_manifest", [True, False])
def test_earlier_results_are_replaced_whole(study, directory, tmp_path, has_manifest):
    if not has_manifest:  # as fcdash 0.1 wrote them
        recipe = json.loads((directory / "recipe.json").read_text())
        del recipe["files"]
        for name in "report.docx", "references.bib":
            (directory / name).unlink()
        (directory / "recipe.json").write_text(json.dumps(recipe))
    result = fcdash.quality(study)
    result.save(directory)
    result.save(tmp_path / "fresh")
    assert set(read_tree(directory)) == {"notes.txt", *read_tree(tmp_path / "fresh")}


def test_an_input_among_earlier_results_is_kept(directory):
    fcdash.quality(fcdash.load(directory / "study.fcdash")).save(directory)
    assert (directory / "study.fcdash").exists()


@pytest.mark.parametrize("rename_count", [1, 8, 16])
def test_sigterm_while_saving_keeps_the_earlier_results(
    directory, tmp_path, monkeypatch, rename_count
):
    rename, renamed_paths = Path.rename, []

    def rename_and_terminate(source, target):
        renamed_paths.append(rename(source, target))
        if len(renamed_paths) == rename_count:
            os.kill(os.getpid(), signal.SIGTERM)

    series, _ = small_study.write_files(tmp_path / "inputs")
    expected = read_tree(directory)
    monkeypatch.setattr(Path, "rename", rename_and_terminate)
    assert run_command("run", "quality", series, "--out", directory) == 143
    assert read_tree(directory) == expected


def test_the_manifest_lists_only_results_inside_the_directory(directory, tmp_path):
    recipe = json.loads((directory / "recipe.json").read_text())
    recipe["files"]["../outside.csv"] = None
    (directory / "recipe.json").write_text(json.dumps(recipe))
    (tmp_path / "outside.csv").touch()
    assert set(list_result_files(directory)) == set(directory.iterdir()) - {directory / "notes.txt"}
