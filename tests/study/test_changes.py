import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fcdash
from fcdash.errors import InputError
from fcdash.study import changes, workspace
from tests.study.files import label_regions, simulate_scan, write_files, write_zip

pytestmark = pytest.mark.usefixtures("empty_workspace")
GROUP_NAMES = {"dx": {"1": "Autism, mild", "2": "Control"}}
PARTICIPANTS = pd.DataFrame(
    {
        "id": [f"s{index}" for index in range(8)],
        "dx": [1, 2] * 4,
        "site": list("aaaabbbb"),
        "age": [20.5, 21, 22, 23, 24, 25, 26, 27],
    }
)


def make_scan_files(indices, seed=0):
    return {f"s{index}.csv": label_regions(simulate_scan(seed + index)) for index in indices}


@pytest.fixture
def study_id(tmp_path):
    files = make_scan_files(range(8)) | {"participants.csv": PARTICIPANTS}
    return workspace.create_study(write_files(tmp_path / "rois", files))


def list_scans(study_id):
    return sorted(workspace.open_study(study_id).scans.index)


def apply_alternative(study_id, title_start):
    pending = workspace.read_metadata(study_id).pending
    (revision,) = (revision for revision in pending if revision.title.startswith(title_start))
    changes.apply_pending(study_id, revision.key)
    return workspace.open_study(study_id)


def test_previewed_changes_accumulate_and_apply_only_on_request(study_id):
    original_key = workspace.open_study(study_id).key
    changes.set_options(study_id, drop_first=5, preview=True)
    changes.set_options(study_id, exclude=["s1"], preview=True)
    (revision,) = workspace.read_metadata(study_id).pending
    assert revision.n_scans == 7 and "Drops 1 scan: s1." in revision.effects
    assert workspace.open_study(study_id).key == original_key
    with pytest.raises(InputError, match="pending"):
        changes.set_options(study_id, where="site=a")

    study = apply_alternative(study_id, "")
    assert_array_equal(study.series["s2"].read(), simulate_scan(2)[5:])
    with pytest.raises(InputError, match="no longer pending"):
        changes.apply_pending(study_id, revision.key)


def test_discarded_change_leaves_no_file(study_id, empty_workspace):
    stored_files = set(empty_workspace.rglob("data/*"))
    changes.add_files(study_id, {"s9": simulate_scan(9)}, preview=True)
    changes.discard_pending(study_id)
    assert set(empty_workspace.rglob("data/*")) == stored_files


def test_each_change_is_undone_in_reverse_order(study_id):
    keys = []
    for make_change in (
        lambda: changes.set_options(study_id, detrend=True),
        lambda: changes.remove_files(study_id, ["rois/s0.csv", "rois/participants.csv"]),
        lambda: changes.add_files(study_id, participants=PARTICIPANTS.assign(dx=3)),
        lambda: changes.exclude_scans(study_id, ["s3"]),
        lambda: changes.add_column(study_id, "cluster", {"s1": 1, "s2": 2}, "pearson"),
    ):
        keys.append(workspace.open_study(study_id).key)
        make_change()
    assert len({*keys, workspace.open_study(study_id).key}) == 6
    for key in reversed(keys):
        assert workspace.open_study(changes.undo_change(study_id)).key == key
    assert_array_equal(workspace.open_study(study_id).series["s0"].read(), simulate_scan(0))
    with pytest.raises(InputError, match="no change to undo"):
        changes.undo_change(study_id)


def test_sample_survives_new_scans_other_filters_and_export(study_id, tmp_path):
    changes.exclude_scans(study_id, ["s1", "s5"])
    changes.set_options(study_id, where="site=b")
    changes.set_options(study_id, where="site=a", ranges="age=21:")
    changes.add_files(study_id, write_files(tmp_path / "late", make_scan_files([9])))
    path = workspace.open_study(study_id).save(tmp_path / "export")
    assert list_scans(study_id) == list_scans(workspace.create_study(path)) == ["s2", "s3"]
    assert len(fcdash.load(path, where={}, ranges={}).scans) == 7


def test_filter_follows_a_renamed_group_and_column(study_id):
    changes.set_options(study_id, where="dx=1")
    for options in (
        {"group_names": GROUP_NAMES},
        {"column_names": {"dx": "Diagnosis"}},
        {"group_names": {"dx": {"1": "ASD"}}},
        {"column_names": {}, "group_names": {}},
    ):
        assert list_scans(changes.set_options(study_id, **options)) == ["s0", "s2", "s4", "s6"]


@pytest.mark.parametrize(
    ("table", "column", "level"),
    [
        (PARTICIPANTS.rename(columns={"dx": "arm"}), "arm", "Autism, mild"),
        (PARTICIPANTS.assign(dx=["ASD", "TD"] * 4), "dx", "ASD"),
        (PARTICIPANTS.drop(columns="dx").assign(arm=["ASD", "TD"] * 4), "arm", "ASD"),
    ],
)
def test_options_follow_a_table_with_a_renamed_or_recoded_column(study_id, table, column, level):
    changes.set_options(study_id, label="dx", group_names=GROUP_NAMES, where="dx=Autism, mild")
    study = workspace.open_study(changes.add_files(study_id, participants=table))
    assert study.roles.label == column
    assert study.scans[column].to_dict() == dict.fromkeys(["s0", "s2", "s4", "s6"], level)
    assert workspace.read_metadata(study_id).notices


