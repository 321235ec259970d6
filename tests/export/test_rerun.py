import hashlib
import json
import shutil

import pandas as pd
import pytest

import fcdash
from fcdash.analyses.clustering import compute
from fcdash.study import workspace
from tests.export import small_study
from tests.export.small_study import LABEL, run_command


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    """Files, and the results that the command made of them."""
    rois, people = small_study.write_files(tmp_path / "project")
    monkeypatch.chdir(tmp_path)
    flags = "--label", LABEL, "--seed", 7, "--drop-first", 2, "--out", "project/results"
    assert run_command("run", "density", rois, "--participants", people, *flags) == 0
    capsys.readouterr()
    return tmp_path / "project"


def edit_recipe(directory, change):
    recipe = json.loads((directory / "recipe.json").read_text())
    change(recipe)
    (directory / "recipe.json").write_text(json.dumps(recipe))


def test_the_recipe_holds_parameters_seeds_and_hashes(project):
    recipe = json.loads((project / "results/recipe.json").read_text())
    (step,) = recipe["steps"]
    assert (recipe["format"], recipe["versions"]["pandas"]) == (1, pd.__version__)
    assert (step["parameters"]["seed"], step["parameters"]["method"]) == (7, "optics")
    assert step["options"]["drop_first"] == 2
    hashes = {input_file["name"]: input_file["sha256"] for input_file in recipe["study"]["inputs"]}
    assert len(hashes) == 37
    for name, sha256 in hashes.items():
        assert hashlib.sha256((project / name).read_bytes()).hexdigest() == sha256


def test_rerun_works_everything_out_again_and_says_so(project, capsys, monkeypatch):
    calls, real = [], compute.compute_ordering
    monkeypatch.setattr(compute, "compute_ordering", lambda *a: calls.append(a) or real(*a))
    assert run_command("rerun", project / "results/recipe.json") == 0
    assert calls
    assert capsys.readouterr().out.startswith("Reproduced: every number in 1 summary and 3 tables")
    for name in "summary.json", "clusters.csv", "groups.csv", "methods.txt":
        again = (project.parent / "again" / name).read_text()
        assert again == (project / "results" / name).read_text()


def test_rerun_names_the_inputs_that_changed_and_the_numbers_that_followed(project, capsys):
    rois = project / "rois"
    pd.read_csv(rois / "scan03.csv").head(60).to_csv(rois / "scan03.csv", index=False)
    (rois / "scan04.csv").unlink()
    pd.read_csv(rois / "scan05.csv").head(70).to_csv(rois / "scan99.csv", index=False)
    assert run_command("rerun", project / "results") == 1
    lines = capsys.readouterr().out.splitlines()
    assert [line for line in lines if line.startswith("Input")] == [
        "Input changed: rois/scan03.csv has changed.",
        "Input changed: rois/scan04.csv is missing or unreadable.",
        "Input changed: rois/scan99.csv is new.",
    ]
    assert any(line.startswith("density: epsilon was") for line in lines)
    assert any(line.startswith("density: clusters.csv differs in") for line in lines)
    assert lines[-1].startswith("Not reproduced")


def test_a_changed_input_is_named_even_if_the_analysis_can_no_longer_run(project, capsys):
    people = pd.read_csv(project / "people.csv")
    people.drop(columns=LABEL).to_csv(project / "people.csv", index=False)
    assert run_command("rerun", project / "results") == 2
    assert "people.csv has changed" in capsys.readouterr().out


@pytest.mark.parametrize(("factor", "status"), [(1 + 1e-6, 0), (1.01, 1)])
def test_rounding_is_told_from_a_real_difference(project, capsys, factor, status):
    table = pd.read_csv(project / "results/clusters.csv")
    table.loc[5, "reachability"] *= factor
    table.to_csv(project / "results/clusters.csv", index=False)
    edit_recipe(project / "results", lambda r: r["steps"][0]["tables"].update({"clusters.csv": ""}))
    assert run_command("rerun", project / "results") == status
    assert ["within rounding", "1 cell of reachability"][status] in capsys.readouterr().out


