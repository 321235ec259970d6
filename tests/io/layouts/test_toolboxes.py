"""Output as CONN, FSL, AFNI, GIFT, DPABI, GRETNA, Athena and FreeSurfer write it."""

import nibabel
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from fcdash.errors import InputError
from fcdash.io.records import AmbiguousInputError
from fcdash.study.load import load
from tests.study.files import has_note, make_cell_array, simulate_scan, write_files

NAMES = [f"atlas.{letter}" for letter in "ABCDEF"]
EDGES = np.triu_indices(6, 1)


def correlate_scan(seed):
    """Return correlations that are weak enough for their Fisher z to lie within 1."""
    return 0.7 * np.corrcoef(simulate_scan(seed).T) + 0.3 * np.eye(6)


def transform_to_z(matrix, diagonal):
    z = np.arctanh(matrix - np.eye(6))
    np.fill_diagonal(z, diagonal)
    return z


def make_participants(ids):
    return pd.DataFrame({"participant_id": ids, "group": [f"g{i}" for i in range(len(ids))]})


def test_conn_conditions_hold_their_own_volumes(tmp_path):
    is_task = np.arange(40) // 10 % 2 == 1
    weights = {0: np.ones(40), 1: ~is_task * 0.8, 2: np.where(is_task, 1.1, -0.1)}
    for subject in (1, 2):
        variables = {
            "data": make_cell_array(*simulate_scan(subject).T[:, :, None]),
            "names": make_cell_array(*NAMES),
        }
        savemat(tmp_path / f"ROI_Subject00{subject}_Session001.mat", variables)
        for condition, values in weights.items():
            variables["conditionweights"] = make_cell_array(values[:, None], np.ones((40, 1)))
            variables["conditionname"] = f"name{condition}"
            savemat(tmp_path / f"ROI_Subject00{subject}_Condition00{condition}.mat", variables)
    study = load(tmp_path, make_participants(["sub-07", "sub-09"]))
    assert study.scans["conn_condition"].tolist() == ["name1", "name2"] * 2
    assert study.scans[study.roles.person].tolist() == ["sub-07", "sub-07", "sub-09", "sub-09"]
    for condition, mask in ((1, ~is_task), (2, is_task)):
        series = study.series[f"ROI_Subject002_Condition00{condition}"]
        assert_array_equal(series.read(), simulate_scan(2)[mask])
    assert [s.n_volumes for s in load(tmp_path, match="Condition000").series.values()] == [40, 40]


@pytest.mark.parametrize("match", [None, "Subject", "ROI_Condition"])
def test_conn_results_are_fisher_z_of_sources_by_targets(tmp_path, match):
    matrices = [transform_to_z(correlate_scan(seed), np.nan) for seed in range(3)]
    stack = np.dstack([np.column_stack([z[:, ::-1], np.full(6, 0.1)]) for z in matrices])
    names = {
        "names": make_cell_array(*NAMES),
        "names2": make_cell_array(*NAMES[::-1], "Grey Matter"),
    }
    savemat(tmp_path / "resultsROI_Condition001.mat", {"Z": stack, "SE": np.ones((3, 7))} | names)
    for index in range(3):
        path = tmp_path / f"resultsROI_Subject00{index + 1}_Condition001.mat"
        savemat(path, {"Z": stack[..., index]} | names)
    study = load(tmp_path, make_participants([3, 1, 2]), match=match)
    assert_array_equal(study.tables["matrices"].values, [z[EDGES] for z in matrices])
    assert not study.tables["matrices"].correlations and study.regions["name"].tolist() == NAMES
    assert study.scans["group"].tolist() == ["g1", "g2", "g0"]


@pytest.fixture
def dual_regression(tmp_path):
    files = {f"dr_stage1_subject{i:05d}.txt": simulate_scan(i) for i in range(4)}
    return write_files(tmp_path, files | {"design.mat": "/NumWaves 2\n"})


