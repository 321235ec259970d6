"""Joins in which one ID has several sessions, runs, sites or spellings."""

import json

import numpy as np
import pandas as pd
import pytest

import fcdash
from fcdash.io.participants.table import TextTable, append_rows
from fcdash.study import workspace
from tests.study.files import has_note, label_regions, simulate_scan, write_files

SESSION_SCANS = [f"sub-0{person}_ses-{session}.tsv" for person in (1, 2) for session in (1, 2)]


def write_study(directory, scan_files, other_files):
    scans = {file: label_regions(simulate_scan(seed)) for seed, file in enumerate(scan_files)}
    return write_files(directory / "study", scans | other_files)


def load_study(directory, scan_files, other_files, **options):
    return fcdash.load(write_study(directory, scan_files, other_files), **options)


def get_values(study, column):
    return study.scans[column].fillna(0 if study.scans[column].dtype == float else "").tolist()


def make_features(ids, values, prefix="lh", **columns):
    features = {f"{prefix}_{name}_thickness": np.add(values, 0.5) for name in "abcdefgh"}
    return pd.DataFrame({"participant_id": ids, **columns, **features})


def make_sidecar(tr):
    return json.dumps({"RepetitionTime": tr})


@pytest.mark.parametrize("template", ["P0{}_visit{}_run1.csv", "site1/P0{}_V{}.csv"])
def test_session_number_is_not_confused_with_run_site_or_id(tmp_path, template):
    files = [template.format(person, visit) for person in (1, 2) for visit in (1, 2)]
    table = "id,visit,age\nP01,1,11\nP02,1,21\nP02,2,22\n"
    study = load_study(tmp_path, files, {"participants.csv": table})
    assert get_values(study, "age") == [11, 0, 21, 22]
    assert get_values(study, study.roles.person) == ["P01", "P01", "P02", "P02"]


@pytest.mark.parametrize(
    ("scan_template", "sidecar_template"),
    [("sub-0{0}_{1}_aal.tsv", "sub-0{0}_{1}.json"), ("ts/P{0}/{1}/x.tsv", "json/P{0}/{1}/x.json")],
)
def test_sidecar_of_another_run_is_not_used(tmp_path, scan_template, sidecar_template):
    files = [scan_template.format(person, f"run{run}") for person in (1, 2) for run in (1, 2)]
    sidecars = {
        sidecar_template.format(person, f"run{run}"): make_sidecar(person + run / 4)
        for person, run in [(1, 1), (2, 1), (2, 2)]
    }
    study = load_study(tmp_path, files, sidecars)
    assert [series.tr for series in study.series.values()] == [1.25, None, 2.25, 2.5]


@pytest.mark.parametrize(
    ("column", "groups", "prefix"), [("site", "12", "site"), ("group", ["ctl", "pat"], "")]
)
def test_groups_that_reuse_ids_have_their_own_rows_and_people(tmp_path, column, groups, prefix):
    first, second = groups
    files = [f"{prefix}{group}/sub-0{person}.csv" for group in groups for person in (1, 2, 3)]
    rows = [(1, first, "M"), (2, first, "F"), (3, first, "F"), (1, second, "F"), (2, second, "M")]
    table = pd.DataFrame(rows, columns=["participant_id", column, "sex"])
    study = load_study(tmp_path, files, {"participants.csv": table})
    assert get_values(study, "sex") == ["M", "F", "F", "F", "M", ""]
    assert study.scans[study.roles.person].is_unique


@pytest.mark.parametrize("prefix", ["sub-", "P"])
def test_directory_number_is_not_the_id_of_a_scan_without_a_row(tmp_path, prefix):
    files = [f"batch1/{prefix}03.csv", f"batch1/{prefix}04.csv", f"batch2/{prefix}05.csv"]
    study = load_study(tmp_path, files, {"participants.csv": "id,age\n2,20\n3,30\n4,40\n"})
    assert get_values(study, "age") == [30, 40, 0]


def test_site_tables_share_columns_and_not_people(tmp_path):
    tables = {
        "A/participants.csv": "id,Age,sex\n1,20,M\n2,21,F\n",
        "B/participants.csv": "id,age,gender\n1,30,F\n2,31,M\n",
    }
    study = load_study(tmp_path, [f"{s}/sub-0{n}.csv" for s in "AB" for n in (1, 2)], tables)
    assert get_values(study, "Age") == [20, 21, 30, 31]
    assert get_values(study, "sex") == ["M", "F", "F", "M"]
    assert study.scans[study.roles.person].is_unique


