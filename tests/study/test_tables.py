"""Feature tables and region tables."""

import nibabel
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fcdash.errors import InputError
from fcdash.study.load import load
from tests.study.files import has_note, label_regions, simulate_scan, write_files

IDS = [f"00{i}" for i in range(9)]


def simulate_thickness(hemisphere, seed=0):
    columns = [f"{hemisphere}_{area}_thickness" for area in [*"abcdef", "MeanThickness"]]
    table = pd.DataFrame(
        np.random.default_rng(seed).normal(2.5, 0.2, (9, 7)).round(3), columns=columns
    )
    table.insert(0, f"{hemisphere}.aparc.thickness", IDS)
    return table.assign(eTIV=1.5e6)


@pytest.mark.parametrize("argument", ["series", "tables"])
def test_hemispheres_join_by_id(tmp_path, argument):
    left, right = simulate_thickness("lh"), simulate_thickness("rh", 1)
    write_files(tmp_path, {"lh.thickness.tsv": left, "rh.thickness.tsv": right[::-1]})
    study = load(**{argument: tmp_path})
    values = study.tables["thickness"].values
    assert list(values.index) == IDS and has_note(study, "Not features", "eTIV")
    assert_array_equal(values, np.hstack([left.iloc[:, 1:7], right.iloc[:, 1:7]]))


@pytest.mark.parametrize("in_file", [False, True])
def test_scan_metadata_is_never_a_feature(tmp_path, in_file):
    metadata = {
        "Dx": [0, 1, 1] * 3,
        "Age": np.arange(9) + 0.5,
        "Sex": 1,
        "responder": [1, 0, 0] * 3,
        "MMSE": range(9),
    }
    table = label_regions(simulate_scan(volumes=9)).assign(**metadata, AverageFA=0.4, SubjID=IDS)
    tables = write_files(tmp_path, {"FA.csv": table}) if in_file else {"FA": table}
    participants = table[["SubjID", "MMSE"]]
    study = load(participants=participants, tables=tables, label="responder")
    assert list(study.tables["FA"].values) == list(label_regions(simulate_scan()))
    assert study.scans["responder"].tolist() == ["1", "0", "0"] * 3 and study.roles.age == "Age"


def test_a_coded_group_under_any_name_is_no_feature():
    study = load(
        tables={
            "t": label_regions(simulate_scan(volumes=9)).assign(is_ill=[0, 1, 1] * 3).set_axis(IDS)
        }
    )
    assert "is_ill" not in study.tables["t"].values and set(study.scans["is_ill"]) == {"0", "1"}


def load_feature_names(table, **options):
    return list(load(tables={"t": table.set_axis(IDS)}, **options).tables["t"].values)


def test_small_integers_are_features_among_similar_columns():
    counts = label_regions(np.random.default_rng(0).integers(300, 5000, (9, 8)))
    counts.columns = list("abcdefgh")
    assert load_feature_names(counts.assign(sparse=range(9), ill=[0, 1, 1] * 3)) == [
        *counts,
        "sparse",
    ]
    volumes = (counts + 0.5).add_prefix("Left-").assign(**{"Left-vessel": range(9)})
    assert load_feature_names(volumes.assign(score=range(9))) == list(volumes)


def test_which_columns_are_features_can_be_corrected():
    regions = label_regions(simulate_scan(volumes=9))
    table = regions.assign(BMI=np.arange(9) + 20.5, ICV=1e6, dose=np.arange(9) / 7, Dx=1)
    assert load_feature_names(table) == [*regions, "dose"]
    assert load_feature_names(table, not_features="DOSE", also_features=["ICV", "Dx"]) == [
        *regions,
        "ICV",
    ]
    with pytest.raises(InputError, match="Did you mean 'dose'"):
        load_feature_names(table, not_features="doze")


def test_sites_and_hemispheres_join_at_once(tmp_path):
    left, right = simulate_thickness("lh"), simulate_thickness("rh", 1)
    files = {"a/lh.t.tsv": left[:5], "b/lh.t.tsv": left[4:]}
    files |= {"a/rh.t.tsv": right[:5], "b/rh.t.tsv": right[5:]}
    values = load(write_files(tmp_path, files)).tables["t"].values
    assert_array_equal(values.loc[IDS], np.hstack([left.iloc[:, 1:7], right.iloc[:, 1:7]]))


