"""Files written by earlier versions must open. Change the code to pass these, never the samples."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import fcdash
from fcdash.export import download, pins
from fcdash.study import changes, workspace
from tests.export import small_study
from tests.formats.make import SAMPLE

for_each_sample = pytest.mark.parametrize(
    "sample", sorted(Path(__file__).parent.glob("*-*-*")), ids=lambda sample: sample.name
)


def assert_matches_sample(study):
    series, participants = small_study.make_arrays(people=6, volumes=40)
    assert (study.name, study.options.tr) == ("Simulated sample", 2)
    assert study.scans[small_study.LABEL].to_dict() == participants[small_study.LABEL].to_dict()
    for scan, values in series.items():
        np.testing.assert_array_equal(study.series[scan].read(), values[2:])


def test_todays_formats_have_a_sample():
    assert SAMPLE.is_dir()


@for_each_sample
def test_a_study_file_opens(sample):
    assert_matches_sample(fcdash.load(sample / "study.fcdash"))


@for_each_sample
def test_a_workspace_opens_with_its_pins(sample, empty_workspace):
    shutil.unpack_archive(sample / "workspace.zip", empty_workspace)
    (metadata,) = workspace.list_studies()
    assert_matches_sample(study := workspace.open_study(metadata.id))
    report = download.render_pinned_report(study, pins.list_pins(metadata.id))
    has_flow_diagram = bool(study.options.ranges)
    assert report.count("<figure>") == 2 + has_flow_diagram


@for_each_sample
def test_a_recipe_gives_the_same_numbers(sample, tmp_path):
    assert small_study.run_command("rerun", sample, "--out", tmp_path) == 0


@for_each_sample
def test_a_stored_study_can_be_changed_and_restored(sample, empty_workspace):
    shutil.unpack_archive(sample / "workspace.zip", empty_workspace)
    (metadata,) = workspace.list_studies()
    changes.discard_pending(metadata.id)
    changes.set_options(metadata.id, drop_first=5)
    assert_matches_sample(workspace.open_study(changes.undo_change(metadata.id)))