@pytest.mark.parametrize(
    ("ids", "groups"),
    [
        (["sub-01", "sub-02", "sub-03", "sub-04"], "0123"),
        (["s2", "s9", "s10", "s31"], "0123"),
        ([3, 2, 1, 0], "3210"),
        ([f"dr_stage1_subject0000{i}.txt" for i in (1, 0, 3, 2)], "1032"),
    ],
)
def test_dual_regression_numbers_are_positions(dual_regression, ids, groups):
    study = load(dual_regression, make_participants(ids))
    assert "".join(study.scans["group"]).replace("g", "") == groups and not study.exclusions


@pytest.mark.parametrize("ids", [[1, 2, 3, 4, 5], ["sub-2", "sub-1", "sub-3", "sub-4"], [1, 2, 3]])
@pytest.mark.parametrize("id_column", [None, "participant_id"])
def test_positions_are_not_joined_to_a_table_in_doubt(dual_regression, ids, id_column):
    with pytest.raises(InputError, match="position in its input list, from 0"):
        load(dual_regression, make_participants(ids), id_column=id_column)


def test_gift_summaries_and_copies_are_not_scans(tmp_path):
    stems = ["x_sub001_timecourses_ica_s1_", "x_sub002_timecourses_ica_s1_"]
    stems += ["x_mean_timecourses_ica_s_all_", "x_std_timecourses_ica_s1_"]
    for seed, stem in enumerate(stems):
        nibabel.Nifti1Image(simulate_scan(seed), np.eye(4)).to_filename(tmp_path / f"{stem}.nii")
    savemat(tmp_path / "x_ica_c1-1.mat", {"tc": simulate_scan(0), "ic": np.ones((6, 50))})
    study = load(tmp_path, make_participants(["sub-02", "sub-05"]))
    assert study.scans["group"].to_dict() == {stems[0]: "g0", stems[1]: "g1"}


def test_afni_labels_align_scans_that_lack_different_regions(tmp_path):
    for seed, absent in enumerate([1, 4]):
        rows = [
            "\t".join([str(index + 1), *(f"{value:.4e}" for value in row)])
            for index, row in enumerate(simulate_scan(seed).T)
            if index != absent
        ]
        write_files(tmp_path, {f"s{seed}_000.netts": "\n".join(rows)})
        write_files(tmp_path, {f"s{seed}_000_INDIV/ROI_001.netts": rows[0]})
    study = load(tmp_path)
    assert study.regions["number"].tolist() == [1, 3, 4, 6] and not study.exclusions
    for seed, series in enumerate(study.series.values()):
        assert_allclose(series.read(), simulate_scan(seed)[:, [0, 2, 3, 5]], rtol=1e-4)


@pytest.mark.parametrize("has_names", [False, True])
def test_afni_netcc_gives_its_correlations(tmp_path, has_names):
    def format_block(matrix):
        return ["\t".join(f"{value:12.4f}" for value in row) for row in matrix]

    matrix = correlate_scan(0)
    lines = ["# 6  # Number of network ROIs", "# 2  # Number of netcc matrices"]
    if has_names:
        lines += ["# WITH_ROI_LABELS", " \t".join(NAMES)]
    lines += [" \t".join("124567"), "# CC", *format_block(matrix)]
    lines += ["# FZ", *format_block(transform_to_z(matrix, 4))]
    study = load(write_files(tmp_path, {"s_000.netcc": "\n".join(lines)}))
    assert_allclose(study.tables["matrices"].values, [matrix[EDGES]], atol=5e-5)
    assert study.tables["matrices"].correlations
    assert study.regions["name"].tolist() == (NAMES if has_names else list("124567"))


