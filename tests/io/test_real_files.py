import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fcdash.errors import InputError
from fcdash.study.load import load
from tests.study.files import read_single_scan, write_files

HALFPIPE = "halfpipe/sub-{}_task-rest_feature-corrMatrix1_atlas-schaefer400_timeseries.tsv"


@pytest.mark.parametrize(
    ("file", "volumes", "regions", "missing"),
    [
        ("cpac_1D/Pitt_0050004_rois_cc200.1D", 196, 200, 0),
        ("cpac_1D/OHSU_0050142_rois_cc200.1D", 78, 200, 0),
        ("cpac_1D/Caltech_0051478_rois_cc200.1D", 146, 200, 118),
        (HALFPIPE.format(10159), 152, 434, 28),
        (HALFPIPE.format(10225), 152, 434, 7),
        ("afni_netts", 1017, 157, 0),
        ("generic_mat", 355, 94, 0),
        ("gift/fbirnp3_rest_mean_timecourses_ica_s_all_.nii", 161, 100, 0),
        ("gift/nostat_ica_c1-1.mat", 50, 20, 0),
    ],
)
def test_shapes(real_data, file, volumes, regions, missing):
    study = load(real_data / "formats" / file)
    assert read_single_scan(study).shape == (volumes, regions - missing)
    assert len(study.import_summary.tradeoff.regions) == regions


def test_regions_that_are_smoother_than_time_are_not_taken_for_it(real_data, tmp_path):
    (series,) = load(real_data / "formats/generic_mat").series.values()
    values = series.read()
    np.save(tmp_path / "a.npy", ((values - values.mean(axis=0)) / values.std(axis=0)).T)
    with pytest.raises(InputError, match="is ambiguous"):
        load(tmp_path)


def test_cifti_parses_and_is_too_short(real_data):
    with pytest.raises(InputError, match="too short, with 2 volumes"):
        load(real_data / "formats/cifti_ptseries")


def test_abide(real_data):
    study = load(real_data / "abide")
    assert [name[:-11] for name in study.exclusions] == [
        "NYU_0051062",
        "NYU_0051118",
        "Pitt_0050045",
    ]
    assert study.scans[study.roles.site].value_counts().to_dict() == {
        "NYU": 173,
        "UCLA_1": 72,
        "PITT": 55,
    }
    assert (study.roles.label, study.roles.motion) == ("DX_GROUP", "func_mean_fd")
    assert all(name.startswith(file) for name, file in study.scans["FILE_ID"].items())
    with zipfile.ZipFile(real_data / "abide/rois_cc200.zip") as archive:
        expected = np.loadtxt(archive.open("rois_cc200/NYU_0050952_rois_cc200.1D"))
    assert_array_equal(study.series["NYU_0050952_rois_cc200"].read(), expected)


def test_stages_and_square_subsets_in_both_orientations(real_data, tmp_path):
    study = load(real_data / "stages/timeseries.zip")
    assert {series.read().shape for series in study.series.values()} == {(234, 332)}
    assert study.scans[[study.roles.person, study.roles.session]].nunique().tolist() == [20, 2]
    squares = [series.read()[:100, :100] for series in list(study.series.values())[:4]]
    for transposed in (False, True):
        files = {f"{i}.txt": x.T if transposed else x for i, x in enumerate(squares)}
        assert_array_equal(load(write_files(tmp_path, files)).series["0"].read(), squares[0])


def test_halfpipe_with_fmriprep_confounds_and_bids_participants(real_data):
    directories = [
        real_data / "formats" / name
        for name in ("halfpipe", "fmriprep_confounds", "bids_participants")
    ]
    study = load(directories, censor_fd=0.5, confounds=["trans_?", "rot_?"], high_pass=0.01)
    assert {series.tr for series in study.series.values()} == {2} and len(study.scans) == 2
    assert (
        study.scans["diagnosis"].tolist() == ["CONTROL", "CONTROL"] and "network" in study.regions
    )
    assert next(iter(study.series.values())).n_censored == 2  # the sidecar says 1.3% of 152


@pytest.mark.parametrize(
    ("directory", "shape"),
    [
        ("formats/enigma_cortical", (20, 68)),
        ("formats/freesurfer_aparcstats2table", (1035, 68)),
        ("onharmony", (80, 62)),
    ],
)
def test_feature_tables(real_data, directory, shape):
    assert [table.values.shape for table in load(real_data / directory).tables.values()] == [shape]