def test_two_visits_are_not_joined_like_hemispheres(tmp_path):
    write_files(
        tmp_path,
        {"first/t.tsv": simulate_thickness("lh"), "second/t.tsv": simulate_thickness("lh", 1)},
    )
    with pytest.raises(InputError, match="several rows for 000"):
        load(tables=tmp_path)


def test_a_column_per_scan(tmp_path):
    table = simulate_thickness("lh").assign(**{"lh.aparc.thickness": [f"s{name}" for name in IDS]})
    transposed = table.set_index("lh.aparc.thickness").T.rename_axis("lh.aparc.thickness")
    values = load(tables=write_files(tmp_path, {"t.csv": transposed.to_csv()})).tables["t"].values
    assert_array_equal(values.loc[table.iloc[:, 0]], table.iloc[:, 1:7])


def test_two_tables_may_spell_their_ids_differently():
    first = label_regions(simulate_scan(volumes=9)).set_axis([f"sub-{name}" for name in IDS])
    study = load(tables={"a": first, "b": label_regions(simulate_scan(1, volumes=9))[::-1]})
    assert len(study.scans) == 9
    assert_array_equal(study.tables["b"].values.loc["sub-002"], simulate_scan(1, volumes=9)[2])


def test_an_unrelated_table_excludes_no_scan(tmp_path):
    study = load(
        write_files(
            tmp_path, {"a.csv": label_regions(simulate_scan()), "lh.tsv": simulate_thickness("lh")}
        )
    )
    assert list(study.scans.index) == ["a"] and has_note(study, "lh.tsv", "matches a scan")


def test_missing_values_in_a_table():
    table = label_regions(simulate_scan(volumes=9)).set_axis(IDS)
    table.iloc[:4, 0] = table.iloc[8, 1:4] = table.iloc[2, 5] = np.nan
    study = load(tables={"t": table})
    imputed = study.tables["t"]
    assert imputed.values.shape == (8, 5) and list(study.exclusions) == ["008"]
    assert imputed.values.iloc[2, 4] == table.iloc[:8, 5].median()
    assert np.argwhere(imputed.filled).tolist() == [[2, 4]] and has_note(study, "Area A")


def test_rows_of_one_person_need_a_session(tmp_path):
    table = label_regions(simulate_scan(volumes=4)).assign(subject=["a", "a", "b", "b"])
    with pytest.raises(InputError, match="several rows for a and b"):
        load(tables={"t": table})
    study = load(tables={"t": table.assign(session=[1, 2, 1, 2])})
    assert study.scans[study.roles.person].to_dict() == {
        "a_1": "a",
        "a_2": "a",
        "b_1": "b",
        "b_2": "b",
    }


@pytest.mark.parametrize("argument", ["series", "tables"])
def test_one_person_on_many_scanners_is_no_time_series(tmp_path, argument):
    metadata = {"subject": ["a"] * 12 + ["b"] * 12, "scanner": [f"M{i}" for i in range(12)] * 2}
    study = load(
        **{
            argument: write_files(
                tmp_path, {"t.csv": label_regions(simulate_scan(volumes=24)).assign(**metadata)}
            )
        }
    )
    assert not study.series and (study.roles.person, study.roles.site) == ("subject", "scanner")
    assert_array_equal(study.tables["t"].values.loc["b_M0"], simulate_scan(volumes=24)[12])


def test_the_sheet_that_was_read_is_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"code": ["dx"], "meaning": ["group"]}).to_excel(book, sheet_name="Key")
        simulate_thickness("lh").to_excel(book, sheet_name="Data", index=False)
    assert has_note(load(tables=tmp_path / "book.xlsx"), "book.xlsx", "sheet, Data")


