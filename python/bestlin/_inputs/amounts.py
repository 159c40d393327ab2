"""Text that is really a column of numbers."""

import re
from collections import Counter
from collections.abc import Sequence

_FEWEST_AMOUNTS = 10  # Fewer may well be codes, such as 1, 2 and "3+".
_MOST_MARKERS = 5  # Words that stand for a gap, such as "?" and "n/a".
_MOST_TYPOS = 2

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY)"
_NUMBER = r"(?:\d{1,3}(?:[.,'’\s]\d{3})+|\d{1,2}(?:,\d\d)+,\d{3}|\d+|(?=[.,]\d))(?:[.,]\d*)?(?:[eE][-+]?\d+)?"
_AMOUNT = re.compile(rf"[<>≤≥~(]?=?\s*[-+−]?\s*{_CURRENCY}?\s*[-+−]?{_NUMBER}\s*(?:{_CURRENCY}|[%‰])?[-+)]?")
_WITH_UNIT = re.compile(rf"[-+−]?{_NUMBER}(\s+[^\d\s]+|(?:[a-z°µ][^\d\s]+|[gkm]))")


def refuse_amounts(texts: Sequence[str], name: str) -> None:
    """Raises if these distinct values are amounts. Plain digits alone may be codes, and pass."""
    if example := _telling_value(texts):
        raise ValueError(
            f"Column {name!r} holds amounts as text, such as {example[0]!r}, so each of its {len(texts):,} "
            "values would be a level. Convert it to numbers, with NaN for a missing one, or declare it a "
            "category if they are labels."
        )


def _telling_value(texts: Sequence[str]) -> list[str]:
    """One that keeps a column of amounts from being read as numbers, or none."""
    others = [text for text in texts if not _AMOUNT.fullmatch(text)]
    units = {text: match[1].strip() for text in others if (match := _WITH_UNIT.fullmatch(text))}
    for unit, count in Counter(units.values()).most_common(1):
        if count >= _FEWEST_AMOUNTS:  # "12 kg" throughout is an amount, and "12 a" beside "12 b" is not.
            others = [text for text in others if units.get(text) != unit]
    if len(texts) - len(others) < _FEWEST_AMOUNTS:
        return []
    typos = sum(any(map(str.isdigit, text)) for text in others)
    if typos > _MOST_TYPOS or len(others) - typos > _MOST_MARKERS:
        return []
    return others[:1] or [text for text in texts if not text.isdigit()][:1]
