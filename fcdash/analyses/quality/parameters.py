"""Parameters of `quality`."""

from pydantic import Field

from fcdash.features.parameters import Parameters


class QualityParameters(Parameters):
    by: str | None = Field(None, title="Compare by", description="By default the site.")
    colour: str | None = Field(None, title="Colour by", description="By default the label.")
