"""Serialization without pickle: a .npz file with the arrays and, as JSON, the structure."""

import json
from dataclasses import fields, is_dataclass
from enum import Enum
from importlib import import_module
from typing import IO, Any

import numpy as np

from fcdash.runtime import lazy_pandas as pd


def flatten_value(value: Any, arrays: list[np.ndarray]) -> Any:
    """Return `value` as JSON-compatible data, appending its arrays to `arrays`."""

    def flatten_all(*items: Any) -> list[Any]:
        return [flatten_value(item, arrays) for item in items]

    match value:
        case np.generic():
            return value.item()
        case Enum():
            return {
                "member": flatten_all(type(value).__module__, type(value).__name__, value.value)
            }
        case None | str() | int() | float():
            return value
        case np.ndarray() if value.dtype != object:
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case np.ndarray():
            return {"objects": flatten_all(value.shape, *value.flat)}
        case pd.Categorical():
            return {"categories": flatten_all(value.codes, value.categories, value.ordered)}
        case pd.api.extensions.ExtensionArray():
            return {"column": flatten_all(str(value.dtype), *value.to_numpy(object, na_value=None))}
        case pd.MultiIndex():
            return {"levels": flatten_all(*map(value.get_level_values, range(value.nlevels)))}
        case pd.Index():
            return {"index": flatten_all(value.values, value.name)}
        case pd.Series():
            return {"series": flatten_all(value.values, value.index, value.name)}
        case pd.DataFrame():
            columns = [column.values for _, column in value.items()]
            return {"frame": flatten_all(value.index, value.columns, *columns)}
        case dict():
            return {"dict": flatten_all(*value.items())}
        case list():
            return flatten_all(*value)
        case tuple() if type(value) is tuple:
            return {"tuple": flatten_all(*value)}
        case _ if is_dataclass(value):
            content = {field.name: getattr(value, field.name) for field in fields(value)}
            return {"record": flatten_all(type(value).__module__, type(value).__name__, content)}
    raise TypeError(f"{type(value).__name__} cannot be cached")


def _restore_value(data: Any, arrays: Any) -> Any:
    if isinstance(data, list):
        return [_restore_value(item, arrays) for item in data]
    if not isinstance(data, dict):
        return data
    ((kind, content),) = data.items()
    match kind, _restore_value(content, arrays):
        case "array", index:
            return arrays[f"arr_{index}"]
        case "objects", (shape, *items):
            return np.fromiter(items, object).reshape(shape)
        case "categories", (codes, categories, ordered):
            return pd.Categorical.from_codes(codes, categories, ordered)
        case "column", (dtype, *items):
            return pd.array(items, dtype)
        case "levels", levels:
            return pd.MultiIndex.from_arrays(levels)
        case "index", (values, name):
            return pd.Index(values, values.dtype, name=name)
        case "series", (values, index, name):
            return pd.Series(values, index, values.dtype, name)
        case "frame", (index, names, *columns):
            return pd.DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)
        case "dict", items:
            return dict(items)
        case "tuple", items:
            return tuple(items)
        case "member", (module, name, value) if issubclass(_import_class(module, name), Enum):
            return _import_class(module, name)(value)
        case "record", (module, name, values) if is_dataclass(_import_class(module, name)):
            return _import_class(module, name)(**values)
    raise ValueError(f"{kind} is not a cacheable type")


def _import_class(module: str, name: str) -> Any:
    """Import a class that fcdash defines, so that a cache entry cannot call anything else."""
    if module.startswith("fcdash.") and "__main__" not in module:
        attribute = getattr(import_module(module), name)
        if isinstance(attribute, type) and attribute.__module__ == module:
            return attribute
    raise ValueError(f"{module}.{name} is not a cacheable type")


def encode_value(value: Any, file: IO[bytes]) -> None:
    arrays: list[np.ndarray] = []
    structure = json.dumps(flatten_value(value, arrays)).encode()
    np.savez(file, *arrays, structure=np.frombuffer(structure, np.uint8), allow_pickle=False)


def decode_value(file: IO[bytes]) -> Any:
    with np.load(file, allow_pickle=False) as arrays:
        return _restore_value(json.loads(arrays["structure"].tobytes()), arrays)
