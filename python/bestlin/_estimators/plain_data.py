"""Stored values as JSON's. Reading them runs no code but the constructors of listed classes.

A value that JSON lacks is an object with one key, which begins with "$" and names its kind.
"""

import math
import re
from collections.abc import Callable, Mapping
from inspect import signature
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import model_selection

from bestlin import _constraints

_EXACT_IN_A_DOUBLE = 2**53  # JavaScript and R read every number as a double.
_SPARE_WIDTH = 256  # NumPy's text may be declared wider than its longest entry.
_CONSTRAINTS: dict[str, Any] = {
    name: kind for name, kind in vars(_constraints).items() if isinstance(kind, type)
}
_SPLITTERS = {
    name: kind
    for name, kind in vars(model_selection).items()
    if isinstance(kind, type) and hasattr(kind, "get_n_splits")
}
_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}
# What the entries of each kind of array are written as.
_ENTRY_TYPES: dict[str, set[type]] = {
    "b": {bool},
    "i": {int},
    "u": {int},
    "f": {int, float},
    **{kind: {str} for kind in "USM"},
    "m": {int},
}


def written(value: Any, owner: str) -> Any:
    """`owner` is the parameter or attribute that holds the value."""
    value = value.item() if isinstance(value, np.generic) else value
    value = float(value) if isinstance(value, np.longdouble) else value
    if isinstance(value, int) and abs(value) >= _EXACT_IN_A_DOUBLE:
        return {"$int": str(value)}
    if isinstance(value, float) and not np.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | range):
        return [written(item, owner) for item in value]
    if isinstance(value, tuple | set | frozenset):
        return {"$tuple" if isinstance(value, tuple) else "$set": written(list(value), owner)}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: written(item, owner) for key, item in value.items()}
        return {"$pairs": written([list(pair) for pair in value.items()], owner)}
    kind, content = _taken_apart(value, owner)
    return {kind: written(content, owner)}


def _taken_apart(value: Any, owner: str) -> tuple[str, Any]:
    name = type(value).__name__
    if sparse.issparse(value):
        entries = value.tocoo()
        return "$sparse", {"shape": list(value.shape), "entries": [entries.data, entries.row, entries.col]}
    if hasattr(value, "__array__"):
        return "$array", _array_parts(np.asarray(value))
    if type(value) is _CONSTRAINTS.get(name):
        if name == "Projection":
            raise ValueError(
                f"to_json cannot store {owner}: a Projection holds your function. Pickle the model instead."
            )
        return "$constraint", {"class": name, "parameters": value.get_params(deep=False)}
    if type(value) is _SPLITTERS.get(name):
        held = vars(value).get("cvargs", {}) | vars(value)
        return "$splitter", {
            "class": name,
            "parameters": {p: held[p] for p in signature(type(value)).parameters},
        }
    if isinstance(value, np.random.RandomState):
        return "$random_state", value.get_state(legacy=False)
    if isinstance(value, np.random.Generator):
        return "$generator", value.bit_generator.state
    raise ValueError(
        f"to_json cannot store {owner}, which holds a {name}. Give it a plain value with set_params, which "
        "leaves the fit as it is, or pickle the model."
    )


def _array_parts(array: Any) -> dict[str, Any]:
    parts, flat = {"dtype": array.dtype.str, "shape": list(array.shape)}, array.ravel()
    if array.dtype.kind == "m":
        return parts | {"values": flat.astype(np.int64).tolist()}
    if array.dtype.kind in "MS":
        return parts | {"values": flat.astype(str).tolist()}
    if array.dtype.kind == "f" and 4 * np.count_nonzero(flat) < flat.size:
        return parts | {"nonzero": np.flatnonzero(flat).tolist(), "values": flat[flat != 0].tolist()}
    return parts | {"values": flat.tolist()}


