import numpy as np
import pandas as pd
import pytest

from fcdash.errors import InputError
from fcdash.study.load import load
from fcdash.study.model import Roles
from tests.study.files import has_note, label_regions, simulate_scan, write_files


def load_with_table(names, columns, **options):
    return load(
        {name: simulate_scan(i) for i, name in enumerate(names)}, pd.DataFrame(columns), **options
    )


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["Pitt_0050772_rois_cc200", "UCLA_1_0051201_rois_cc200"], ["50772", "51201"]),
        (["Pitt_0050772_rois_cc200", "UCLA_1_0051201_rois_cc200"], ["sub-0050772", "sub-0051201"]),
        (["50772", "51201"], ["Pitt_0050772_rois_cc200.1D", "UCLA_1_0051201_rois_cc200.1D"]),
        (["sub-1_ses-10", "sub-10_ses-1"], ["1", "10"]),
        (["sub-1", "sub-10"], [1.0, 10.0]),
        (["sub-01_bold", "sub-1_bold"], ["01", "1"]),
        (["sub-002_ses-1", "sub-200_ses-2"], ["2", "200"]),
        (["ROISignals_S_PX3", "ROISignals_S_HC3"], ["px003", "hc003"]),
        (["002_S_0295_rest", "002_S_0413_rest"], ["002_S_0295", "002_S_0413"]),
        (["sub-A_run-1", "sub-B_run-1"], ["A", "B"]),
        (["sub-NDARINV0A1_bold", "sub-NDARINV0B2_bold"], ["NDAR_INV0A1", "NDAR_INV0B2"]),
        (["sub-01002_bold", "sub-02001_bold"], ["01-002", "02-001"]),
        (["ROISignals_S1-1-0001", "ROISignals_S1-2-0001"], ["S1-1-0001", "S1-2-0001"]),
        (["study1_s1", "study1_s2"], ["1", "2"]),
        (["sub-01", "sub-02"], ["P01", "P02"]),
    ],
)
def test_ids_match_across_spellings(names, ids):
    study = load_with_table(names, {"ID": ids[::-1], "group": ["second", "first"]})
    assert study.scans["group"].tolist() == ["first", "second"]


def test_unmatched_scans_and_rows_are_listed():
    study = load_with_table(
        ["sub-1", "sub-2", "sub-30"], {"id": ["sub-10", "sub-2", "sub-3"], "dx": list("abc")}
    )
    assert study.scans["dx"].isna().tolist() == [True, False, True]
    assert has_note(study, "matches sub-1 and sub-30") and has_note(
        study, "no scan: sub-10 and sub-3"
    )
    assert has_note(study, "2 scans without dx", "not scored")


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["sub-01b", "sub-02"], ["sub-01", "sub-02"]),
        (["sub-A1", "sub-B"], ["sub-A", "sub-B"]),
        (["sub-S01", "sub-P02"], ["P01", "P02"]),
        (["C01", "C02_P02"], ["P01", "C02_P02"]),
    ],
)
def test_similar_id_does_not_match(names, ids):
    assert load_with_table(names, {"id": ids, "dx": ["a", "b"]}).scans["dx"].fillna(
        ""
    ).tolist() == ["", "b"]


def test_score_column_is_not_a_fallback_id():
    table = {"id": list("uvwxyz"), "errors": [1, 2, 30, 40, 50, 60], "dx": list("ababab")}
    with pytest.raises(InputError, match="No ID"):
        load_with_table([f"sub-{i}" for i in range(1, 7)], table)


def test_unrelated_table_in_directory_is_ignored(tmp_path):
    files = {f"Pitt_005000{i}.csv": label_regions(simulate_scan(i)) for i in range(4)}
    table = pd.DataFrame({"id": ["sub-50003", "sub-10159", "sub-10171"], "dx": list("aab")})
    study = load(write_files(tmp_path, files | {"participants.tsv": table}))
    assert study.roles.label is None and has_note(study, "participants.tsv", "only 1 scan")


def test_subject_label_in_two_directories_is_noted(tmp_path):
    files = {
        f"{site}/sub-{n}.csv": label_regions(simulate_scan(n))
        for site in ("north", "south")
        for n in (1, 2)
    }
    assert has_note(load(write_files(tmp_path, files)), "sub-1 and sub-2", "one person's")


