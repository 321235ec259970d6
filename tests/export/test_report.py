import json
import re
import shlex
import shutil
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import fcdash
from fcdash.analyses.subtypes.parameters import SubtypeParameters
from fcdash.datasets.demos import create_demo
from fcdash.export import download, pins
from fcdash.export.snippets import Snippets
from fcdash.export.tables import encode_csv
from fcdash.study import workspace
from tests.export import small_study
from tests.export.small_study import LABEL, SITES, run_command

IMAGES = {"svg": b"<svg/>"}


@pytest.fixture
def study_id(tmp_path):
    return workspace.create_study(*small_study.write_files(tmp_path), label=LABEL, tr=2)


def pin_figure(study_id, figure, **parameters):
    result = fcdash.density(workspace.open_study(study_id), **parameters)
    pins.add_pin(
        study_id, result, pins.PinLabel(title=figure, figure=figure, page="", query=""), IMAGES
    )


def list_titles(study_id):
    return [pin.metadata.title for pin in pins.list_pins(study_id)]


def test_pins_keep_their_order_and_go_with_their_study(study_id):
    for figure in "map", "epsilon", "reachability", "map":
        pin_figure(study_id, figure)
    assert list_titles(study_id) == ["map", "epsilon", "reachability"]
    first, _, last = pins.list_pins(study_id)
    pins.move_pin_up(study_id, last.id)
    pins.move_pin_up(study_id, first.id)
    assert list_titles(study_id) == ["map", "reachability", "epsilon"]
    pins.remove_pin(study_id, first.id)
    assert list_titles(study_id) == ["reachability", "epsilon"]
    workspace.delete_study(study_id)
    assert not workspace.get_report_directory(study_id).exists()


def test_a_figure_pinned_again_under_other_options_keeps_both(study_id):
    pin_figure(study_id, "map")
    workspace.set_options(study_id, detrend=True)
    pin_figure(study_id, "map")
    steps = [pin.metadata.record.step for pin in pins.list_pins(study_id)]
    assert [step.options["detrend"] for step in steps] == [False, True]


def list_layout(study_id):
    groups = pins.group_pins(pins.list_pins(study_id))
    return [[pin.metadata.title for pin in group] for group in groups]


def test_panels_combine_move_and_separate_and_a_removal_can_be_undone(study_id):
    for figure in "map", "epsilon", "reachability":
        pin_figure(study_id, figure)
    _, epsilon_id, reachability_id = (pin.id for pin in pins.list_pins(study_id))
    pins.combine_with_previous(study_id, reachability_id)
    pins.remove_pin(study_id, epsilon_id)
    assert list_layout(study_id) == [["map"], ["reachability"]]
    pins.restore_pin(study_id, epsilon_id)
    pin_figure(study_id, "reachability")
    assert list_layout(study_id) == [["map"], ["epsilon", "reachability"]]
    for _ in range(2):  # first within its figure, then with it
        pins.move_pin_up(study_id, reachability_id)
    assert list_layout(study_id) == [["reachability", "epsilon"], ["map"]]
    pins.separate_pin(study_id, epsilon_id)
    assert list_layout(study_id) == [["reachability"], ["epsilon"], ["map"]]


def test_methods_describe_what_ran_for_each_result(study_id):
    excluded = [f"scan{number:02}" for number in range(8)]
    pin_figure(study_id, "map", method="dbscan", min_samples=4, leave_out=excluded)
    workspace.set_options(study_id, detrend=True, high_pass=0.01)
    pin_figure(study_id, "map", harmonise="combat")
    report = download.build_report(pins.list_pins(study_id))
    *participants, first, second, software = (text for _, text in report.methods)
    assert "28 scans of 14 participants" in participants[0]
    assert "36 scans of 18 participants" in participants[1]
    assert "90 volumes (TR = 2 s)" in first
    assert "DBSCAN (Ester et al., 1996)" in first
    assert "removing linear trends and high-pass filtering at 0.01 Hz" in second
    assert "ComBat (Johnson et al., 2007)" in second
    assert "ComBat" not in first
    assert "cleaned" not in first
    assert f"NumPy {np.__version__}" in software
    assert ", ".join(excluded) in report.exclusions[0]
    assert {"Ankerst", "Ester"} < {reference.split()[0] for reference in report.references}


def test_steps_that_all_results_share_are_stated_once(study_id):
    pin_figure(study_id, "map", min_samples=4)
    pin_figure(study_id, "map", min_samples=5)
    report = download.build_report(pins.list_pins(study_id))
    common_steps = dict(report.methods)["Data"]
    assert report.format_methods().count("Fisher") == common_steps.count("Fisher") == 1


