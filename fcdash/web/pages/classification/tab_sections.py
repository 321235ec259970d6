"""Sections whose tab has other defaults or meanings for some keys than the rest of its page."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import BaseModel, create_model

from fcdash.features.parameters import Parameters
from fcdash.web.page import Section
from fcdash.web.view import View


@dataclass(frozen=True)
class TabSection(Section):
    url_keys: Mapping[str, str] = field(default_factory=dict)  # parameter -> its key in the URL

    @property
    def keys(self) -> list[str]:
        return [self.url_keys.get(key, key) for key in super().keys]

    @cached_property
    def control_model(self) -> type[BaseModel]:
        """The analysis's parameters under their URL keys, for `Controls`."""
        fields: dict[str, Any] = {
            self.url_keys.get(name, name): (info.annotation, info)
            for name, info in self.analysis.parameters.model_fields.items()
        }
        return create_model("TabControls", **fields)

    def parse_parameters(self, view: View) -> Parameters:
        values = {name: view.query.get(key, [""]) for name, key in self.url_keys.items()}
        return super().parse_parameters(View(view.query | values))