def test_clinical_columns_are_typed():
    names = [f"s{i}" for i in range(12)]
    columns = {
        "id": names,
        "amyloid": ["+", "-"] * 6,
        "sex": ["M", "Male", "F", "female", "M", "F"] * 2,
        "iq": ["-999", "refused", *map(str, range(100, 110))],
        "CDR": [0, 0.5, 1] * 4,
    }
    study = load_with_table(names, columns, label="CDR")
    assert study.scans["amyloid"].tolist() == columns["amyloid"]
    assert study.scans["sex"].tolist() == list("MMFFMF") * 2
    assert study.scans["iq"].fillna(0).tolist() == [0, 0, *range(100, 110)]
    assert study.scans["CDR"].tolist() == ["0", "0.5", "1"] * 4 and has_note(study, "'refused'")


def test_other_numbers_are_not_taken_for_ids():
    columns = {
        "Unnamed: 0": [0, 1, 2, 3],
        "age": [2, 3, 1, 4],
        "code": [3, 1, 2, 9],
        "dx": list("cabd"),
    }
    assert load_with_table(["s1", "s2", "s3"], columns).scans["dx"].tolist() == list("abc")


@pytest.mark.parametrize("name", ["s{}_{}", "{}_{}", "{1}_{0}", "s{1}_{0}"])
def test_a_session_is_not_taken_for_a_person_without_a_row(name):
    names = [name.format(person, session) for person in (1, 2, 3, 7) for session in (1, 2)]
    study = load_with_table(names, {"id": [1, 2, 3], "dx": list("abc")})
    assert study.scans["dx"].fillna("-").tolist() == list("aabbcc--")


def test_number_in_common_directory_is_not_an_id(tmp_path):
    files = {f"study_s1/p{n}.csv": label_regions(simulate_scan(n)) for n in (2, 3)}
    study = load(write_files(tmp_path, files), pd.DataFrame({"id": [1, 2], "dx": ["a", "b"]}))
    assert study.scans["dx"].fillna("-").tolist() == ["b", "-"]


def test_a_table_without_ids_is_never_matched_by_position():
    with pytest.raises(InputError, match="No ID"):
        load_with_table(["s1", "s2", "s3"], {"dx": list("aab")})


def test_an_index_that_is_just_row_numbers_is_no_id():
    table = pd.DataFrame({"code": [2, 0, 1], "dx": list("cab")}).iloc[[2, 0, 1]]
    assert load_with_table(["s0", "s1", "s2"], table).scans["dx"].tolist() == list("abc")


def test_an_index_of_whole_numbers_can_be_the_ids():
    table = pd.DataFrame({"dx": list("ba"), "age": [3, 4]}, [50773, 50772])
    assert load_with_table(["NYU_0050772", "NYU_0050773"], table).scans["dx"].tolist() == list("ab")


def test_person_row_applies_to_all_their_scans():
    study = load_with_table(
        ["a_pre", "a_post", "b_pre", "c_pre"], {"name": ["a", "b"], "group": [1, 2]}
    )
    assert study.scans["group"].tolist()[:3] == ["1", "1", "2"]
    assert study.scans[study.roles.person].tolist() == ["a", "a", "b", "c_pre"]


def test_a_person_without_a_row_is_still_one_person():
    names = [f"sub-{person}_ses-{session}" for person in (1, 2) for session in (1, 2)]
    study = load_with_table(names, {"participant_id": ["sub-1"], "dx": ["a"]})
    assert study.scans[study.roles.person].tolist() == ["sub-1", "sub-1", "sub-2", "sub-2"]
    assert study.scans[study.roles.session].tolist() == ["1", "2", "1", "2"]


@pytest.mark.parametrize("name", ["sub-{}_ses-{}", "{}_visit{}", "s{}_{}"])
def test_a_row_per_session(name):
    table = {"subject": [1, 1, 2, 2], "session": [2, 1, 1, 2], "age": [12, 11, 21, 22]}
    study = load_with_table(
        [name.format(person, session) for person in (1, 2) for session in (1, 2)], table
    )
    assert study.scans["age"].tolist() == [11, 12, 21, 22]