def test_a_table_beside_series_takes_their_names():
    table = label_regions(simulate_scan(volumes=2)).set_axis(["2", "1"])
    study = load({f"sub-0{i}_bold": simulate_scan(i) for i in (1, 2, 3)}, tables={"t": table})
    assert_array_equal(study.tables["t"].values.loc[["sub-02_bold", "sub-01_bold"]], table)
    assert len(study.scans) == 3


def test_a_region_table_is_joined_by_name_or_in_order(tmp_path):
    names = list(label_regions(simulate_scan()))
    table = pd.DataFrame({"name": names, "x": np.arange(6.0), "y": 1.0, "z": 2.0, "yeo7": "Vis"})
    write_files(tmp_path, {"regions.csv": table[::-1]})
    expected = table.rename(columns={"yeo7": "network"}).assign(number=range(1, 7))
    pd.testing.assert_frame_equal(
        load({"a": label_regions(simulate_scan())}, regions=tmp_path / "regions.csv").regions,
        expected,
    )
    pd.testing.assert_frame_equal(load({"a": simulate_scan()}, regions=table).regions, expected)
    assert load({"a": simulate_scan()}, regions=names).regions["name"].tolist() == names
    with pytest.raises(InputError, match="5 regions, and the scans have 6"):
        load({"a": simulate_scan()}, regions=table[:5])


NAMES = ["Frontal Pole", "Insula", "Gyrus, pars 2 left", "Left area b", "Cuneus", "Lingual Gyrus"]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(NAMES),
        ",".join(f'"{name}"' for name in NAMES),
        "\n".join(["name", *NAMES]),
        "".join(f"{i}\t{name}\t9\t9\t9\t0\n" for i, name in enumerate(["Unknown", *NAMES])),
        "index\tname\n" + "".join(f"{10 * i + 10}\t{NAMES[i]}\n" for i in (2, 0, 1, 5, 4, 3)),
    ],
    ids=["list", "one row", "titled list", "lookup table", "sorted by network"],
)
def test_region_names_as_atlases_list_them(tmp_path, text):
    study = load(
        {"a": simulate_scan()}, regions=write_files(tmp_path, {"atlas.txt": text}) / "atlas.txt"
    )
    assert study.regions["name"].tolist() == NAMES


def test_region_names_and_axes_may_be_spelled_otherwise():
    coordinates = {f"{axis}-cog": np.arange(6.0) - 2.5 for axis in "xyz"}
    table = pd.DataFrame({"name": [f"area_{letter}" for letter in "abcdef"], **coordinates})
    regions = load({"a": label_regions(simulate_scan())}, regions=table[::-1]).regions
    assert_array_equal(regions["x"], coordinates["x-cog"])


def test_an_atlas_image_gives_centres(tmp_path):
    labels = np.zeros((6, 2, 2), np.int16)
    labels[:, :, 0] = (10 * np.arange(6, 0, -1))[:, None]
    nibabel.Nifti1Image(labels, np.diag([2, 2, 2, 1])).to_filename(tmp_path / "mine.nii.gz")
    regions = load({"a": simulate_scan()}, regions=tmp_path / "mine.nii.gz").regions
    assert_array_equal(regions[["x", "y", "z"]], [[x, 1, 0] for x in (10, 8, 6, 4, 2, 0)])


@pytest.mark.parametrize("argument", ["series", "tables"])
def test_an_empty_id_column_is_named(tmp_path, argument):
    table = label_regions(simulate_scan(volumes=12)).assign(participant_id="")
    with pytest.raises(InputError, match="participant_id is empty"):
        load(**{argument: write_files(tmp_path, {"t.csv": table})})


def test_a_row_without_an_id_is_excluded():
    table = label_regions(simulate_scan(volumes=4)).assign(subject=["a", None, "b", None])
    assert list(load(tables={"t": table}).scans.index) == ["a", "b"]


@pytest.mark.parametrize("has_header", [False, True])
def test_a_table_is_never_a_time_series(tmp_path, has_header):
    table = label_regions(simulate_scan()).assign(subject=["a", "b"] * 20)
    write_files(tmp_path, {"t.csv": table if has_header else simulate_scan()})
    with pytest.raises(InputError, match="several rows" if has_header else "needs a header"):
        load(tables=tmp_path)