def test_options_on_a_removed_column_are_dropped_with_a_notice(study_id):
    changes.set_options(study_id, where="site=a", ranges="age=21:", exclude="s7")
    changes.add_files(study_id, participants=PARTICIPANTS[["id", "dx"]])
    changes.remove_files(study_id, ["rois/s7.csv"])
    assert len(list_scans(study_id)) == 7
    assert len(workspace.read_metadata(study_id).history[-1].notices) == 2


@pytest.mark.parametrize("column", ["dx", "site", "age"])
def test_wrong_id_column_is_refused(study_id, column):
    with pytest.raises(InputError, match="id_column"):
        changes.set_options(study_id, id_column=column, preview=True)
    assert workspace.open_study(study_id).roles.label == "dx"


def test_same_name_scans_are_replaced_or_kept_on_request(study_id, tmp_path):
    files = {f"batch2/{name}": scan for name, scan in make_scan_files([6, 7, 8], seed=50).items()}
    changes.add_files(study_id, write_zip(tmp_path / "new.zip", files), preview=True)
    assert [revision.n_scans for revision in workspace.read_metadata(study_id).pending] == [9, 11]
    study = apply_alternative(study_id, "Replace")
    assert sorted(study.series) == [f"s{index}" for index in range(9)]
    assert_array_equal(study.series["s7"].read(), simulate_scan(57))


def test_generic_file_names_are_matched_by_directory(tmp_path):
    def write_scans(root, indices, seed):
        files = {f"s{i}/timeseries.csv": label_regions(simulate_scan(seed + i)) for i in indices}
        return write_files(tmp_path / root, files)

    study_id = workspace.create_study(write_scans("old", range(3), 0))
    study = workspace.open_study(changes.add_files(study_id, write_scans("new", [2], 50)))
    assert sorted(study.series) == ["s0", "s1", "s2"]
    assert_array_equal(study.series["s2"].read(), simulate_scan(52))


def test_new_site_with_its_own_table_is_appended(study_id, tmp_path):
    table = pd.DataFrame({"participant_id": ["s8", "s9"], "DX": [2, 1], "site": "c", "iq": 99.5})
    files = make_scan_files([8, 9]) | {"participants.csv": table}
    changes.add_files(study_id, write_files(tmp_path / "site_c", files), preview=True)
    assert workspace.read_metadata(study_id).pending[0].title.startswith("Append")
    scans = apply_alternative(study_id, "Append").scans
    assert "".join(scans["site"]) == "aaaabbbbcc" and "".join(scans["dx"]) == "1212121221"
    assert scans["iq"].count() == 2


def test_updated_table_among_new_scans_replaces_the_current_one(study_id, tmp_path):
    table = pd.DataFrame({"id": [f"s{index}" for index in range(9)], "dx": [2] * 4 + [1] * 5})
    files = make_scan_files([8]) | {"phenotypes.csv": table}
    study = workspace.open_study(changes.add_files(study_id, write_files(tmp_path / "new", files)))
    assert "".join(study.scans["dx"]) == "222211111" and "site" not in study.scans


def test_second_site_that_reuses_ids_keeps_its_own_rows(tmp_path):
    def write_site(site, seed, diagnoses):
        table = pd.DataFrame({"id": ["s0", "s1"], "dx": list(diagnoses), "site": site})
        files = make_scan_files([0, 1], seed) | {"participants.csv": table}
        return write_files(tmp_path / site, files)

    study_id = workspace.create_study(write_site("north", 0, "ab"))
    changes.add_files(study_id, write_site("south", 50, "ba"), preview=True)
    study = apply_alternative(study_id, "Keep both copies and join")
    assert list(study.scans.index) == ["north_s0", "north_s1", "south_s0", "south_s1"]
    assert "".join(study.scans["dx"]) == "abba"

    assert study.scans[study.roles.person or "id"].nunique() == 4

    table = pd.DataFrame({"id": ["north_s0", "north_s1", "south_s0", "south_s1"], "dx": "c"})
    study = workspace.open_study(changes.add_files(study_id, participants=table))
    assert "".join(study.scans["dx"]) == "cccc"


def test_session_tables_are_kept_when_the_participants_table_changes(tmp_path):
    def write_subject(subject, age):
        directory = f"sub-{subject}"
        files = {
            f"{directory}/{directory}_ses-1_timeseries.tsv": label_regions(simulate_scan(subject)),
            f"{directory}/{directory}_sessions.tsv": f"session_id\tage\nses-1\t{age}\n",
        }
        return write_files(tmp_path, files) / directory

    table = pd.DataFrame({"participant_id": ["sub-1", "sub-2"], "dx": ["a", "b"]})
    study_id = workspace.create_study(write_subject(1, 20.5), table)
    changes.add_files(study_id, write_subject(2, 30.5))
    changes.add_files(study_id, participants=table.assign(dx=["x", "y"]))
    scans = workspace.open_study(study_id).scans
    assert (scans["dx"].tolist(), scans["age"].tolist()) == (["x", "y"], [20.5, 30.5])
