"""Validation of declared options and parameters, with errors that name the field and its value."""

from collections.abc import Mapping
from functools import cache
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from fcdash.errors import InputError, ParameterError, make_choice_error

# What a value must be, by pydantic error type; fields come from the error's context.
REQUIREMENTS = {
    "greater_than": "over {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "under {lt}",
    "less_than_equal": "at most {le}",
    "literal_error": "{expected}",
    "finite_number": "a finite number",
    "too_short": "a list of at least {min_length}",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text",
    "tuple": "a list",
    "list": "a list",
    "dict": "a dictionary",
}


@cache
def is_list_field(model: type[BaseModel], name: str) -> bool:
    """Return whether the field `name` takes several values and no scalar."""
    if name not in model.model_fields:
        return False
    annotation = model.model_fields[name].annotation
    types = {get_origin(option) or option for option in (annotation, *get_args(annotation))}
    is_union = get_origin(annotation) not in (tuple, list, dict)
    return bool(types & {tuple, list, dict}) and not (is_union and types & {int, str})


def validate_model[M: BaseModel](model: type[M], values: Mapping[str, Any]) -> M:
    """Return `values` as a `model`, or raise InputError for the first invalid field."""
    try:
        return model.model_validate(dict(values))
    except ValidationError as error:
        details = error.errors()
    first = details[0]
    cause = first.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        raise cause
    if not first["loc"]:
        raise InputError(str(cause or first["msg"]))
    name = str(first["loc"][0])
    if first["type"] == "extra_forbidden":
        raise make_choice_error("A keyword", name, model.model_fields)
    if first["type"] == "literal_error" and len(details) == 1:
        choices = get_literal_values(model.model_fields[name].annotation)
        raise make_choice_error(name, first["input"], choices)
    if cause:
        raise ParameterError(name, first["input"], f"{str(cause).rstrip('.')}.")
    requirements = [_describe_requirement(item) for item in details if item["loc"][:1] == (name,)]
    reason = f"it must be {' or '.join(dict.fromkeys(requirements))}."
    raise ParameterError(name, first["input"], reason)


def get_literal_values(annotation: Any) -> list[Any]:
    """Return the values of every Literal inside `annotation`."""
    return [
        value
        for part in get_args(getattr(annotation, "__value__", annotation))
        for value in ([part] if isinstance(part, str | int) else get_literal_values(part))
    ]


def _describe_requirement(detail: ErrorDetails) -> str:
    kind = detail["type"]
    template = REQUIREMENTS.get(kind) or REQUIREMENTS.get(kind.partition("_")[0], "valid")
    return template.format(**detail.get("ctx", {}))
