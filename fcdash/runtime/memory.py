"""Memory checks that run before an allocation."""

from string.templatelib import Template

import psutil

from fcdash.errors import InputError


def check_available_memory(required_bytes: float, operation: str, remedy: str | Template) -> None:
    """Raise InputError, ending in `remedy`, if `required_bytes` exceeds the available memory."""
    available_bytes = psutil.virtual_memory().available
    if required_bytes > available_bytes:
        problem = (
            f"{operation} needs about {required_bytes / 1e9:.1f} GB of memory, and "
            f"{available_bytes / 1e9:.1f} GB is free. "
        )
        raise InputError(
            Template(problem) + (Template(remedy) if isinstance(remedy, str) else remedy)
        )
