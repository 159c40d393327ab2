"""The levels of one categorical column. They are plain values, and None stands for a missing one."""

from collections.abc import Sequence
from itertools import filterfalse, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestlin._warn import warn

from .frames import declared_levels, is_missing

_IDENTIFIER_SHARE = 0.9
_FEWEST_IDENTIFIERS = 10
_MOST_MARKERS = 2
_FEWEST_NUMBERS = 10  # Fewer may well be codes, such as 1, 2, 3 and "other".


def find_levels(column: Any, name: str, takes_gaps: bool) -> list[Any]:
    """Those that occur: a declared level without rows would pass for the first at prediction."""
    seen = {_plain(value) for value in set(column.to_list())}
    # A large file that is read in parts may give 1 in some rows and "1" in others.
    present = {level for level in seen - {None} if isinstance(level, str) or str(level) not in seen}
    declared = declared_levels(column)
    if declared is None:
        levels = sorted(present, key=lambda level: (isinstance(level, str), level))
    else:
        levels = [level for level in dict.fromkeys(map(_plain, declared)) if level in present]
    if None in seen and not takes_gaps:
        raise ValueError(
            f'Column {name!r} has missing values; drop or fill them, or fit with missing="mean", which makes '
            "them a level of their own."
        )
    if declared is None and (markers := _markers(levels)):
        warn(
            f"Column {name!r} holds numbers but for {' and '.join(map(repr, markers))}, so each of its "
            f"{len(levels):,} values is a level. If it is numeric, convert it, with NaN for a missing value; "
            "if not, make it a category."
        )
    elif len(levels) >= max(_IDENTIFIER_SHARE * (len(column) - column.null_count()), _FEWEST_IDENTIFIERS):
        warn(
            f"Column {name!r} has {len(levels):,} different values in {len(column):,} rows, like an "
            "identifier. It can fit any y and predict none; drop it, or convert it if it holds numbers."
        )
    return levels + [None] * (None in seen)


def level_numbers(cells: Sequence[Any], levels: Sequence[Any], name: str) -> NDArray[np.intp]:
    """By value, or else by name: a file that is read again may give 1 for "1"."""
    by_value = {level: number for number, level in enumerate(levels)}
    by_name = {str(level): number for level, number in by_value.items() if level is not None}
    numbers = {}
    for cell in dict.fromkeys(cells):
        level = _plain(cell)
        numbers[cell] = by_value.get(level, by_name.get(str(level), -1) if level is not None else -1)
        if numbers[cell] < 0:
            what = "missing values" if level is None else f"the level {level!r}"
            raise ValueError(
                f"Column {name!r} has {what}, which the fit never saw; drop or recode those rows, or fit "
                "again with some of them."
            )
    return np.fromiter(map(numbers.__getitem__, cells), np.intp, len(cells))


def level_name(level: Any) -> str:
    return "(missing)" if level is None else str(level)


def _markers(levels: Sequence[Any]) -> list[Any]:
    """The few words, such as "?", that alone keep a column from being numeric."""
    words = list(islice(filterfalse(_is_number, levels), _MOST_MARKERS + 1))
    return words if len(words) <= _MOST_MARKERS and len(levels) - len(words) >= _FEWEST_NUMBERS else []


def _is_number(level: Any) -> bool:
    try:
        float(level)
    except ValueError:
        return False
    return True


def _plain(value: Any) -> Any:
    if is_missing(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    return value if type(value) in (str, int, float, bool) else str(value)
