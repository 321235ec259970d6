"""FSL's dual regression: https://fsl.fmrib.ox.ac.uk/fsl/docs/resting_state/dualregression.html"""

from fcdash.io.layouts.base import Layout

LAYOUT = Layout(
    "FSL dual regression",
    r"dr_stage1_[^/]*$",
    ignored_pattern=r"(^|/)(dr_stage[23]_[^/]*|design\.mat|melodic_(ft)?mix[^/]*)$",
    position_pattern=r"dr_stage1_subject(\d{5})$",
    first_position=0,
)