def array_bytes(value: Any) -> int:
    """What the arrays in a written value would take."""
    if not isinstance(value, dict | list) or _is_flat(value):
        return 0
    if isinstance(value, list):
        return sum(map(array_bytes, value))
    size = sum(map(array_bytes, value.values()))
    if "$array" in value:
        size += math.prod(_shape(value["$array"])) * _dtype(value["$array"]).itemsize
    if "$sparse" in value:
        size += 8 * max(_shape(value["$sparse"]))  # Its index, once it is compressed.
    return size


def read(value: Any, is_hollow: bool) -> Any:
    """If `is_hollow`, an array that lists only its nonzeros gets its shape, but no memory and no values."""
    if not isinstance(value, dict | list) or _is_flat(value):
        return value
    if isinstance(value, list):
        return [read(item, is_hollow) for item in value]
    content = {key: read(item, is_hollow) for key, item in value.items()}
    if not any(key.startswith("$") for key in content):
        return content
    if len(content) > 1:
        raise ValueError(f"one value has the keys {list(content)}")
    ((kind, parts),) = content.items()
    return _array(parts, is_hollow) if kind == "$array" else _READERS[kind](parts)


def _is_flat(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)).isdisjoint((dict, list))


def _shape(parts: dict[str, Any]) -> tuple[int, ...]:
    shape = parts["shape"]
    if not isinstance(shape, list) or len(shape) > 32 or not all(type(n) is int and n >= 0 for n in shape):
        raise ValueError(f"an array has the shape {shape!r}")
    return tuple(shape)


def _dtype(parts: dict[str, Any]) -> np.dtype[Any]:
    name = parts["dtype"]
    if not isinstance(name, str) or not re.fullmatch(r"[<>|][biufUSMmO]\d*(\[\w+\])?", name):
        raise ValueError(f"an array has the dtype {name!r}")
    dtype = np.dtype(name)
    if dtype.kind not in "US":
        return dtype
    longest, declared = max(map(len, parts["values"]), default=0), int(name[2:])
    if longest > declared:
        raise ValueError(f"an array of {name} holds longer text")
    return np.dtype(f"{name[:2]}{min(declared, max(longest, _SPARE_WIDTH))}")


def _array(parts: dict[str, Any], is_hollow: bool) -> Any:
    shape, dtype, values = _shape(parts), _dtype(parts), parts["values"]
    size, positions = math.prod(shape), parts.get("nonzero")
    needed = size if positions is None else len(positions)
    if not isinstance(values, list) or len(values) != needed:
        raise ValueError(f"an array has {len(values):,} values for {needed:,} positions")
    if dtype.kind != "O" and not set(map(type, values)) <= _ENTRY_TYPES[dtype.kind]:
        raise ValueError(f"an array of {dtype} holds other values")
    if positions is None:
        # np.array would take a tuple for another axis.
        flat = np.fromiter(values, object, size) if dtype.kind == "O" else np.array(values, dtype)
        return flat.reshape(shape)
    if dtype.kind != "f" or not all(type(b) is int and a < b for a, b in pairwise([-1, *positions, size])):
        raise ValueError("an array's nonzeros must be floats, at rising positions inside its shape")
    if is_hollow:
        return np.broadcast_to(np.zeros((), dtype), shape)
    array = np.zeros(shape, dtype)
    array.flat[positions] = values
    return array


def _sparse(parts: dict[str, Any]) -> Any:
    values, rows, columns = parts["entries"]
    return sparse.coo_array((values, (rows, columns)), shape=_shape(parts))


def _generator(state: dict[str, Any]) -> np.random.Generator:
    bits = _GENERATORS[state["bit_generator"]]()
    bits.state = state
    return np.random.Generator(bits)


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    random = np.random.RandomState(_GENERATORS[state["bit_generator"]]())
    random.set_state(state)
    return random


_READERS: dict[str, Callable[[Any], Any]] = {
    "$float": float,
    "$int": int,
    "$tuple": tuple,
    "$set": set,
    "$pairs": dict,
    "$sparse": _sparse,
    "$constraint": lambda parts: _CONSTRAINTS[parts["class"]](**parts["parameters"]),
    "$splitter": lambda parts: _SPLITTERS[parts["class"]](**parts["parameters"]),
    "$generator": _generator,
    "$random_state": _random_state,
}
