"""Checks of the types of single parameters. The core checks their ranges, where it can hold the value."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Chosen = TypeVar("Chosen")

_LARGEST_INTEGER = 2**31 - 1  # Nothing that bestlin counts is told apart beyond this.


def integer(value: Any, name: str, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} is {value!r}; it must be an integer, {least} or more.")
    return min(int(value), _LARGEST_INTEGER)


def number(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise ValueError(f"{name} is {value!r}; it must be a number.")
    return float(value)


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} is {value!r}; it must be True or False.")
    return bool(value)


def choice(value: Any, name: str, choices: Mapping[Any, Chosen]) -> Chosen:
    """What the value stands for."""
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(map(repr, choices))}.")
    return choices[value]


def probability(value: Any, name: str) -> float:
    if not 0 < number(value, name) < 1:
        raise ValueError(f"{name} is {value!r}; it must lie between 0 and 1.")
    return float(value)


def one_or_many(value: Any) -> list[Any]:
    return list(value) if np.iterable(value) and not isinstance(value, str) else [value]
