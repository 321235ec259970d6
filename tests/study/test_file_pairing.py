"""Pairing of scans with sidecars, confounds, participants tables and their own copies."""

import shutil

import pandas as pd
import pytest

import fcdash
from fcdash.io.cells import parse_repetition_time
from fcdash.study import changes, workspace
from tests.study.files import has_note, write_files
from tests.study.test_changes import apply_alternative
from tests.study.test_repeated_ids import (
    SESSION_SCANS,
    get_values,
    load_study,
    make_features,
    make_sidecar,
    write_study,
)


def make_confounds(displacement):
    columns = {"framewise_displacement": displacement, "trans_x": 0.1, "rot_x": 0.2}
    return pd.DataFrame(columns, index=range(40))


def list_trs(study):
    return [series.tr for series in study.series.values()]


def test_feature_rows_are_joined_by_session():
    features = make_features(["sub-01", "sub-02", "sub-03"], [1, 2, 3], session=[1, 2, 2])
    rows = [("sub-01", 1, 11), ("sub-02", 1, 21), ("sub-02", 2, 22), ("sub-03", 1, 31)]
    participants = pd.DataFrame(rows, columns=["participant_id", "session", "age"])
    study = fcdash.load(tables=features, participants=participants)
    assert get_values(study, "age") == [11, 22, 0]
    assert has_note(study, "No row", "sub-03 (ses-2)")
    study = fcdash.load(
        tables=features, participants=participants.iloc[[0, 1, 3]].assign(session="bl")
    )
    assert has_note(study, "joined by ID only", "'bl'")


@pytest.mark.parametrize("column", ["session", "scanner"])
def test_feature_rows_match_names_of_two_numbers(tmp_path, column):
    features = make_features([1, 1, 2, 2], [1, 2, 3, 4], **{column: [1, 2, 1, 2]})
    study = load_study(tmp_path, ["1_1.csv", "1_2.csv", "2_1.csv", "2_2.csv"], {"t.csv": features})
    assert study.tables["t"].values.iloc[:, 0].tolist() == [1.5, 2.5, 3.5, 4.5]


def test_site_may_change_between_sessions_in_one_directory(tmp_path):
    files = ["north/sub-01_ses-1.csv", "north/sub-01_ses-2.csv", "south/sub-02_ses-1.csv"]
    table = "id,session,site,age\n1,1,north,11\n1,2,south,12\n2,1,south,21\n"
    assert get_values(load_study(tmp_path, files, {"participants.csv": table}), "age") == [
        11,
        12,
        21,
    ]


def test_directory_number_is_not_the_session_of_a_numbered_run(tmp_path):
    files = ["batch1/P05_run1.csv", "batch1/P06_run1.csv", "batch2/P07_run1.csv"]
    table = "id,wave,age\nP05,1,50\nP06,2,60\nP07,2,70\n"
    assert get_values(load_study(tmp_path, files, {"participants.csv": table}), "age") == [
        50,
        60,
        70,
    ]


@pytest.mark.parametrize("text", ["2.5", "2.5s", "2,5 sec", "2500 ms", "2,500 msec", "2.5 Seconds"])
def test_repetition_time_may_have_a_unit(text):
    assert parse_repetition_time(text) == 2.5


def test_repetition_time_with_a_unit_is_read_from_sidecars_and_tables(tmp_path):
    files = {
        "P01.json": make_sidecar("1500 ms"),
        "P03.json": make_sidecar("short"),
        "participants.csv": "id,age,TR\nP01,10,\nP02,20,2 s\nP03,30,2 min\n",
    }
    study = load_study(tmp_path, ["P01.csv", "P02.csv", "P03.csv"], files)
    assert list_trs(study) == [1.5, 2, None]
    assert has_note(study, "P03.json", "'short'")
    assert has_note(study, "no TR", "'2 min'")