def test_ids_match_directory_names(tmp_path):
    files = {
        f"{group}/{n}/ts.csv": label_regions(simulate_scan(n))
        for group in ("con", "pat")
        for n in (1, 2)
    }
    table = pd.DataFrame(
        {"id": [1, 2, 1, 2], "group": ["pat", "pat", "con", "con"], "age": [3, 4, 1, 2]}
    )
    assert load(write_files(tmp_path, files), table).scans["age"].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("names", "ids", "message"),
    [
        (["sub-1", "sub-2"], ["1", "1", "2"], "sub-1 matches 2 rows"),
        (["sub-001", "sub-002"], ["1", "01", "2"], "sub-001 matches 2 rows"),
        (["sub-PX3", "sub-HC3", "sub-PX4"], ["3", "4", "5"], "two people"),
        (["pat3", "con3", "pat4"], ["3", "4", "5"], "two people"),
        (["x", "y"], ["1", "2", "3"], "No ID in participants matches a scan"),
    ],
)
def test_collisions_are_refused(names, ids, message):
    with pytest.raises(InputError, match=message):
        load_with_table(names, {"id": ids, "dx": list("abc")})


def test_missing_values_spellings_codes_and_roles():
    names = [f"s{i}" for i in range(6)]
    columns = {
        "FILE_ID": names,
        "DX_GROUP": [1, 2, 1, 2, -9999, np.nan],
        "stage": ["AD", "ad", "AD ", "None", "n/a", ""],
        "SITE_ID": [7] * 6,
        "AGE_AT_SCAN": ["20", "20", "21", "21", "-9999", "unknown"],
        "func_mean_fd": 0.1,
    }
    study = load_with_table(names, columns)
    assert study.scans["DX_GROUP"].fillna("").tolist() == ["1", "2", "1", "2", "", ""]
    assert study.scans["stage"].fillna("").tolist() == ["AD", "AD", "AD", "None", "", ""]
    assert study.scans["AGE_AT_SCAN"].fillna(0).tolist() == [20, 20, 21, 21, 0, 0]
    assert has_note(study, "AD = ad") and has_note(study, "'unknown'")
    assert study.roles == Roles(
        "DX_GROUP", site="SITE_ID", age="AGE_AT_SCAN", motion="func_mean_fd"
    )
    filtered_study = load_with_table(
        names, columns, label="STAGE", site="none", where={"dx_group": 2}
    )
    assert (filtered_study.roles.label, filtered_study.roles.site, list(filtered_study.series)) == (
        "stage",
        None,
        ["s1", "s3"],
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "diagnosys"}, "Did you mean 'diagnosis'"),
        ({"where": {"diagnosis": "c"}}, "choices are a, b"),
        ({"age": "diagnosis"}, "holds text"),
        ({"exclude": "s9"}, "exclude cannot be 's9'"),
        ({"tr": -1}, "tr cannot be -1"),
        ({"orientaton": "auto"}, "Did you mean 'orientation'"),
    ],
)
def test_invalid_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        load_with_table(["s1", "s2"], {"id": [1, 2], "diagnosis": ["a", "b"]}, **options)


def test_exclude_matches_whole_tokens():
    study = load(
        {name: simulate_scan() for name in ("s1_rest", "s10_rest", "xs1_rest")}, exclude="s1"
    )
    assert list(study.scans.index) == ["s10_rest", "xs1_rest"]


CODED_TABLE = {
    "id": ["a1", "a2", "a3", "a4"],
    "DX_GROUP": [1, 2, 1, 2],
    "SEX": [1, 1, 2, 2],
    "age": [9] * 4,
}


@pytest.mark.parametrize(
    "names",
    [{"DX_GROUP": {1: "Autism", 2: "Control"}}, ["dx_group:1=Autism", "dx_group: 2 = Control"]],
)
def test_coded_groups_take_names_in_their_own_column_alone(names):
    study = load_with_table(CODED_TABLE["id"], CODED_TABLE, group_names=names)
    assert study.scans["DX_GROUP"].tolist() == ["Autism", "Control"] * 2
    assert study.scans["SEX"].tolist() == ["1", "1", "2", "2"]
    assert "In DX_GROUP, 1 is called Autism and 2 is called Control." in study.notes
    filtered_study = load_with_table(
        CODED_TABLE["id"], CODED_TABLE, group_names=names, where={"DX_GROUP": "Autism"}
    )
    assert filtered_study.scans.index.tolist() == ["a1", "a3"]


def test_group_names_can_swap_codes():
    study = load_with_table(
        CODED_TABLE["id"], CODED_TABLE, group_names={"DX_GROUP": {1: "2", 2: "1"}}
    )
    assert study.scans["DX_GROUP"].tolist() == ["2", "1"] * 2


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"DX_GROUP": {3: "Other"}}, "cannot be '3': the choices are 1, 2"),
        ({"DX": {1: "Autism"}}, "group_names cannot be 'DX'"),
        ({"age": {9: "Nine"}}, "is continuous"),
        ("1=Autism", "COLUMN:CODE=NAME"),
        ({1: "Autism"}, "COLUMN:CODE=NAME"),
    ],
)
def test_invalid_group_names_are_refused(names, message):
    with pytest.raises(InputError, match=message):
        load_with_table(CODED_TABLE["id"], CODED_TABLE, group_names=names)


