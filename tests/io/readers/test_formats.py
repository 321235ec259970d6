import json
import sys
from pathlib import Path

import h5py
import nibabel
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from fcdash.errors import InputError
from fcdash.study.load import load
from tests.study.files import (
    has_note,
    label_regions,
    make_cell_array,
    read_single_scan,
    simulate_scan,
    write_files,
    write_zip,
)

EXAMPLES = Path(__file__).parents[3] / "data"
VALUES = simulate_scan()


def test_the_examples_agree():
    study = load(EXAMPLES / "simulated")
    assert (len(study.scans), study.roles.label, list(study.tables)) == (
        24,
        "diagnosis",
        ["thickness"],
    )
    assert list(study.regions) == ["name", "x", "y", "z", "network", "number"]
    last = study.series["sub-024_task-rest_timeseries"]
    assert last.tr == 2
    files = list((EXAMPLES / "formats").iterdir())
    assert len(files) == 4
    for file in files:
        assert_array_equal(read_single_scan(load(file)), last.read())


def test_numpy_excel_and_nifti(tmp_path):
    np.save(tmp_path / "a.npy", VALUES)
    label_regions(VALUES).to_excel(tmp_path / "b.xlsx", index=False, startrow=2, startcol=1)
    nibabel.Nifti1Image(VALUES, np.eye(4)).to_filename(tmp_path / "c.nii.gz")
    savemat(tmp_path / "d.mat", {"signals": VALUES.T, "TR": 2.0, "who": "someone"})
    np.savez(tmp_path / "e.npz", first=VALUES, second=VALUES)
    study = load(tmp_path)
    assert list(study.scans.index) == ["a", "b", "c", "d", "e_first", "e_second"]
    for series in study.series.values():
        assert_array_equal(series.read(), VALUES)


def test_matlab_7_3(tmp_path, monkeypatch):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["ROISignals"] = VALUES.T
        file["other"] = np.ones((3, 4))
    with (tmp_path / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert_array_equal(read_single_scan(load(tmp_path)), VALUES)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r"a\.mat: MATLAB 7\.3 .* Python 3\.14"):
        load(tmp_path)


def test_conn_keeps_only_regions(tmp_path):
    names = ["Grey Matter", "CSF", *(f"atlas.{name}" for name in "ABCDEF"), "Effect of rest"]
    signals = [VALUES[:, :1], VALUES[:, :5], *VALUES.T[:, :, None], np.ones((40, 2))]
    savemat(
        tmp_path / "ROI_Subject001.mat",
        {"data": make_cell_array(*signals), "names": make_cell_array(*names)},
    )
    study = load(tmp_path)
    assert_array_equal(read_single_scan(study), VALUES)
    assert study.regions["name"].tolist() == names[2:-1]


def test_several_matlab_matrices_are_named(tmp_path):
    savemat(tmp_path / "a.mat", {"left": VALUES, "right": VALUES})
    with pytest.raises(InputError, match=r"a\.mat: it holds several matrices \(left, right\)"):
        load(tmp_path)


@pytest.mark.parametrize(
    "other", [make_cell_array("a", "b"), simulate_scan(volumes=20, regions=3)], ids=["ids", "xyz"]
)
def test_a_cell_array_named_timeseries_is_preferred_to_other_variables(tmp_path, other):
    cells = make_cell_array(VALUES, simulate_scan(1))
    savemat(tmp_path / "a.mat", {"timeseries": cells, "other": other})
    study = load(tmp_path, orientation="time_rows")
    assert list(study.series) == ["a_1", "a_2"]
    assert_array_equal(study.series["a_1"].read(), VALUES)


def test_a_stack_of_scans(tmp_path):
    savemat(tmp_path / "all.mat", {"x": np.dstack([simulate_scan(seed) for seed in range(3)])})
    assert_array_equal(load(tmp_path).series["all_3"].read(), simulate_scan(2))


