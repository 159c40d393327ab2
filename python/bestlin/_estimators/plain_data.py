"""An estimator's stored state as JSON. Reading it runs no code but the constructors of listed classes.

A value that JSON lacks is an object with one key, which begins with "$" and names its kind.
"""

import json
from collections.abc import Callable, Mapping
from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import model_selection

from bestlin import _constraints

from .storage import require_readable

_FORMAT = "bestlin model"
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


def to_json(model: Any) -> str:
    name = type(model).__name__
    if _estimators().get(name) is not type(model):
        raise ValueError(f"to_json stores only bestlin's own estimators, and this is a {name}; pickle it.")
    state = model.__getstate__()
    state.pop("_metadata_request", None)  # It wires the model into one pipeline.
    version = state.pop("format_version")
    plain = {key: _written(value, key) for key, value in state.items()}
    return json.dumps({"format": _FORMAT, "version": version, "class": name, "state": plain}, allow_nan=False)


def from_json(text: str | bytes) -> Any:
    """The fitted estimator that ``to_json()`` wrote, in this release or an earlier one.

    Parameters
    ----------
    text : str or bytes
    """
    try:
        document = json.loads(text)
        if document["format"] != _FORMAT:
            raise ValueError(f"its format is {document['format']!r}")
        model = _estimators()[document["class"]]()
        version = int(document["version"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"This is not a bestlin model ({error!r}); pass the text that to_json gave."
        ) from None
    require_readable(version)
    try:
        model.__setstate__(_read(document["state"]) | {"format_version": version})
        if len(model._terms()) != model.coef_.shape[-1]:
            raise ValueError("coef_ does not match the columns")
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"This stored model is damaged ({error!r}); write it again with to_json.") from None
    return model


def _estimators() -> dict[str, Any]:
    """Looked up late, since their base class imports this module."""
    package = vars(import_module("bestlin"))
    return {name: kind for name, kind in package.items() if hasattr(kind, "to_json")}


def _written(value: Any, owner: str) -> Any:
    """`owner` is the parameter or attribute that holds the value."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not np.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | range):
        return [_written(item, owner) for item in value]
    if isinstance(value, tuple | set | frozenset):
        return {"$tuple" if isinstance(value, tuple) else "$set": _written(list(value), owner)}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _written(item, owner) for key, item in value.items()}
        return {"$pairs": _written([list(pair) for pair in value.items()], owner)}
    kind, content = _taken_apart(value, owner)
    return {kind: _written(content, owner)}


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
    if array.dtype.kind in "mMS":
        return parts | {"values": flat.astype(str).tolist()}
    if array.dtype.kind == "f" and 4 * np.count_nonzero(flat) < flat.size:
        return parts | {"nonzero": np.flatnonzero(flat).tolist(), "values": flat[flat != 0].tolist()}
    return parts | {"values": flat.tolist()}


def _read(value: Any) -> Any:
    if isinstance(value, list):
        return [_read(item) for item in value]
    if not isinstance(value, dict):
        return value
    content = {key: _read(item) for key, item in value.items()}
    kind = next(iter(content), "")
    return _READERS[kind](content[kind]) if kind.startswith("$") else content


def _array(parts: dict[str, Any]) -> Any:
    if "nonzero" not in parts:
        return np.array(parts["values"], parts["dtype"]).reshape(parts["shape"])
    array = np.zeros(parts["shape"], parts["dtype"])
    array.flat[parts["nonzero"]] = parts["values"]
    return array


def _sparse(parts: dict[str, Any]) -> Any:
    values, rows, columns = parts["entries"]
    return sparse.csr_array((values, (rows, columns)), shape=tuple(parts["shape"]))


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
    "$tuple": tuple,
    "$set": set,
    "$pairs": dict,
    "$array": _array,
    "$sparse": _sparse,
    "$constraint": lambda parts: _CONSTRAINTS[parts["class"]](**parts["parameters"]),
    "$splitter": lambda parts: _SPLITTERS[parts["class"]](**parts["parameters"]),
    "$generator": _generator,
    "$random_state": _random_state,
}
