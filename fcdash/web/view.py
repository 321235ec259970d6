"""The state in a page's URL: a study, a filter and parameters."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from urllib.parse import parse_qs

from pydantic import BaseModel

from fcdash.errors import InputError
from fcdash.features.variables import resolve_column_name
from fcdash.study.model import Study
from fcdash.study.options import parse_conditions
from fcdash.study.workspace import open_study
from fcdash.validation import is_list_field, validate_model

COLUMN_KEYS = "label", "colour", "interaction", "outcome", "by", "model_label"


@dataclass
class View:
    query: dict[str, list[str]]

    @classmethod
    def from_query(cls, search: str) -> Self:
        return cls(parse_qs(search.removeprefix("?"), keep_blank_values=True))

    def get(self, key: str) -> str | None:
        """Return the last value of `key`, or None if it is absent or blank."""
        return self.query.get(key, [""])[-1] or None

    def get_list(self, key: str) -> list[str]:
        return [value for value in self.query.get(key, []) if value]

    @property
    def where(self) -> dict[str, tuple[str, ...]]:
        return parse_conditions(self.get_list("where"))

    @cached_property
    def study(self) -> Study:
        if not (study_id := self.get("study")):
            raise InputError("There is no study yet. Add your files, or a demo, on the Data page.")
        return open_study(study_id, self.where, self.get_list("ranges"))

    def resolve_column_names(self) -> dict[str, str]:
        """Set each of `COLUMN_KEYS` to its column's display name, and return those keys' values."""
        names, study_id = {}, self.get("study")
        for key in COLUMN_KEYS:
            if study_id and (name := self.get(key)):
                with suppress(InputError):  # the analysis reports an unknown column
                    # `self.study` would cache the filters, which the Report page removes first.
                    names[key] = resolve_column_name(open_study(study_id), name)
                    self.query[key] = [names[key]]
        return names

    def parse_parameters[M: BaseModel](self, model: type[M], **fixed: Any) -> M:
        """Validate the keys that `model` declares; `fixed` overrides the URL."""
        raw_values = {
            name: self.get_list(name) if is_list_field(model, name) else self.get(name)
            for name in model.model_fields
            if name in self.query
        }
        values = {name: value for name, value in raw_values.items() if value is not None}
        return validate_model(model, values | fixed)