def test_cifti(tmp_path):
    axes = nibabel.cifti2.cifti2_axes
    vertices = [axes.BrainModelAxis.from_surface([i], 10, "CortexLeft") for i in range(6)]
    parcels = axes.ParcelsAxis.from_brain_models(list(zip("abcdef", vertices, strict=True)))
    image = nibabel.Cifti2Image(VALUES, (axes.SeriesAxis(0, 0.8, 40), parcels))
    image.nifti_header.set_intent("ConnParcelSries")
    image.to_filename(tmp_path / "rest.ptseries.nii")
    study = load(tmp_path)
    assert_array_equal(read_single_scan(study), VALUES)
    assert (study.series["rest"].tr, study.regions["name"].tolist()) == (0.8, list("abcdef"))


def test_dpabi_counts_each_scan_once(tmp_path):
    for seed in (1, 2):
        savemat(tmp_path / f"ROISignals_S{seed}.mat", {"ROISignals": simulate_scan(seed)})
        np.savetxt(tmp_path / f"ROISignals_S{seed}.txt", simulate_scan(seed), "%.2f")
        np.savetxt(tmp_path / f"ROICorrelation_S{seed}.txt", np.corrcoef(simulate_scan(seed).T))
    study = load(tmp_path)
    assert list(study.scans.index) == ["ROISignals_S1", "ROISignals_S2"]
    assert_array_equal(study.series["ROISignals_S2"].read(), simulate_scan(2))
    assert has_note(study, "ROISignals_S1.txt", "another format") and not study.duplicate_scans


def test_xcp_d_with_sidecars_and_confounds(tmp_path):
    files = {"__MACOSX/._x.tsv": "\0", ".DS_Store": "\0", "README": "Hello", "report.html": "<p>"}
    for seed in range(3):
        values = simulate_scan(seed)
        values[:, 2] = values[5] = np.nan
        stem = f"sub-{seed}/func/sub-{seed}_task-rest"
        files[f"{stem}_seg-A_timeseries.tsv"] = label_regions(values).to_csv(
            sep="\t", index=False, na_rep="n/a"
        )
        files[f"{stem}_seg-A_timeseries.json"] = json.dumps({"RepetitionTime": 1 + seed})
        files[f"{stem}_desc-confounds_timeseries.tsv"] = (
            "csf\tframewise_displacement\n1\tn/a\n" + f"2\t0.{seed + 1}\n" * 39
        )
    study = load(write_zip(tmp_path / "xcp.zip", files))
    assert [(s.tr, s.n_censored) for s in study.series.values()] == [(1, 1), (2, 1), (3, 1)]
    assert "Area C" not in set(study.regions["name"]) and not study.exclusions
    assert_allclose(study.scans[study.roles.motion], [0.1, 0.2, 0.3])
    assert study.scans[study.roles.person].tolist() == ["sub-0", "sub-1", "sub-2"]


@pytest.mark.parametrize("layout", ["by scan", "by time", "tidy"])
def test_one_long_table(tmp_path, layout):
    long = pd.concat(
        label_regions(simulate_scan(seed)).assign(
            subject=f"0{seed}", session=session, group="AB"[seed % 2], time=range(40)
        )
        for seed, session in ((1, "pre"), (2, "pre"), (3, "post"))
    )
    if layout == "by time":
        long = long.sort_values("time", kind="stable")
    if layout == "tidy":
        long = long.melt(["subject", "session", "group", "time"], var_name="region")
    study = load(write_files(tmp_path, {"all.csv": long}))
    assert study.scans["group"].to_dict() == {"01_pre": "B", "02_pre": "A", "03_post": "B"}
    assert_array_equal(study.series["03_post"].read(), simulate_scan(3))


@pytest.mark.parametrize("form", ["bare", "labelled", "reordered", "lower half"])
def test_square_symmetric_files_are_connectivity(tmp_path, form):
    for seed in range(3):
        matrix = label_regions(simulate_scan(seed, regions=12)).corr()
        text = {
            "bare": matrix.to_numpy(),
            "labelled": matrix.to_csv(),
            "reordered": matrix[::-1].to_csv(),
            "lower half": np.tril(matrix),
        }
        write_files(tmp_path, {f"s{seed}.csv": text[form]})
    study = load(tmp_path)
    table = study.tables["matrices"]
    assert not study.series and table.edges and table.correlations and len(study.regions) == 12
    assert_allclose(table.values.loc["s2"], matrix.to_numpy()[np.triu_indices(12, 1)])


