"""The declaration of an analysis: a parameter model, and a function from a study to a Result."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson

from fcdash.analyses.result import Result
from fcdash.errors import InputError
from fcdash.features.parameters import Parameters
from fcdash.study.model import Study
from fcdash.validation import validate_model


@dataclass(frozen=True)
class Analysis[P: Parameters]:
    parameters: type[P]
    function: Callable[[Study, P], Result]
    tables: tuple[str, ...] = ()  # every table it can give, to check an output directory beforehand

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def docstring(self) -> str:
        return inspect.getdoc(self.function) or ""

    def __call__(self, study: Study, **keywords: Any) -> Result:
        if not isinstance(study, Study):
            raise InputError(f"{self.name} takes a study first: get one from fcdash.load(...).")
        return self.run(study.create_snapshot(), validate_model(self.parameters, keywords))

    def run(self, study: Study, parameters: P) -> Result:
        result = self.function(study, parameters)
        result.analysis, result.study, result.parameters = self.name, study, parameters
        if result.sample:
            result.headline = " ".join([result.headline, *result.sample.caveats])
        # What changes the result comes first, and details of the import last.
        import_notes = study.import_summary.notes
        exclusion_notes = [note for note in study.notes if note not in import_notes]
        result.notes = list(dict.fromkeys([*result.notes, *exclusion_notes, *import_notes]))
        result.summary = _to_json_values(result.summary)
        result.chosen = _to_json_values(result.chosen)
        return result


def define_analysis[P: Parameters](
    parameters: type[P], tables: tuple[str, ...] = ()
) -> Callable[[Callable[[Study, P], Result]], Analysis[P]]:
    return lambda function: Analysis(parameters, function, tables)


def _to_json_values(values: dict[str, Any]) -> dict[str, Any]:
    """Convert NumPy numbers to Python's, and NaN to None."""
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    return orjson.loads(orjson.dumps(values, option=options))
