"""The registry of pipeline layouts. To add a pipeline, write one module and list it here."""

from functools import lru_cache

from fcdash.io.layouts import (
    afni,
    athena,
    bids,
    conn,
    cpac,
    dpabi,
    fmriprep,
    freesurfer,
    fsl,
    fslnets,
    gift,
    giga_connectome,
    gretna,
    halfpipe,
    xcpd,
)
from fcdash.io.layouts.base import Layout, has_pattern

# The first layout that recognises a file reads it, so BIDS in general comes last.
LAYOUTS = (
    afni.LAYOUT,
    athena.LAYOUT,
    conn.LAYOUT,
    cpac.LAYOUT,
    dpabi.LAYOUT,
    fmriprep.LAYOUT,
    freesurfer.LAYOUT,
    fsl.LAYOUT,
    fslnets.LAYOUT,
    gift.LAYOUT,
    giga_connectome.LAYOUT,
    gretna.LAYOUT,
    halfpipe.LAYOUT,
    xcpd.LAYOUT,
    bids.LAYOUT,
)


@lru_cache(maxsize=1 << 15)  # an import asks several times for each file
def find_layout(path: str, pipeline: str = "") -> Layout | None:
    """Return the layout named `pipeline`, or else the first whose pattern is in `path`."""
    for layout in LAYOUTS:
        if layout.name == pipeline if pipeline else has_pattern(path, layout.pattern):
            return layout
    return None
