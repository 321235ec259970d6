"""Parameters of `describe_sample`."""

from pydantic import Field

from fcdash.features.parameters import ScanParameters


class SampleParameters(ScanParameters):
    label: str | None = Field(
        None, title="Describe by", description="A group, cluster or site; by default the label."
    )
    variables: tuple[str, ...] = Field(
        (), title="Also describe", description="Columns to add to age, sex, site and motion."
    )
