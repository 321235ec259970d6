import pandas as pd
import pytest

from fcdash.io.participants.people import infer_people


@pytest.mark.parametrize(
    ("template", "repeats"),
    [
        ("P{:02}_run{}", "12"),
        ("P{:02}visit{}_rois", "123"),
        ("session{1}_P{0}", "12"),
        ("{:03}_{}", ["pre", "post"]),
        ("{1}{0:02}", ["pre", "post"]),
        ("S{:02}_{}", ["baseline", "followup", "followup2"]),
        ("S{:02}_{}", ["eyes_open", "eyes_closed"]),
        ("S{:02}_{}", ["placebo", "drug"]),
        ("10030{}_rfMRI_{}", ["REST1_LR", "REST1_RL", "REST2_LR", "REST2_RL"]),
        ("002_S_029{}_{}", ["bl", "m06", "m12"]),
        ("ROI_Subject00{}_Condition00{}", "12"),
        ("t{1}_P{0:02}", "12"),
        ("s{}_s{}", "12"),
        ("{}_{}", "12"),
        ("C{:02}{}", "ab"),
    ],
)
def test_repeats_of_a_person_share_an_id(template, repeats):
    names = [template.format(person, repeat) for person in range(10) for repeat in repeats]
    codes, _ = pd.factorize(pd.Series(infer_people(names)))
    assert codes.tolist() == [person for person in range(10) for _ in repeats]


@pytest.mark.parametrize(
    "template",
    ["{}_scan{:02}", "{}_s{}", "{}_{}", "{}1_{}", "UCLA_1_005{1:04}_{0}", "{}_r{}_rois_cc200"],
)
def test_numbered_people_stay_distinct(template):
    names = [template.format(group, person) for group in ("con", "pat") for person in range(1, 10)]
    assert infer_people(names) == names


def test_ambiguous_counter_is_not_a_repeat_across_sexes_or_within_families():
    names = [f"F{family:02}_{member}" for family in range(6) for member in (1, 2)]
    assert len(set(infer_people(names, ["F"] * 12))) == 6
    assert infer_people(names, ["F", "M"] * 6) == infer_people(names, has_families=True) == names
