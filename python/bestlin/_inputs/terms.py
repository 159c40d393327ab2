"""The features of a model: the columns of X, or their monomials."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from bestlin import _core


@dataclass(frozen=True)
class Terms:
    n_columns: int
    column_names: Sequence[str] | None
    degree: int
    labels: Sequence[int] | None = None  # Of a table whose columns are numbered, but not by position.
    interaction_only: bool = False

    @property
    def _order(self) -> _core.Terms:
        return _core.Terms(self.n_columns, self.degree, self.interaction_only)

    def __len__(self) -> int:
        return len(self._order)

    def name(self, term: int) -> str:
        """As scikit-learn's PolynomialFeatures names it: ``age^2 bmi``."""
        powers = Counter(self._order.factors(int(term)))
        return " ".join(
            self._column_name(j) + (f"^{power}" if power > 1 else "") for j, power in powers.items()
        )

    def names(self, terms: Iterable[int]) -> list[str]:
        return [self.name(term) for term in terms]

    def indices(self, keep: Any) -> list[int]:
        """The terms that `keep` lists, by index or by name."""
        if keep is None:
            return []
        listed = keep if np.iterable(keep) and not isinstance(keep, str) else [keep]
        listed = list(listed)
        indices = sorted({self._index(term) for term in listed})
        positions = {label: position for position, label in enumerate(self.labels or ())}
        for term in listed:
            if not isinstance(term, str) and positions.get(term, term) != term:
                warnings.warn(
                    f"keep lists {term}, which is taken as a position. The column with that label is at "
                    f"position {positions[term]}; to keep by label, make the column names text.",
                    stacklevel=4,
                )
        return indices

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Puts names in the core's complaints about columns."""
        try:
            yield
        except _core.ColumnError as error:
            message, term = error.args
            if self.column_names is not None or term >= self.n_columns:
                message = message.replace(f"Column {term}", f"Column {self.name(term)!r}", 1)
            raise ValueError(message) from None

    def _column_name(self, column: int) -> str:
        return f"x{column}" if self.column_names is None else self.column_names[column]

    def _index(self, term: Any) -> int:
        if isinstance(term, str):
            factors = self._factors(term)
            if (
                factors is None
                or len(factors) > self.degree
                or (self.interaction_only and len(set(factors)) < len(factors))
            ):
                raise ValueError(
                    f"keep lists {term!r}, which is no feature's name; names are like {self.name(0)!r}."
                )
            return self._order.number(factors)
        if isinstance(term, bool) or not isinstance(term, Integral) or not 0 <= int(term) < len(self):
            raise ValueError(f"keep lists {term!r}; it takes names, and positions from 0 to {len(self) - 1}.")
        return int(term)

    def _factors(self, text: str) -> list[int] | None:
        """Reads a term's name back. Column names may themselves hold spaces and carets."""
        for column in sorted(range(self.n_columns), key=lambda j: -len(self._column_name(j))):
            name = self._column_name(column)
            match = text.startswith(name) and re.fullmatch(r"(?:\^([1-9]\d?))?(?: (.+))?", text[len(name) :])
            if match and (rest := self._factors(match[2]) if match[2] else []) is not None:
                return [column] * int(match[1] or 1) + rest
        return None
