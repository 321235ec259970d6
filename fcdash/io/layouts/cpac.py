"""C-PAC, and ABIDE Preprocessed, which uses its format: https://fcp-indi.github.io/docs/"""

from fcdash.io.layouts.base import Layout

LAYOUT = Layout(
    "C-PAC",
    r"rois_[a-z]+\d*\.1d$|desc-mean[^/]*_timeseries\.1d$|nilearn[^/]*_correlations\.tsv$",
    ignored_pattern=r"(displacement[^/]*|dvars|censor[^/]*|_motion|_regressors)\.1d$",
    variant_pattern=(
        r"rois_[a-z]+\d*|(no)?filt_(no)?global|(reg|filt)-[a-z0-9]+|c-?pac|ccs|dparsf|niak"
    ),
)
