"""An estimator as a JSON document, and the limits that are checked before one is read."""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from bestlin._inputs.outcomes import plain_label

from . import plain_data
from .integrity import require_shapes, require_values
from .storage import FORMAT_VERSION, require_readable

_FORMAT = "bestlin model"
_FIRST_VERSION = 3  # Earlier formats were only pickled.
# A migration would fill these in for an earlier pickle, and so hide their loss.
_FIRST_FACTS = {"loss", "has_offset", "interaction_only", "encoding"}
_MOST_CHARACTERS = 2**30
_MOST_ARRAY_BYTES = 2**32
_MOST_DEPTH = 64
_MOST_LISTED_TERMS = 1000
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DAMAGE = (ArithmeticError, AttributeError, LookupError, MemoryError, TypeError, ValueError)


def to_json(model: Any) -> str:
    name = type(model).__name__
    if type(model).__module__ != "bestlin":
        raise ValueError(f"to_json stores only bestlin's own estimators, and this is a {name}; pickle it.")
    state = model.__getstate__()
    state.pop("_metadata_request", None)  # It wires the model into one pipeline.
    version = state.pop("format_version")
    if (strata := state["_fit"].get("strata")) is not None:
        state["_fit"] = state["_fit"] | {"strata": _plain_strata(strata)}
    plain = {key: plain_data.written(value, key) for key, value in state.items()}
    document = {"format": _FORMAT, "version": version, "class": name, "terms": _terms(model), "state": plain}
    text = json.dumps(document, allow_nan=False)
    try:
        _require_small_text(text)
        _require_small_arrays(plain)
    except ValueError as error:
        raise ValueError(f"to_json cannot store this model: {error}. Pickle it instead.") from None
    return text


def read_model(text: str | bytes, estimators: Mapping[str, type]) -> Any:
    try:
        document = _parsed(text)
        if document["format"] != _FORMAT:
            raise ValueError(f"its format is {document['format']!r}")
        kind, version = estimators[document["class"]], document["version"]
        if not isinstance(version, int) or version < _FIRST_VERSION:
            raise ValueError(f"its version is {version!r}")
    except _DAMAGE as error:
        raise ValueError(
            f"This is not a bestlin model ({_cause(error)}); pass the text that to_json gave."
        ) from None
    require_readable(version)
    try:
        _require_small_arrays(document["state"])
        # An array of mostly zeros may declare any shape, so the shapes are checked before any is allocated.
        require_shapes(_model(kind, plain_data.read(document["state"], is_hollow=True), version))
        model = _model(kind, plain_data.read(document["state"], is_hollow=False), version)
        require_values(model)
    except _DAMAGE as error:
        raise ValueError(
            f"This stored model is damaged ({_cause(error)}); write it again with to_json."
        ) from None
    return model


def _plain_strata(strata: Any) -> Any:
    if strata.dtype.kind in "biufUM":
        return strata
    labels = [plain_label(label) for label in strata.tolist()]
    if len(set(labels)) < len(labels):
        raise ValueError("to_json stores strata by name, and two of these have the same; pickle the model.")
    return np.fromiter(labels, object, len(labels))


def _terms(model: Any) -> dict[str, Any]:
    """For readers in other languages. Millions of monomials would dwarf the rest of a sparse model."""
    terms = model._terms()
    positions = range(len(terms)) if len(terms) <= _MOST_LISTED_TERMS else model.support_.tolist()
    return {"positions": list(positions), "names": terms.names(positions)}


def _parsed(text: str | bytes) -> Any:
    if isinstance(text, bytes | bytearray):
        _require_short(text)
        text = text.decode(json.detect_encoding(text))
    if not isinstance(text, str):
        raise ValueError(f"it is a {type(text).__name__}")
    _require_small_text(text)
    return json.loads(text.removeprefix("\ufeff"), parse_constant=_refuse_constant)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _require_short(text: str | bytes | bytearray) -> None:
    if len(text) > _MOST_CHARACTERS:
        raise ValueError(f"its text has {len(text):,} characters, above the limit of {_MOST_CHARACTERS:,}")


def _require_small_text(text: str) -> None:
    """The parser recurses, so the depth is measured first."""
    _require_short(text)
    unescaped = re.sub(r"\\.", "", text).encode("ascii", "ignore")
    depth, is_in_string = 0, False
    for mark in unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b"").decode():
        if mark == '"':
            is_in_string = not is_in_string
        elif not is_in_string:
            depth += 1 if mark in "[{" else -1
            if depth > _MOST_DEPTH:
                raise ValueError(f"it is nested deeper than the limit of {_MOST_DEPTH} levels")


def _require_small_arrays(state: Any) -> None:
    if (size := plain_data.array_bytes(state)) > _MOST_ARRAY_BYTES:
        raise ValueError(f"its arrays would take {size:,} bytes, above the limit of {_MOST_ARRAY_BYTES:,}")


def _model(kind: Any, state: dict[str, Any], version: int) -> Any:
    if hiding := [name for name in state if hasattr(kind, name)]:
        raise ValueError(f"{hiding[0]} is no part of a model's state")
    model = kind.__new__(kind)  # Without the defaults, which would hide the loss of a parameter.
    model.__setstate__(state | {"format_version": version})
    model.get_params(deep=False)
    needed = model._fit.as_plain().keys() if version == FORMAT_VERSION else _FIRST_FACTS
    if absent := sorted(needed - state["_fit"].keys()):
        raise KeyError(absent[0])
    return model


def _cause(error: Exception) -> str:
    cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
    return cause[:300] or type(error).__name__