SCANS = [f"s{index:02}" for index in range(12)]


def read_column(name, cells, **options):
    """Return the column as the study holds it, with None for a missing value."""
    scans = load_with_table(SCANS, {"id": SCANS, name: cells}, **options).scans
    return [None if pd.isna(value) else value for value in scans[name]]


@pytest.mark.parametrize("code", ["#NULL!", "#REF!", "-4", "-1", "-99", "99", "999", "pending"])
def test_missing_value_code_is_never_a_group(code):
    assert read_column("group", [code, "1", "2"] * 4) == [None, "1", "2"] * 4
    assert read_column("group", [code, "AD", "CN"] * 4) == [None, "AD", "CN"] * 4


@pytest.mark.parametrize(
    ("name", "cell", "expected"),
    [
        ("age", "999", None),
        ("age", "-4", None),
        ("age", "89+", 89),
        ("age", ">89", 89),
        ("age", "99", 99),
        ("score", "9999", None),
        ("score", "-4", None),
        ("score", "Not assessed", None),
        ("score", "77", 77),
    ],
)
def test_missing_value_code_is_never_a_measurement(name, cell, expected):
    assert read_column(name, [cell, *map(str, range(20, 31))]) == [expected, *range(20, 31)]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("group", ["-1", "1"] * 6),
        ("group", ["-1", "0", "1"] * 4),
        ("site", ["1", "2", "99"] * 4),
        ("change", [float(value) for value in range(-6, 6)]),
        ("reaction_time", [999.0, *range(400, 950, 50)]),
    ],
)
def test_values_in_range_are_not_taken_for_codes(name, cells):
    assert read_column(name, cells) == cells


def test_column_type_can_be_declared():
    assert read_column("ADOS_COMM", [1, 2, 3] * 4) == ["1", "2", "3"] * 4
    assert read_column("ADOS_COMM", [1, 2, 3] * 4, continuous="ados_comm") == [1, 2, 3] * 4
    assert read_column("coil", range(12), categorical=["coil"]) == list(map(str, range(12)))
    with pytest.raises(InputError, match="continuous cannot be 'dx': it holds text"):
        read_column("dx", ["a", "b"] * 6, continuous="dx")


def test_family_role_is_inferred_for_ids_but_not_for_a_family_history():
    table = {"id": SCANS, "Family_ID": np.repeat(range(6), 2), "kin": 1}
    study = load_with_table(SCANS, table)
    assert (study.roles.family, study.scans["Family_ID"].iloc[2]) == ("Family_ID", "1")
    assert load_with_table(SCANS, table, family="kin").roles.family == "kin"
    assert load_with_table(SCANS, {"id": SCANS, "family": ["yes", "no"] * 6}).roles.family is None


@pytest.mark.parametrize("id_column", ["scan", "participant_id"])
def test_person_is_inferred_from_names_with_a_row_per_file(id_column):
    names = [f"P{person:02}_run{run}" for person in range(3) for run in (1, 2)]
    study = load_with_table(names, {id_column: names, "group": list("aabbaa")})
    assert study.scans[study.roles.person].tolist() == ["P00", "P00", "P01", "P01", "P02", "P02"]
    assert load_with_table(names, {id_column: names}, person="none").roles.person is None


@pytest.mark.parametrize("second_cell", ["n/a", "unknown", "Male"])
def test_missing_or_respelled_sex_does_not_split_a_person(second_cell):
    names = [f"P{person:02}_T{visit}" for person in range(4) for visit in (1, 2)]
    study = load_with_table(names, {"scan": names, "sex": ["M", second_cell] * 4})
    assert study.scans[study.roles.person].tolist() == [name[:3] for name in names]


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("acquired", ["2019-03-04", "2019-05-06", "2020-01-02"]),
        ("acquired", ["20190304", "20190506", "20200102"]),
        ("MMSE", ["28", "29", "30"]),
        ("errors", ["3", "1", "2"]),
    ],
)
def test_dates_and_scores_are_never_ids(column, cells):
    names = [f"x_{cell}" for cell in cells]
    table = {"subject": list("uvw"), column: cells, "dx": list("aab")}
    with pytest.raises(InputError, match="No ID"):
        load_with_table(names, table)
    if column != "errors":
        with pytest.raises(InputError, match="dates, ages or scores"):
            load_with_table(names, table, id_column=column)