@pytest.mark.parametrize("argument", ["series", "tables"])
@pytest.mark.parametrize("name", ["netmats1.txt", "all.csv", "nets.mat"])
def test_each_row_of_netmats_is_a_matrix(tmp_path, name, argument):
    matrices = np.array([9 * transform_to_z(correlate_scan(seed), 0) for seed in range(4)])
    rows = matrices.reshape(4, -1)
    savemat(tmp_path / "nets.mat", {"netmats": rows, "ts": simulate_scan()})
    write_files(tmp_path, {"netmats1.txt": rows, "all.csv": rows})
    study = load(
        participants=make_participants([101, 205, 310, 311]), **{argument: tmp_path / name}
    )
    assert_allclose(study.tables["matrices"].values, [matrix[EDGES] for matrix in matrices])
    assert study.scans["participant_id"].tolist() == ["101", "205", "310", "311"]


@pytest.mark.parametrize(
    ("r_path", "z_path", "diagonal"),
    [
        ("GretnaSFCMatrixR/rS{}.txt", "GretnaSFCMatrixZ/zS{}.txt", 0),
        ("ROICorrelation_S{}.txt", "ROICorrelation_FisherZ_S{}.txt", np.inf),
        ("first/S{}.txt", "second/S{}.txt", np.nan),
    ],
)
def test_matrices_in_r_and_z_count_once(tmp_path, r_path, z_path, diagonal):
    matrices = [correlate_scan(seed) for seed in range(3)]
    expected = np.array([matrix[EDGES] for matrix in matrices])
    write_files(
        tmp_path, {z_path.format(i): transform_to_z(m, diagonal) for i, m in enumerate(matrices)}
    )
    table = load(tmp_path).tables["matrices"]
    assert not table.correlations
    assert_allclose(table.values, np.arctanh(expected))
    write_files(tmp_path, {r_path.format(i): m.round(4) for i, m in enumerate(matrices)})
    table = load(tmp_path).tables["matrices"]
    assert table.correlations
    assert_allclose(table.values, expected, atol=5e-5)


def test_matrices_in_r_beside_others_in_z_are_put_on_one_scale(tmp_path):
    files = {"a.txt": correlate_scan(0), "b_z.txt": transform_to_z(correlate_scan(1), 0)}
    table = load(write_files(tmp_path, files)).tables["matrices"]
    assert_allclose(table.values, np.arctanh([correlate_scan(seed)[EDGES] for seed in (0, 1)]))
    assert not table.correlations


def test_athena_filtered_and_unfiltered_runs_are_variants(tmp_path):
    for seed, prefix in enumerate(["sfnwmrda", "snwmrda"]):
        frame = pd.DataFrame(simulate_scan(seed), columns=[f"Mean_{2001 + i}" for i in range(6)])
        frame.insert(0, "Sub-brick", [f"{volume}[?]" for volume in range(40)])
        frame.insert(0, "File", "rest.nii.gz")
        write_files(tmp_path, {f"0010001/{prefix}0010001_session_1_rest_1_aal_TCs.1D": frame})
    with pytest.raises(AmbiguousInputError) as raised:
        load(tmp_path)
    assert raised.value.choices == ("sfnwmrda", "snwmrda")
    study = load(tmp_path, make_participants([10002, 10001]), match="snwmrda")
    assert study.scans["group"].tolist() == ["g1"]
    assert_array_equal(next(iter(study.series.values())).read(), simulate_scan(1))


def test_freesurfer_totals_are_not_features_and_zero_thickness_is_missing(tmp_path):
    regions = [f"lh_{name}_thickness" for name in "abcd"]
    totals = ["lhCorticalWhiteMatterVol", "CerebralWhiteMatterVol", "IntraCranialVol", "eTIV"]
    values = np.random.default_rng(0).uniform(2, 3, (5, 8)).round(3)
    values[0, 1] = 0
    table = pd.DataFrame(values, columns=regions + totals)
    table.insert(0, "lh.aparc.thickness", list("vwxyz"))
    study = load(tables=write_files(tmp_path, {"t.tsv": table}))
    assert list(study.tables["t"].values) == regions and has_note(study, "thickness of 0")
    assert study.tables["t"].values.iloc[0, 1] == np.median(values[1:, 1])
