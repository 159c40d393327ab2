"""The levels of one categorical column. They are plain values, and None stands for a missing one."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestlin._warn import warn

from .amounts import refuse_amounts
from .frames import coded_cells, declared_levels, is_declared, is_missing

UNSEEN = -1  # The number of a level that the fit never saw.

_IDENTIFIER_SHARE = 0.9
_FEWEST_IDENTIFIERS = 10


class Placeholder(Enum):
    """Levels that no training row has. A stored model never holds one."""

    BASE = "(base)"  # It goes first, so that every true level has an indicator.
    LEFT_OUT = "(left out)"


@dataclass(frozen=True)
class NewLevel:
    """Stands for those that the fit never saw, in rows with this level of the column's parent."""

    parent_level: int


def find_levels(column: Any, name: str, takes_gaps: bool) -> list[Any]:
    """Those that occur: a declared level without rows would pass for the first at prediction."""
    seen = {_tidy(_plain(value)) for value in set(coded_cells(column)[0])}
    # A large file that is read in parts may give 1 in some rows and "1" in others.
    present = {
        level for level in seen - {None} if isinstance(level, str) or seen.isdisjoint(_spellings(level))
    }
    declared = declared_levels(column)
    if declared is None:
        levels = sorted(present, key=lambda level: (isinstance(level, str), level))
    else:
        levels = [
            level for level in dict.fromkeys(_tidy(_plain(one)) for one in declared) if level in present
        ]
    if not is_declared(column):
        refuse_amounts([_spellings(level)[-1] for level in levels], name)
    if None in seen and not takes_gaps:
        raise ValueError(
            f'Column {name!r} has missing values; drop or fill them, or fit with missing="mean", which makes '
            "them a level of their own."
        )
    _warn_of_case(levels, name)
    if len(levels) >= max(_IDENTIFIER_SHARE * (len(column) - column.null_count()), _FEWEST_IDENTIFIERS):
        warn(
            f"Column {name!r} has {len(levels):,} different values in {len(column):,} rows, like an "
            "identifier. It can fit any y and predict none; drop it, or convert it if it holds numbers."
        )
    return levels + [None] * (None in seen)


def level_numbers(cells: Sequence[Any], levels: Sequence[Any], name: str) -> NDArray[np.intp]:
    """Each cell's place among the levels, or UNSEEN."""
    exact = {level: number for number, level in enumerate(levels)}
    numbers = {cell: exact.get(_plain(cell), UNSEEN) for cell in dict.fromkeys(cells)}
    if strays := [cell for cell, number in numbers.items() if number == UNSEEN and not is_missing(cell)]:
        numbers.update(zip(strays, _loose_numbers(list(map(_plain, strays)), levels, name), strict=True))
    return np.fromiter(map(numbers.__getitem__, cells), np.intp, len(cells))


def level_key(value: Any) -> str | None:
    """The same for values that are one level, and None for a missing one."""
    level = _tidy(_plain(value))
    return None if level is None else _spellings(level)[-1]


def level_name(level: Any) -> str:
    return "(missing)" if level is None else str(level)


def _loose_numbers(values: Sequence[Any], levels: Sequence[Any], name: str) -> list[int]:
    """By spelling, or else as numbers: a file that is read again may give 501 or 501.0 for "00501"."""
    known = [(number, level) for number, level in enumerate(levels) if level is not None]
    by_name = {str(level): number for number, level in known}
    by_tidy_name = {_tidy(text): number for text, number in by_name.items()}
    by_amount = defaultdict(list)
    for number, level in known:
        by_amount[_amount(level)].append(number)

    def number_of(value: Any) -> int:
        for text in _spellings(value):
            if (number := by_name.get(text, by_tidy_name.get(_tidy(text)))) is not None:
                return number
        amount = _amount(value)
        alike = [] if amount is None else by_amount[amount]
        alike = [n for n in alike if not (isinstance(value, str) and isinstance(levels[n], str))]
        if len(alike) > 1:
            raise ValueError(
                f"Column {name!r} has the number {value!r}, which could be the level {levels[alike[0]]!r} or "
                f"{levels[alike[1]]!r}; read the column as text."
            )
        return alike[0] if alike else UNSEEN

    return [number_of(value) for value in values]


def _warn_of_case(levels: Sequence[Any], name: str) -> None:
    firsts: dict[str, str] = {}
    for level in levels:
        if isinstance(level, str) and (first := firsts.setdefault(level.casefold(), level)) != level:
            warn(
                f"Column {name!r} has levels that differ only in case, such as {first!r} and {level!r}. They "
                "stay apart; if they are one, give them one spelling."
            )
            return


def _spellings(level: Any) -> list[str]:
    is_whole = isinstance(level, float) and level.is_integer()
    return [str(level), str(int(level))] if is_whole else [str(level)]


def _amount(level: Any) -> int | float | None:
    if isinstance(level, str) and level.isdecimal() and len(level) < 100:
        return int(level)  # A float would confuse long codes.
    try:
        return level if isinstance(level, int) else float(level)
    except ValueError:
        return None


def _tidy(level: Any) -> Any:
    return unicodedata.normalize("NFC", level.strip()) if isinstance(level, str) else level


def _plain(value: Any) -> Any:
    if is_missing(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    return value if type(value) in (str, int, float, bool) else str(value)
