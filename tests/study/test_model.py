import pickle

import pandas as pd
import pytest

import fcdash
from fcdash.study import workspace
from tests.study.files import label_regions, simulate_scan

SCANS = [f"s{seed}" for seed in range(8)]
INPUTS = {
    "series": {scan: simulate_scan(seed) for seed, scan in enumerate(SCANS)},
    "participants": pd.DataFrame({"id": SCANS, "dx": list("aaaabbbb")}),
    "tables": {"thickness": label_regions(simulate_scan(volumes=8)).set_axis(SCANS)},
}


def permute_labels(study):
    study.scans["dx"] = list("abababab")


def set_one_label(study):
    study.scans.loc["s0", "dx"] = "b"


def drop_scan(study):
    study.scans.drop("s0", inplace=True)


def add_network_column(study):
    study.regions["network"] = "Default"


def set_feature_value(study):
    study.tables["thickness"].values.iloc[0, 0] = 99


def delete_series(study):
    del study.series["s0"]


@pytest.mark.parametrize(
    "edit",
    [
        permute_labels,
        set_one_label,
        drop_scan,
        add_network_column,
        set_feature_value,
        delete_series,
    ],
)
def test_in_place_edit_is_refused_and_reaches_no_other_result(edit, tmp_path):
    study_id = workspace.create_study(**INPUTS)
    study = fcdash.open_study(study_id)
    earlier_result = fcdash.overview(study)
    edit(study)
    for use_study in fcdash.overview, lambda study: study.save(tmp_path / "export"):
        with pytest.raises(fcdash.InputError, match=r"modified in place.*participants="):
            use_study(study)
    for result in earlier_result, fcdash.overview(fcdash.open_study(study_id)):
        assert result.tables["participants"]["dx"].tolist() == list("aaaabbbb")


def test_key_depends_on_content_and_survives_pickling():
    study = fcdash.load(**INPUTS)
    relabelled = INPUTS["participants"].assign(dx=list("abababab"))
    assert pickle.loads(pickle.dumps(study)).create_snapshot().key == fcdash.load(**INPUTS).key
    assert fcdash.load(**INPUTS | {"participants": relabelled}).key != study.key


def test_added_column_changes_a_copy_and_survives_export(tmp_path):
    study = fcdash.load(**INPUTS)
    clustered = study.add_column("cluster", {"s0": 1, "s1": 2}, measure="pearson")
    relabelled = clustered.add_column("dx", list("abababab")).add_column("score", [0.5] * 8)
    assert study.scans["dx"].tolist() == list("aaaabbbb") and "cluster" not in study.scans
    assert relabelled.scans["cluster"].fillna("-").tolist() == list("12------")
    reopened = fcdash.load(relabelled.save(tmp_path / "export"))
    pd.testing.assert_frame_equal(reopened.scans, relabelled.scans)
    assert reopened.options.derived_columns["cluster"].measure == "pearson"
    assert len({study.key, clustered.key, relabelled.key}) == 3
    for values in [1, 2], {"s99": 1}:
        with pytest.raises(fcdash.InputError, match="values"):
            study.add_column("cluster", values)