def test_steps_that_some_results_share_are_cited(study_id):
    for keywords in {"min_samples": 4}, {"min_samples": 5}, {"measure": "partial"}:
        pin_figure(study_id, "map", **keywords)
    methods = dict(download.build_report(pins.list_pins(study_id)).methods)
    first, second, third = (methods[f"Density-based clustering {number}"] for number in (1, 2, 3))
    assert "Pearson" in first
    assert second.startswith("The first steps were those under “Density-based clustering 1”.")
    assert "first steps" not in third


def test_figures_of_other_files_block_the_download(study_id, tmp_path):
    pin_figure(study_id, "map")
    workspace.set_options(study_id, drop_first=1)
    (pin,), study = pins.list_pins(study_id), workspace.open_study(study_id)
    assert (pin.has_stale_options(study), pin.has_stale_files(study)) == (True, False)
    pd.read_csv(tmp_path / "people.csv").assign(age=1.5).to_csv(tmp_path / "new.csv", index=False)
    workspace.add_files(study_id, participants=tmp_path / "new.csv")
    with pytest.raises(fcdash.InputError, match="changed since Figure 1"):
        download.render_pinned_report(workspace.open_study(study_id), [pin])


@pytest.mark.parametrize("kind", ["stored", "demo"])
def test_snippets_run_and_give_the_same_result(kind, study_id, tmp_path, monkeypatch):
    where, keywords = {"site": [SITES[1]]}, {"leave_out": ["scan05"], "colour": LABEL}
    if kind == "demo":
        study_id, where, keywords = create_demo("phantoms"), {}, {"measure": "thickness"}
    filters = {"where": where, "ranges": {"age": (21, None)}}
    study = workspace.open_study(study_id, **filters)
    expected = fcdash.density(study, epsilon=1.2345678901, standardise=True, **keywords)
    snippets = Snippets.from_study(study, study_id, filters, [("density", expected.parameters)])
    monkeypatch.chdir(tmp_path)
    if kind == "demo":
        monkeypatch.setenv("FCDASH_HOME", str(tmp_path / "elsewhere"))

    def assert_written():
        (step,) = json.loads((tmp_path / "results/density/recipe.json").read_text())["steps"]
        assert step["parameters"] == expected.parameters.model_dump(mode="json")
        assert step["summary"] == expected.summary
        shutil.rmtree(tmp_path / "results")

    exec(snippets.format_python(), {})
    assert_written()
    assert run_command(*shlex.split(snippets.format_commands().replace("\\\n", ""))[1:]) == 0
    assert_written()


def test_sections_that_show_one_result_give_one_command(study_id):
    runs = [("find_clusters", SubtypeParameters(k=k)) for k in (2, 2, 3)]
    snippets = Snippets.from_study(workspace.open_study(study_id), study_id, {}, runs)
    assert re.findall(r"--k (\d)", snippets.format_commands()) == ["2", "3"]


def test_a_demos_command_keeps_its_group_names(tmp_path, monkeypatch):
    names = {"scanner": {"Scanner A": "Prisma, 3T"}}
    study = fcdash.demo("phantoms", group_names=names)
    runs = [("density", fcdash.density(study, measure="thickness").parameters)]
    monkeypatch.chdir(tmp_path)
    commands = Snippets.from_study(study, "", {}, runs).format_commands()
    assert run_command(*shlex.split(commands.replace("\\\n", ""))[1:]) == 0
    assert "Prisma, 3T" in set(pd.read_csv("results/density/clusters.csv")["scanner"])


@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_a_wide_table_reads_back_exactly(kind):
    values = np.random.default_rng(0).normal(size=(400, 300)) ** 9
    values[1, [0, 7, -1]] = np.nan
    names = pd.Index(['a,"b"', "=1+1", "null", "é\nx"] * 100, name="scan")
    table = pd.DataFrame(values.astype(kind), names).rename(columns={0: "@first"})
    read = pd.read_csv(
        BytesIO(encode_csv(table)),
        index_col=0,
        keep_default_na=False,
        na_values=[""],
    )
    assert list(read.index[:4]) == ['a,"b"', "'=1+1", "null", "é\nx"]
    assert (read.index.name, read.columns[0]) == ("scan", "'@first")
    np.testing.assert_array_equal(read.to_numpy(kind), table.to_numpy())