def test_sessions_table_may_omit_prefixes_and_zeros(tmp_path):
    tables = {
        "participants.tsv": "participant_id\tAge\nsub-01\t10\nsub-02\t20\n",
        "sessions.tsv": "participant_id\tsession_id\tage\n1\t01\t11\n1\t02\t12\nsub-02\t2\t22\n",
    }
    assert get_values(load_study(tmp_path, SESSION_SCANS, tables), "Age") == [11, 12, 20, 22]


def test_spellings_of_a_person_or_session_are_merged(tmp_path):
    table = "participant_id,session\nsub-01,1\nsub-01,1\n02,ses-01\nsub-02,2\n"
    study = load_study(tmp_path, SESSION_SCANS, {"participants.csv": table})
    assert get_values(study, "participant_id") == ["sub-01", "sub-01", "02", "02"]
    assert get_values(study, "session") == ["1", "2", "1", "2"]
    assert not has_note(study, "had no scan")


@pytest.mark.parametrize("people", [["sub-01", "sub-02"], ["sub-01", "sub-01"]])
def test_features_describe_only_their_session(tmp_path, people):
    table = make_features(people, [1, 2], session=[1, 2])
    study = load_study(tmp_path, SESSION_SCANS, {"thickness.csv": table})
    expected = {f"{people[0]}_ses-1": 1.5, f"{people[1]}_ses-2": 2.5}
    assert study.tables["thickness"].values.iloc[:, 0].to_dict() == expected


def test_feature_files_of_several_sessions_are_stacked(tmp_path):
    files = {f"v{n}/thickness.csv": make_features(["a", "b"], [n, n + 2], visit=n) for n in (1, 2)}
    values = load_study(tmp_path, [], files).tables["thickness"].values.iloc[:, 0]
    assert values.to_dict() == {"a_1": 1.5, "b_1": 3.5, "a_2": 2.5, "b_2": 4.5}


def test_feature_tables_may_spell_some_ids_differently():
    first = make_features(["sub-01", "sub-02", "sub-03"], [1, 2, 3])
    second = make_features(["3", "sub-01", "sub-2"], [6, 4, 5])
    values = fcdash.load(tables={"first": first, "second": second}).tables["second"].values
    assert values.iloc[:, 0].to_dict() == {"sub-01": 4.5, "sub-02": 5.5, "sub-03": 6.5}


def test_excluded_subject_number_does_not_match_sessions(tmp_path):
    study = load_study(tmp_path, SESSION_SCANS, {}, exclude=["1"])
    assert list(study.series) == ["sub-02_ses-1", "sub-02_ses-2"]


def test_larger_codebook_sheet_is_not_the_participants_table(tmp_path):
    directory = write_study(tmp_path, SESSION_SCANS, {})
    codebook = pd.DataFrame({"variable": ["id", "v1", "v2", "v3"], "meaning": "text"})
    with pd.ExcelWriter(directory / "participants.xlsx") as writer:
        codebook.to_excel(writer, sheet_name="codebook", index=False)
        pd.DataFrame({"id": [1, 2], "age": [20, 30]}).to_excel(writer, index=False)
    assert get_values(fcdash.load(directory), "age") == [20, 20, 30, 30]


def test_appended_row_updates_its_session_in_another_spelling():
    table = TextTable({"id": ["1", "1"], "session": ["ses-1", "ses-2"], "age": ["20", "21"]})
    added = TextTable({"id": ["1"], "visit": ["2"], "age": ["22"]})
    assert append_rows(table, added, "id")["age"] == ["20", "22"]


def test_added_sidecar_of_the_same_path_keeps_the_tr_of_stored_scans(tmp_path):
    first, second = (
        write_study(tmp_path / str(tr), [f"sub-0{tr}.tsv"], {"bold.json": make_sidecar(tr)})
        for tr in (1, 2)
    )
    study_id = workspace.add_files(workspace.create_study(first), second)
    assert [series.tr for series in workspace.open_study(study_id).series.values()] == [1, 2]