@pytest.mark.parametrize("version", ["0.1.0", fcdash.__version__])
def test_an_older_recipe_names_a_corrected_method_as_a_possible_cause(project, capsys, version):
    def change_recipe(recipe):
        recipe["versions"]["fcdash"] = version
        recipe["steps"][0]["summary"]["n_scans"] = 1

    edit_recipe(project / "results", change_recipe)
    assert run_command("rerun", project / "results") == 1
    assert ("corrected" in capsys.readouterr().out) == (version == "0.1.0")


def test_inputs_are_found_after_a_move(project, capsys, empty_workspace):
    moved = project.rename(project.with_name("moved"))
    assert run_command("rerun", moved / "results") == 0
    alone = shutil.move(moved / "results", moved.parent / "alone")
    assert run_command("rerun", alone) == 2
    assert "not found: rois and people.csv" in capsys.readouterr().err
    assert run_command("rerun", alone, "--data", moved) == 0


def test_results_written_among_the_scans_are_not_read_as_scans(tmp_path, capsys):
    study = small_study.load_small_study(tmp_path)
    fcdash.connectivity(study).save(tmp_path / "rois/results")
    assert run_command("rerun", tmp_path / "rois/results", "--out", tmp_path / "again") == 0
    assert "Input changed" not in capsys.readouterr().out


def test_arrays_and_named_files_are_saved_with_their_result_on_request(tmp_path, capsys):
    series, participants = small_study.make_arrays()
    rois, people = small_study.write_files(tmp_path)
    studies = {
        "arrays": fcdash.load(series, participants, where={"site": small_study.SITES[0]}),
        "named": fcdash.load({name: rois / f"{name}.csv" for name in series}, people),
    }
    for name, study in studies.items():
        fcdash.hierarchy(study, label=LABEL, permutations=99).save(tmp_path / name, data=True)
    shutil.rmtree(rois)
    for name in studies:
        assert run_command("rerun", tmp_path / name, "--out", tmp_path / "again") == 0
        assert run_command("rerun", tmp_path / "again", "--out", tmp_path / "and-again") == 0
    assert capsys.readouterr().out.count("is identical") == 4


def test_participants_data_is_not_saved_by_default(tmp_path, capsys):
    study = fcdash.load(*small_study.make_arrays())
    fcdash.density(study).save(tmp_path / "results")
    assert not list(tmp_path.rglob("*.fcdash"))
    rerun = "rerun", tmp_path / "results", "--out", tmp_path / "again"
    assert run_command(*rerun) == 2
    assert "--data" in capsys.readouterr().err
    assert run_command(*rerun, "--data", study.save(tmp_path / "study")) == 0


def test_a_stored_study_is_found_in_the_workspace(tmp_path):
    study_id = workspace.create_study(*small_study.write_files(tmp_path / "uploaded"))
    shutil.rmtree(tmp_path / "uploaded")
    assert run_command("run", "density", "--study", study_id, "--out", tmp_path / "first") == 0
    assert not list(tmp_path.rglob("*.fcdash"))
    assert run_command("rerun", tmp_path / "first", "--out", tmp_path / "again") == 0


def test_a_demo_needs_no_files(tmp_path):
    study = fcdash.demo("phantoms", drop_first=3)
    fcdash.density(study, measure="thickness").save(tmp_path / "first")
    assert not list(tmp_path.rglob("*.fcdash"))
    assert "Simulated data" in (tmp_path / "first/report.html").read_text()
    assert run_command("rerun", tmp_path / "first", "--out", tmp_path / "again") == 0


def test_mistakes_get_one_sentence(project, capsys):
    def read_error(*arguments):
        assert run_command("rerun", *arguments) == 2
        return capsys.readouterr().err

    results = project / "results"
    assert "would be lost" in read_error(results, "--out", results)
    assert "no recipe" in read_error(project)
    assert "not a recipe" in read_error(results / "summary.json")
    assert "not a recipe" in read_error(project / "people.csv")
    assert "Did you mean 'svg'" in read_error(results, "--figures", "svgz")
    edit_recipe(results, lambda recipe: recipe["steps"][0].update(folder="../x"))
    assert "not a recipe" in read_error(results)
    edit_recipe(results, lambda recipe: recipe.update(format=2))
    assert "later fcdash" in read_error(results)
