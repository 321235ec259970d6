"""ADHD-200's Athena pipeline: https://www.nitrc.org/plugins/mwiki/index.php/neurobureau:AthenaPipeline

Each run is released band-pass filtered (sfnwmrda) and unfiltered (snwmrda).
"""

from fcdash.io.layouts.base import Layout

LAYOUT = Layout(
    "ADHD-200 Athena",
    r"sf?nwmrda\d+[^/]*_tcs\.1d$",
    variant_pattern=r"sf?nwmrda(?=\d)|(?<=_)(aal|cc[24]00|ez|ho|tt)_tcs",
)
