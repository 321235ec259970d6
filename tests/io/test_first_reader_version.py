"""A study that was stored before pipeline layouts existed opens with all of its scans."""

import json
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fcdash.study import workspace
from fcdash.study.load import load
from fcdash.study.store import Store
from tests.study.files import has_note, simulate_scan

SCANS = [simulate_scan(0), simulate_scan(1)]


def write_format_1_archive(directory, scans, participants=None, **options):
    """Write an export with only the fields that fcdash 0.1 stored."""
    (directory / "data").mkdir()
    store = Store(directory / "data")
    items = [
        {"file": file, "role": "series", "kind": "series", "values": store.write_array(values)}
        | {"shape": values.shape, "layout": "time_rows", "evidence": "names"}
        for file, values in scans.items()
    ]
    if participants:
        table = {"file": "people.csv", "role": "participants", "kind": "participants"}
        items.append(table | {"text": store.write_json(participants)})
    manifest = {"format": 1, "name": "old", "options": options, "contents": {"items": items}}
    with zipfile.ZipFile(directory / "old.fcdash", "w") as archive:
        archive.writestr("study.json", json.dumps(manifest))
        for path in store.directory.iterdir():
            archive.write(path, f"data/{path.name}")
    return directory / "old.fcdash"


def open_in_workspace(path):
    return workspace.open_study(workspace.create_study(path))


@pytest.mark.parametrize("open_archive", [load, open_in_workspace])
@pytest.mark.parametrize(
    ("stems", "has_repeats"),
    [
        (["sub-1_task-a_timeseries", "sub-1_task-b_timeseries"], False),
        (["s1", "s1_filtered"], True),
        (["sfnwmrda0010001_rest_1_aal_TCs", "snwmrda0010001_rest_1_aal_TCs"], True),
    ],
)
def test_tasks_and_variants_are_kept(tmp_path, open_archive, stems, has_repeats):
    scans = {f"{stem}.1D": values for stem, values in zip(stems, SCANS, strict=True)}
    study = open_archive(write_format_1_archive(tmp_path, scans))
    assert list(study.series) == stems
    assert_array_equal([series.read() for series in study.series.values()], SCANS)
    assert has_note(study, "more than once") == has_repeats


def test_an_excluded_concatenation_is_still_known(tmp_path):
    stems = [f"sub-1_task-rest{run}_stat-mean_timeseries" for run in ("_run-1", "_run-2", "")]
    scans = dict(zip([f"{s}.tsv" for s in stems], [*SCANS, np.vstack(SCANS)], strict=True))
    study = load(write_format_1_archive(tmp_path, scans, exclude=stems[2:]))
    assert list(study.series) == stems[:2] and list(study.exclusions) == stems[2:]


@pytest.mark.parametrize("open_archive", [load, open_in_workspace])
def test_a_doubtful_positional_join_is_kept_and_named(tmp_path, open_archive):
    scans = {f"dr_stage1_subject0000{i + 1}.txt": values for i, values in enumerate(SCANS)}
    table = {"participant_id": ["sub-02", "sub-01", "sub-03", "sub-04"], "group": list("ABCD")}
    study = open_archive(write_format_1_archive(tmp_path, scans, table))
    assert study.scans["group"].tolist() == ["B", "A"] and has_note(study, "may be wrong")
