"""Errors that users are meant to read."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from string.templatelib import Template, convert
from typing import Any

MAX_LISTED_CHOICES = 12


class Keyword(str):
    """A parameter's name inside a t-string message, which each interface words in its own way."""


class InputError(ValueError):
    """The data or parameters do not allow the request; the message names the cause.

    Parameters
    ----------
    message : str or Template
        A t-string may name parameters, as in ``t"Lower {Keyword('min_window')}."``.

    Attributes
    ----------
    parts : tuple of str
        The message as text alternating with parameter names; ``InputError(*parts)`` restores it.
    """

    def __init__(self, message: str | Template, *parts: str) -> None:
        self.parts = (*_split_message(message), *parts)
        super().__init__(*self.parts)

    def format(self, format_keyword: Callable[[str], str]) -> str:
        """Return the message with each parameter name worded by `format_keyword`."""
        return "".join(
            format_keyword(part) if index % 2 else part for index, part in enumerate(self.parts)
        )

    def __str__(self) -> str:
        return "".join(self.parts)


class ParameterError(InputError):
    """A parameter has an invalid value. `reason` completes "<parameter> cannot be <value>: "."""

    def __init__(self, parameter: str, value: Any, reason: str | Template) -> None:
        self.parameter, self.value, self.reason = parameter, value, reason
        first, *rest = _split_message(reason)
        super().__init__("", parameter, f" cannot be {value!r}: {first}", *rest)

    def __reduce__(self) -> tuple:
        return ParameterError, (self.parameter, self.value, self.reason)


class NotApplicableError(InputError):
    """A figure or table does not apply to this study, through no mistake of the user's."""


def make_choice_error(parameter: str, value: object, choices: Iterable[object]) -> ParameterError:
    """Return an error that names the invalid `value`, its closest match and the `choices`."""
    names = [str(choice) for choice in choices]
    if not names:
        return ParameterError(parameter, value, "this study has none to choose from.")
    names_by_key = {name.casefold(): name for name in names}
    matches = get_close_matches(str(value).casefold(), names_by_key, n=1)
    listing = ", ".join(names[:MAX_LISTED_CHOICES])
    if len(names) > MAX_LISTED_CHOICES:
        listing += f" and {len(names) - MAX_LISTED_CHOICES} more"
    hint = f" Did you mean {names_by_key[matches[0]]!r}?" if matches else ""
    return ParameterError(parameter, value, f"the choices are {listing}.{hint}")


def _split_message(message: str | Template) -> list[str]:
    """Return text at even indices and parameter names at odd indices."""
    parts = [""]
    for item in [message] if isinstance(message, str) else message:
        if isinstance(item, str):
            parts[-1] += item
        elif isinstance(item.value, Keyword):
            parts += [str(item.value), ""]
        else:
            parts[-1] += format(convert(item.value, item.conversion), item.format_spec)
    return parts