REDCAP_EXPORT = {
    "record_id": [101, 101, 102, 102],
    "redcap_event_name": ["baseline_arm_1", "follow_up_1_arm_1"] * 2,
    "group": ["a", "", "b", ""],
    "score": [10.5, 5.5, 11.5, 6.5],
}


@pytest.mark.parametrize(
    "names",
    [
        ("sub-{}_ses-baseline", "sub-{}_ses-followUp01"),
        ("sub-{}_ses-baselineArm1", "sub-{}_ses-followup1arm1"),
        ("{}_Baseline", "{}_followup1"),
    ],
)
def test_event_rows_match_sessions_and_share_constant_columns(names):
    study = load_with_table([name.format(id) for id in (101, 102) for name in names], REDCAP_EXPORT)
    assert study.scans["score"].tolist() == REDCAP_EXPORT["score"]
    assert study.scans["group"].tolist() == list("aabb")


@pytest.mark.parametrize("marker", ["NA", "n/a"])
def test_constant_column_is_shared_over_missing_value_markers(marker):
    names = [f"{id}_{session}" for id in (101, 102) for session in ("baseline", "followup1")]
    columns = {"group": ["a", marker, "b", marker], "amyloid": list("-+--")}
    study = load_with_table(names, REDCAP_EXPORT | columns)
    assert study.scans["group"].tolist() == list("aabb")
    assert study.scans["amyloid"].tolist() == list("-+--")


def test_scan_without_a_session_gets_only_the_constant_columns():
    study = load_with_table(["sub-101", "sub-102"], REDCAP_EXPORT)
    assert study.scans["group"].tolist() == ["a", "b"]
    assert "score" not in study.scans and has_note(study, "give no session", "score")


@pytest.mark.parametrize("name", ["sub-0{}_ses-{}", "P{}_run{}", "NYU_005000{}_{}"])
def test_scan_table_is_accepted_as_the_participants_table(name, tmp_path):
    series = {name.format(p, run): simulate_scan(p + run) for p in (1, 2, 3) for run in (1, 2)}
    table = pd.DataFrame(
        {"file": list(series), "dx": [1, 1, 2, 2, 1, 1], "age": np.arange(6.5, 12)}
    )
    study = load(series, table)
    study.scans.to_csv(tmp_path / "scans.csv")
    for participants in study.scans, tmp_path / "scans.csv":
        reloaded = load(series, participants)
        pd.testing.assert_frame_equal(reloaded.scans, study.scans)
        assert reloaded.roles == study.roles


def test_group_name_may_contain_a_comma():
    flag_parts = "DX_GROUP:1=Autism, mild,DX_GROUP:2=Control".split(",")  # noqa: SIM905
    study = load_with_table(CODED_TABLE["id"], CODED_TABLE, group_names=flag_parts)
    assert study.scans["DX_GROUP"].tolist() == ["Autism, mild", "Control"] * 2


def test_display_name_replaces_the_column_name_and_filters_take_either():
    for column in "DX_GROUP", "Diagnosis":
        study = load_with_table(
            CODED_TABLE["id"], CODED_TABLE, column_names="dx_group=Diagnosis", where={column: 2}
        )
        assert (study.roles.label, study.scans["Diagnosis"].tolist()) == ("Diagnosis", ["2", "2"])
    with pytest.raises(InputError, match="another column"):
        load_with_table(CODED_TABLE["id"], CODED_TABLE, column_names={"DX_GROUP": "SEX"})


def test_scan_table_is_accepted_when_empty_or_named_or_with_a_generic_id(tmp_path):
    series = {name: simulate_scan(i) for i, name in enumerate(["x_p1", "y_p1", "x_p2", "y_p2"])}
    assert load(series, load(series).scans).scans.shape == (4, 0)
    table = pd.DataFrame({"id": ["p1", "p2"], "dx": [1, 2]})
    study = load(series, table, label="dx", group_names={"dx": {1: "Autism"}})
    reloaded = load(study.save(tmp_path / "export"), study.scans)
    assert (reloaded.roles.person, reloaded.scans["dx"].iloc[0]) == ("id", "Autism")


def test_named_code_is_a_group():
    names = {"group": {99: "Other"}}
    assert read_column("group", [1, 2, 99] * 4, group_names=names) == ["1", "2", "Other"] * 4
