"""Trees as XCP-D, fMRIPrep, HALFpipe, giga_connectome and C-PAC write them."""

import json

import nibabel
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fcdash.errors import InputError
from fcdash.io.records import AmbiguousInputError
from fcdash.methods.connectivity.band import Butterworth
from fcdash.study.load import load
from tests.study.files import has_note, label_regions, read_single_scan, simulate_scan, write_files

OUTLIERS = [0, 7, 8, 39]
IS_OUTLIER = np.isin(range(40), OUTLIERS)
XCPD_FILTER = {"Filter order": 2, "High-pass cutoff (Hz)": 0.01, "Low-pass cutoff (Hz)": 0.08}


def write_ptseries(path, values, tr):
    axes = nibabel.cifti2.cifti2_axes
    names = label_regions(values).columns
    models = [axes.BrainModelAxis.from_surface([i], 10, "CortexLeft") for i in range(len(names))]
    parcels = axes.ParcelsAxis.from_brain_models(list(zip(names, models, strict=True)))
    image = nibabel.Cifti2Image(values, (axes.SeriesAxis(0, tr, len(values)), parcels))
    image.nifti_header.set_intent("ConnParcelSries")
    image.to_filename(path)


def write_xcpd(directory, *, is_interpolated):
    """Write two runs and their concatenation for two people; return the runs by scan name."""
    expected = {}
    for subject in (1, 2):
        runs = {f"_run-{run}": simulate_scan(10 * subject + run) for run in (1, 2)}
        for run, values in (runs | {"": np.vstack(list(runs.values()))}).items():
            mask = np.tile(IS_OUTLIER, len(values) // 40)
            written = values if is_interpolated else values[~mask]
            stem = f"sub-{subject}/func/sub-{subject}_task-rest{run}"
            atlas = f"{stem}_space-fsLR_seg-Toy"
            files = {
                f"{atlas}_stat-mean_timeseries.tsv": label_regions(written),
                f"{atlas}_stat-pearsoncorrelation_relmat.tsv": label_regions(written).corr(),
                f"{atlas}_stat-coverage_bold.tsv": label_regions(np.ones((1, 6))),
                f"{stem}_outliers.tsv": pd.DataFrame({"framewise_displacement": mask * 1}),
                f"{stem}_motion.tsv": pd.DataFrame({"framewise_displacement": mask * 0.5 + 0.1}),
                f"{stem}_space-fsLR_den-91k_desc-denoised_bold.json": json.dumps(
                    {"SoftwareFilters": {"Bandpass filter": XCPD_FILTER}}
                ),
            }
            write_files(directory, files)
            cifti_path = directory / f"{atlas}_den-91k_stat-mean_timeseries.ptseries.nii"
            write_ptseries(cifti_path, written, tr=2.0)
            if run:
                name = f"{atlas.rpartition('/')[2]}_stat-mean_timeseries"
                expected[name] = np.where(mask[:, None], np.nan, values)
    return expected


@pytest.mark.parametrize("is_interpolated", [True, False], ids=["abcd", "linc"])
def test_xcpd_counts_each_run_once_and_censors_its_outliers(tmp_path, is_interpolated):
    expected = write_xcpd(tmp_path, is_interpolated=is_interpolated)
    study = load(tmp_path)
    assert list(study.series) == list(expected) and not study.exclusions
    for name, series in study.series.items():
        assert_array_equal(series.read(), expected[name])
        assert (series.tr, series.filters) == (2, (Butterworth(0.02, 0.16, 2),))
        assert series.band == (0.02, 0.16)
    assert_allclose(study.scans[study.roles.motion], 0.15)
    assert has_note(study, "Layout: XCP-D")


@pytest.mark.parametrize(("match", "count"), [("ptseries", 4), ("relmat", 4), ("rest_space", 2)])
def test_xcpd_copies_can_be_selected(tmp_path, match, count):
    write_xcpd(tmp_path, is_interpolated=False)
    assert len(load(tmp_path, match=match).scans) == count


def test_outliers_of_another_length_exclude_the_scan(tmp_path):
    files = {
        "sub-1_stat-mean_timeseries.tsv": label_regions(simulate_scan(volumes=38)),
        "sub-1_outliers.tsv": pd.DataFrame({"framewise_displacement": IS_OUTLIER * 1}),
    }
    with pytest.raises(InputError, match="38 volumes, and its outliers file 40 rows"):
        load(write_files(tmp_path, files))


def test_unreadable_outliers_exclude_the_scan(tmp_path):
    files = {f"sub-{n}_stat-mean_timeseries.tsv": label_regions(simulate_scan(n)) for n in (1, 2)}
    study = load(write_files(tmp_path, files | {"sub-1_outliers.tsv": ""}))
    assert list(study.series) == ["sub-2_stat-mean_timeseries"]


def make_confounds(displacement=0.1, non_steady_count=0):
    confounds = pd.DataFrame(
        {"csf": simulate_scan(9)[:, 0], "framewise_displacement": displacement}
    )
    for index in range(non_steady_count):
        confounds[f"non_steady_state_outlier{index:02d}"] = np.arange(40) == index
    return confounds * 1


@pytest.mark.parametrize(
    ("removed_count", "sidecar", "censored"),
    [(0, {}, [0, 1, 2]), (3, {}, []), (1, {"DummyScans": 1}, [0, 1]), (5, {"DummyScans": 5}, [])],
)
def test_non_steady_volumes_are_censored_unless_removed(tmp_path, removed_count, sidecar, censored):
    values, confounds = simulate_scan(), make_confounds(non_steady_count=3)
    values[:3] += 100
    stem = "halfpipe/sub-1/sub-1_task-rest_feature-a_atlas-b_timeseries"
    files = {
        f"{stem}.tsv": label_regions(values[removed_count:]),
        f"{stem}.json": json.dumps(sidecar),
        "fmriprep/sub-1/func/sub-1_task-rest_desc-confounds_timeseries.tsv": confounds,
    }
    series = read_single_scan(load(write_files(tmp_path, files)))
    assert np.flatnonzero(np.isnan(series[:, 0])).tolist() == censored
    cleaned = read_single_scan(load(tmp_path, confounds="csf"))[len(censored) :]
    assert abs(np.corrcoef(cleaned[:, 0], confounds["csf"][-len(cleaned) :])[0, 1]) < 1e-9


def test_each_site_has_its_own_sidecars_confounds_and_participants(tmp_path):
    files = {}
    for seed, (site, tr, sexes) in enumerate([("a", 2.0, "FF"), ("b", 0.8, "MM"), ("c", None, "")]):
        for subject in (1, 2):
            stem = f"sub-0{subject}/func/sub-0{subject}_task-rest"
            values = simulate_scan(10 * seed + subject)
            files[f"{site}/series/{stem}_timeseries.tsv"] = label_regions(values)
            if tr:
                path = f"{site}/fmriprep/{stem}_desc-confounds_timeseries.tsv"
                files[path] = make_confounds(tr / 10 + subject)
        if tr:
            files[f"{site}/task-rest_bold.json"] = json.dumps({"RepetitionTime": str(tr)})
            table = {"participant_id": ["sub-01", "sub-02"], "sex": list(sexes)}
            files[f"{site}/participants.tsv"] = pd.DataFrame(table)
    study = load(write_files(tmp_path, files))
    assert [series.tr for series in study.series.values()] == [2, 2, 0.8, 0.8, None, None]
    assert_allclose(study.scans[study.roles.motion], [1.2, 2.2, 1.08, 2.08, np.nan, np.nan])
    assert study.scans["sex"].fillna("").tolist() == ["F", "F", "M", "M", "", ""]
    assert study.scans[study.roles.person][:4].nunique() == 4


def test_sessions_and_scans_tables_add_columns(tmp_path):
    files = {"participants.tsv": "participant_id\tage\tgroup\nsub-1\t20\tA\nsub-2\t30\tB\n"}
    for subject in (1, 2):
        for session in (1, 2):
            stem = f"sub-{subject}_ses-{session}"
            directory = f"sub-{subject}/ses-{session}"
            values = label_regions(simulate_scan(10 * subject + session))
            files[f"{directory}/func/{stem}_task-rest_timeseries.tsv"] = values
            files[f"{directory}/{stem}_scans.tsv"] = (
                f"filename\teyes\nfunc/{stem}_task-rest_bold.nii.gz\topen{subject}{session}\n"
                f"anat/{stem}_T1w.nii.gz\tshut\n"
            )
    files["sub-1/sub-1_sessions.tsv"] = "session_id\tage\nses-2\t22.5\nses-1\t20.5\n"
    study = load(write_files(tmp_path, files))
    assert study.scans["age"].tolist() == [20.5, 22.5, 30, 30]
    assert study.scans["eyes"].tolist() == ["open11", "open12", "open21", "open22"]
    assert study.scans["group"].tolist() == list("AABB")


def test_several_tasks_are_ambiguous(tmp_path):
    names = [
        f"sub-{subject}_task-{task}_atlas-{atlas}_timeseries.tsv"
        for subject in (1, 2)
        for task in ("rest", "restEyesOpen")
        for atlas in "AB"
    ]
    write_files(tmp_path, {name: label_regions(simulate_scan(i)) for i, name in enumerate(names)})
    for match, count in ((None, 4), ("atlas-A", 2)):
        with pytest.raises(AmbiguousInputError, match="several tasks") as raised:
            load(tmp_path, match=match)
        selections = [tuple(load(tmp_path, match=choice).series) for choice in raised.value.choices]
        assert len(set(selections)) == count and set(map(len, selections)) == {2}
    assert load(tmp_path, match="task-*atlas-A").scans["task"].nunique() == 2
    assert len(load(tmp_path, match="atlas-A", where={"task": "rest"}).scans) == 2


def test_the_dseg_of_the_selected_atlas_gives_networks(tmp_path):
    frame = label_regions(simulate_scan())
    files = {"sub-1/sub-1_seg-A_stat-mean_timeseries.tsv": frame.drop(columns="Area B")}
    for atlas in "AB":
        table = {"index": range(1, 7), "label": list(frame), "network_label": atlas}
        files[f"atlases/atlas-{atlas}/atlas-{atlas}_dseg.tsv"] = pd.DataFrame(table)
    regions = load(write_files(tmp_path, files)).regions
    assert set(regions["network"]) == {"A"} and regions["number"].tolist() == [1, 3, 4, 5, 6]


def test_giga_connectome_sidecar_and_strategies(tmp_path):
    for seed, strategy in enumerate(["Simple", "Simple+gsr", "Scrubbing.2", "Scrubbing.5"]):
        stem = f"sub-1_task-rest_seg-A_desc-denoise{strategy}_timeseries"
        sidecar = {"SamplingFrequency": 1.25, "MeanFramewiseDisplacement": 0.2}
        files = {
            f"{stem}.tsv": pd.DataFrame(simulate_scan(seed)),
            f"{stem}.json": json.dumps(sidecar),
        }
        write_files(tmp_path, files)
    with pytest.raises(AmbiguousInputError) as raised:
        load(tmp_path)
    studies = [load(tmp_path, match=choice) for choice in raised.value.choices]
    assert [series.tr for study in studies for series in study.series.values()] == [0.8] * 4
    assert studies[0].scans["mean_fd"].tolist() == [0.2]


def test_halfpipe_features_have_their_own_filters(tmp_path):
    filters = {"a": {"Type": "frequency_based", "Low": 0.01, "High": 0.1}, "b": None}
    for seed, (feature, band) in enumerate(filters.items()):
        stem = f"sub-1_task-rest_feature-{feature}_atlas-x_timeseries"
        sidecar = {"RepetitionTime": 2, "SamplingFrequency": 2, "Setting": {"BandpassFilter": band}}
        write_files(
            tmp_path, {f"{stem}.tsv": simulate_scan(seed), f"{stem}.json": json.dumps(sidecar)}
        )
    bands = [
        series.band for f in "ab" for series in load(tmp_path, match=f"feature-{f}").series.values()
    ]
    assert bands[0] == (0.02, 0.2) and bands[1][1] == 0.5


def test_cpac_regressor_sets_are_variants(tmp_path):
    for seed, regressors in enumerate(["36Parameter", "aCompCor"]):
        stem = f"sub-1_task-rest_atlas-AAL_reg-{regressors}"
        files = {
            f"{stem}_desc-Mean_timeseries.1D": simulate_scan(seed),
            f"{stem}_regressors.1D": simulate_scan(5, regions=40),
            "sub-1_task-rest_desc-movementParameters_motion.1D": simulate_scan(6),
        }
        write_files(tmp_path, files)
    with pytest.raises(AmbiguousInputError) as raised:
        load(tmp_path)
    assert raised.value.choices == ("reg-36Parameter", "reg-aCompCor")
    assert_array_equal(read_single_scan(load(tmp_path, match="reg-aCompCor")), simulate_scan(1))