@pytest.mark.parametrize(
    ("scan_template", "confounds_template"),
    [
        ("sub-01_ses-{}.tsv", "sub-01_ses-0{}_confounds.tsv"),
        ("sub-01_run{}.tsv", "sub-1_run0{}_confounds.tsv"),
        ("P0{}_aal116.csv", "P0{}_confounds.tsv"),
        ("series/P0{}_rest_custom.csv", "motion/confounds_p{}.tsv"),
    ],
)
def test_confounds_are_paired_despite_spelling(tmp_path, scan_template, confounds_template):
    confounds = {confounds_template.format(n): make_confounds(n / 8) for n in (1, 2)}
    study = load_study(tmp_path, map(scan_template.format, (1, 2)), confounds, censor_fd=0.5)
    assert get_values(study, "mean_fd") == [0.125, 0.25]


def test_confounds_that_match_several_runs_are_not_used(tmp_path):
    files = {"P01_confounds.tsv": make_confounds(0.25)}
    study = load_study(tmp_path, ["P01_run1.csv", "P01_run2.csv"], files)
    assert "mean_fd" not in study.scans
    assert has_note(study, "P01_confounds.tsv", "several scans")


@pytest.mark.parametrize(
    ("first", "second", "expected"), [("pre", "post", None), ("aal", "cc200", 2)]
)
def test_sidecar_of_a_deselected_scan_applies_only_to_variants(tmp_path, first, second, expected):
    files = [f"sub-01_{first}.tsv", f"sub-01_{second}.tsv"]
    study = load_study(tmp_path, files, {f"sub-01_{first}.json": make_sidecar(2)}, match=second)
    assert list_trs(study) == [expected]


def test_appended_session_keeps_rows_without_a_session(tmp_path):
    table = {"participants.csv": "participant_id,age,sex\nsub-01,11,F\nsub-02,21,M\n"}
    study_id = workspace.create_study(write_study(tmp_path, SESSION_SCANS, table))
    write_files(tmp_path, {"added.csv": "participant_id,session,age\nsub-01,2,12\nsub-02,2,22\n"})
    changes.add_files(study_id, participants=tmp_path / "added.csv", preview=True)
    study = apply_alternative(study_id, "Append")
    assert get_values(study, "age") == [11, 12, 21, 22]
    assert get_values(study, "sex") == ["F", "F", "M", "M"]
    assert get_values(study, "session") == ["1", "2", "1", "2"]


@pytest.mark.parametrize(
    ("directories", "numbers"), [(["", ""], "34"), (["north/", "south/"], "12")]
)
def test_site_tables_in_one_directory_are_all_used(tmp_path, directories, numbers):
    pairs = zip(directories, ["12", numbers], strict=True)
    files = [f"{directory}sub-0{n}.csv" for directory, ids in pairs for n in ids]
    tables = {
        "participants_north.csv": "id,age,sex\n1,10,F\n2,20,M\n",
        "participants_south.csv": "subject,Age,sex\n{},30,M\n{},40,F\n".format(*numbers),
    }
    study = load_study(tmp_path, files, tables)
    assert get_values(study, study.roles.age) == [10, 20, 30, 40]


def test_zip_beside_its_unpacked_copy_counts_once(tmp_path):
    files = {"participants.csv": "id,age\n1,10\n2,20\n", "bold.json": make_sidecar(2)}
    directory = write_study(tmp_path, ["sub-01.csv", "sub-02.csv"], files)
    shutil.make_archive(str(directory), "zip", directory)
    study = fcdash.load(tmp_path)
    assert study.scans["age"].to_dict() == {"sub-01": 10, "sub-02": 20}
    assert list_trs(study) == [2, 2]


@pytest.mark.parametrize(("site", "expected"), [("north", [10, 20]), ("south", [30, 40])])
def test_table_of_a_deselected_site_is_not_used(tmp_path, site, expected):
    files = [f"{directory}/sub-0{n}.csv" for directory in ("north", "south") for n in (1, 2)]
    tables = {
        "north/participants.csv": "id,age\n1,10\n2,20\n",
        "south/participants.csv": "id,age\n1,30\n2,40\n",
    }
    assert get_values(load_study(tmp_path, files, tables, match=site), "age") == expected