def test_an_asymmetric_matrix_is_not_read_as_a_time_series():
    matrices = {
        f"s{seed}": np.corrcoef(simulate_scan(seed, regions=12).T).round(6) for seed in range(3)
    }
    matrices["s1"][0, 1] += 0.5
    study = load(matrices)
    assert list(study.scans.index) == ["s0", "s2"] and has_note(study, "s1", "not symmetric")


def test_fisher_z_matrices_are_not_transformed_twice():
    z = np.arctanh(np.corrcoef(simulate_scan().T) * 0.5 * (1 - np.eye(6))) + np.diag([np.inf] * 6)
    assert not load({"a": z, "b": z / 2}).tables["matrices"].correlations


def test_python_objects():
    frame = label_regions(VALUES)
    study = load({"list": VALUES.tolist(), "frame": frame, "masked": np.ma.masked_array(VALUES)})
    frame.iloc[0, 0] = 99  # the study holds a copy
    for series in study.series.values():
        assert_array_equal(series.read(), VALUES)
    assert list(load(np.stack([VALUES, simulate_scan(1)])).scans.index) == ["scan1", "scan2"]
    assert read_single_scan(load({"wide": simulate_scan(volumes=12, regions=30)})).shape == (12, 30)


def test_a_file_that_a_pattern_matches_with_its_directory_is_read_once(tmp_path):
    write_files(tmp_path, {f"site/s{seed}.csv": simulate_scan(seed) for seed in range(2)})
    study = load(tmp_path / "**", orientation="time_rows")
    assert len(study.file_index.items) == 2 and not study.import_summary.ignored_files


def test_auxiliary_files_are_not_scans(tmp_path):
    nuisance = pd.DataFrame(simulate_scan(3, regions=3), columns=["CSF", "trans_x", "trans_y"])
    files = {
        "sub-1_ts.txt": simulate_scan(1),
        "sub-2_ts.txt": simulate_scan(2),
        "sub-1_motion.txt": simulate_scan(4),
        "sub-1_noise.csv": nuisance,
        "sub-2_nuisance.csv": nuisance,
        "subjects.txt": "sub-1\nsub-2\n",
        "results.csv": label_regions(simulate_scan(5, regions=4)),
    }
    study = load(write_files(tmp_path, files), confounds="csf")
    assert list(study.series) == ["sub-1_ts", "sub-2_ts"] and has_note(study, "sub-1_motion.txt")
    assert abs(np.corrcoef(study.series["sub-2_ts"].read()[:, 0], nuisance["CSF"])[0, 1]) < 1e-9


def test_a_matrix_keeps_a_column_with_a_nuisance_name(tmp_path):
    matrix = label_regions(np.corrcoef(simulate_scan().T)).rename(columns={"Area A": "CSF"})
    assert not load(write_files(tmp_path, {"a.csv": matrix})).series


def test_sequential_atlas_labels_are_aligned(tmp_path):
    a, b = (pd.DataFrame(simulate_scan(seed, regions=7), columns=range(1, 8)) for seed in (0, 1))
    study = load(write_files(tmp_path, {"a.csv": a.drop(columns=7), "b.csv": b.drop(columns=1)}))
    assert_array_equal(
        [series.read() for series in study.series.values()], [a.loc[:, 2:6], b.loc[:, 2:6]]
    )


def test_labels_and_scalars_in_an_npz_are_skipped(tmp_path):
    np.savez(tmp_path / "a.npz", series=simulate_scan(), labels=list("abcdef"), tr=2.0)
    study = load(tmp_path)
    assert_array_equal(study.series["a"].read(), simulate_scan())
    assert not study.exclusions
