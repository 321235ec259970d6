"""Region tables of common atlases, from nilearn's fetchers."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from fcdash.errors import InputError, make_choice_error
from fcdash.io.readers.images import extract_atlas_regions
from fcdash.runtime import lazy_pandas as pd

ATLASES = {
    **{
        f"schaefer{size}_{networks}networks": f"Schaefer {size}, {networks} networks"
        for size in range(100, 1100, 100)
        for networks in (7, 17)
    },
    "aal116": "AAL 116",
    "harvard_oxford48": "Harvard-Oxford cortical 48",
    "dosenbach160": "Dosenbach 160",
    "power264": "Power 264",
    "seitzman300": "Seitzman 300",
}


def fetch_atlas(name: str) -> pd.DataFrame:
    """Return the region table of an atlas. Those of coordinates ship with nilearn."""
    from nilearn import datasets, image

    if name not in ATLASES:
        raise make_choice_error("regions", name, ATLASES)
    if name == "power264":
        return datasets.fetch_coords_power_2011().rois[["x", "y", "z"]]
    if name == "dosenbach160":
        atlas = datasets.fetch_coords_dosenbach_2010(ordered_regions=False)
        return atlas.rois.assign(name=atlas.labels, network=atlas.networks)
    if name == "seitzman300":
        atlas = datasets.fetch_coords_seitzman_2018(ordered_regions=False)
        return atlas.rois.assign(network=atlas.networks)
    with report_download_errors(ATLASES[name]):
        if name == "aal116":
            atlas = datasets.fetch_atlas_aal("SPM12", verbose=0)
        elif name == "harvard_oxford48":
            atlas = datasets.fetch_atlas_harvard_oxford("cort-maxprob-thr25-2mm", verbose=0)
        else:
            size, networks = map(int, re.findall(r"\d+", name))
            atlas = datasets.fetch_atlas_schaefer_2018(size, networks, 2, verbose=0)
    regions = pd.DataFrame(extract_atlas_regions(image.load_img(atlas.maps)))
    names = dict(zip(atlas.lut["index"].astype(int), atlas.lut["name"], strict=True))
    return regions.assign(name=regions["index"].astype(int).map(names))


@contextmanager
def report_download_errors(title: str) -> Iterator[None]:
    """Convert a network error to an InputError that names the data set by its `title`."""
    import requests

    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except OSError as error:  # the base class of every error of requests
        match error:
            case requests.HTTPError(response=requests.Response(status_code=status)):
                cause = f"the server answered with HTTP {status}"
            case requests.ConnectionError() | requests.Timeout():
                cause = "this machine is offline, or the server does not answer"
            case requests.RequestException():
                cause = "the transfer was interrupted"
            case _:
                cause = error.strerror or "the file that arrived is damaged"
        raise InputError(
            f"{title} could not be downloaded: {cause}. Completed files are kept, so a retry "
            "resumes the download."
        ) from None
