"""Download ABIDE through nilearn, on the user's request."""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path

from fcdash.errors import make_choice_error
from fcdash.io.atlases import report_download_errors
from fcdash.runtime.progress import track_progress
from fcdash.study.workspace import create_study

ABIDE_TERMS = (
    "ABIDE I (Di Martino et al. 2014), as prepared by the Preprocessed Connectomes Project. For "
    "non-commercial research only, under CC BY-NC-SA; cite both when you publish."
)
ABIDE_ATLASES = {
    "cc200": "Craddock 200",
    "cc400": "Craddock 400",
    "aal": "AAL",
    "ho": "Harvard-Oxford",
    "dosenbach160": "Dosenbach 160",
}
ABIDE_SITES = (
    *("CALTECH", "CMU", "KKI", "LEUVEN_1", "LEUVEN_2", "MAX_MUN", "NYU", "OHSU", "OLIN", "PITT"),
    *("SBL", "SDSU", "STANFORD", "TRINITY", "UCLA_1", "UCLA_2", "UM_1", "UM_2", "USM", "YALE"),
)
SCANS_PER_BATCH = 10  # between progress reports


def create_abide(
    atlas: str = "cc200", sites: Sequence[str] = (), quality_checked: bool = True
) -> str:
    """Download ABIDE into the workspace, and return the study's ID."""
    series, participants = fetch_abide(atlas, sites, quality_checked)
    quality = "quality checked" if quality_checked else "no quality filter"
    return create_study(series, participants, name=f"ABIDE, {ABIDE_ATLASES[atlas]}, {quality}")


def fetch_abide(
    atlas: str = "cc200", sites: Sequence[str] = (), quality_checked: bool = True
) -> tuple[list[Path], Path]:
    """Return the paths of the ROI series and of the participants table.

    The series are C-PAC's, band-pass filtered, without global signal regression. nilearn keeps
    them in its data directory, so a second call downloads nothing. With `quality_checked`, only
    the scans that passed the project's visual ratings are included.
    """
    from nilearn import datasets

    if atlas not in ABIDE_ATLASES:
        raise make_choice_error("atlas", atlas, ABIDE_ATLASES)
    if unknown_sites := [site for site in sites if site not in ABIDE_SITES]:
        raise make_choice_error("sites", unknown_sites[0], ABIDE_SITES)
    variant = {"band_pass_filtering": True, "quality_checked": quality_checked, "verbose": 0}
    with report_download_errors("ABIDE"):
        table = datasets.fetch_abide_pcp(derivatives=[], **variant).phenotypic
        table = table[table["SITE_ID"].isin(sites or ABIDE_SITES)]
        batches = list(batched(table["SUB_ID"], SCANS_PER_BATCH, strict=False))
        for ids in track_progress(batches, "Downloading ABIDE", len(batches)):
            datasets.fetch_abide_pcp(derivatives=[f"rois_{atlas}"], SUB_ID=list(ids), **variant)
    candidates = (Path(directory, "ABIDE_pcp") for directory in datasets.get_data_dirs())
    root = next(filter(Path.exists, candidates))
    paths = [root / f"cpac/filt_noglobal/{name}_rois_{atlas}.1D" for name in table["FILE_ID"]]
    return paths, root / "Phenotypic_V1_0b_preprocessed1.csv"
