"""The parameters of the reliability analysis."""

from pydantic import Field

from fcdash.features.parameters import FeatureParameters


class ReliabilityParameters(FeatureParameters):
    colour: str | None = Field(
        None, title="Colour by", description="A participants column, in place of person."
    )
