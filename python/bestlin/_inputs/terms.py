"""The features of a model: the columns of X or their levels, and the monomials of those."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestlin import _core
from bestlin._parameters import one_or_many
from bestlin._warn import warn

from .encoding import Encoding, name_among
from .levels import Placeholder, level_name

_GAP_CURE = ' Or, for NaN, an estimator with missing="mean" fills each gap with the mean of its column.'


@dataclass(frozen=True)
class Terms:
    """A "column" is one of X's. A "factor" is a numeric column, or the indicator of one level."""

    n_columns: int
    column_names: Sequence[str] | None
    degree: int
    labels: Sequence[int | str] | None = None  # Of a table whose columns have labels that are not names.
    interaction_only: bool = False
    encoding: Encoding = field(default_factory=Encoding)
    origin: "Terms | None" = None  # Those of `coef_`, if these indicate other levels.

    def __len__(self) -> int:
        return len(self.numbering)

    def column_name(self, column: int) -> str:
        return name_among(self.column_names, column)

    def name(self, term: int) -> str:
        """As scikit-learn's PolynomialFeatures names it: ``age^2 city=Oslo``."""
        return " ".join(self._factor_name(factor) + power for factor, power in self._powers(term))

    def names(self, terms: Iterable[int]) -> list[str]:
        return [self.name(term) for term in terms]

    def requested_names(self, terms: Any) -> list[str]:
        """Of a user's positions or mask. None is all."""
        listed = np.arange(len(self)) if terms is None else np.array(list(terms))
        if listed.dtype == np.bool_ and listed.shape != (len(self),):
            raise ValueError(f"terms is a mask of shape {listed.shape}; give it the shape {(len(self),)}.")
        return self.names(np.flatnonzero(listed) if listed.dtype == np.bool_ else listed)

    def shown(self, term: int) -> str:
        """For people: the name, and the labels of its columns where those are not names."""
        if self.labels is None:
            return self.name(term)
        labels = [str(self.labels[column]) for column in self.columns_of([term])]
        return f"{self.name(term)} (label{'s' * (len(labels) > 1)} {', '.join(labels)})"

    def in_formula(self, term: int) -> str:
        """With brackets round each indicator."""
        names = (
            (f"[{name}]" if self.column_of(factor) in self.encoding.levels else name) + power
            for factor, power in self._powers(term)
            for name in [self._factor_name(factor)]
        )
        return " ".join(names)

    def factors_of(self, terms: Iterable[int]) -> list[int]:
        """The factors that these terms multiply, in rising order."""
        order = self.numbering
        return sorted({factor for term in terms for factor in order.factors(int(term))})

    def columns_of(self, terms: Iterable[int]) -> list[int]:
        """The columns that these terms read, in rising order."""
        return sorted({self.column_of(factor) for factor in self.factors_of(terms)})

    @cached_property
    def column_groups(self) -> NDArray[np.int64] | None:
        """A number for each term, shared by those that differ only in their levels. None if none do."""
        if all(len(self.encoding.indicated(column)) < 2 for column in self.encoding.levels):
            return None
        return np.array(self.numbering.in_sources(np.unique(self._columns, return_inverse=True)[1].tolist()))

    def categories(self) -> list[_core.Category]:
        """In the order of `encoding.levels`."""
        encoding, found = self.encoding, []
        starts = encoding.starts(self.n_columns).tolist() if encoding.levels else []
        for j, levels in encoding.levels.items():
            is_phantom = levels[0] is Placeholder.BASE
            parents = encoding.parent_levels.get(j, [])[is_phantom:]
            found.append(
                _core.Category(starts[j], starts[j + 1], encoding.drops_first and not is_phantom, parents)
            )
        return found

    def indices(self, keep: Any) -> list[int]:
        """The terms that `keep` lists, by index or by name."""
        if keep is None:
            return []
        listed = one_or_many(keep)
        indices = sorted({index for entry in listed for index in self._indices(entry)})
        warn_of_labels("keep", listed, self.labels)
        return indices

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Puts the core's complaints about columns and features in the user's terms."""
        try:
            yield
        except _core.ColumnError as error:
            message, term = error.args
            if self.column_names is not None or self.labels or self.encoding.levels or term >= self.n_columns:
                message = message.replace(f"Column {term}", f"Column {self.shown(term)!r}", 1)
            could_fill = "NaN or infinity" in message and self.encoding.means is None
            raise ValueError(message + _GAP_CURE * could_fill) from None
        except _core.FeatureCountError as error:
            raise ValueError(f"{error}{self._note_on_levels()}") from None

    def _note_on_levels(self) -> str:
        if not self.encoding.levels:
            return ""
        first = " but the first" * self.encoding.drops_first
        return f" A categorical column gives a feature for each level{first}; get_term_names() lists them."

    @property
    def numbering(self) -> _core.Terms:
        n_factors = len(self._columns) if self.encoding.levels else self.n_columns
        return _core.Terms(n_factors, self.degree, self.interaction_only)

    @cached_property
    def _columns(self) -> NDArray[np.intp]:
        """Of each factor."""
        return np.repeat(np.arange(self.n_columns), self.encoding.widths(self.n_columns))

    def column_of(self, factor: int) -> int:
        return int(self._columns[factor]) if self.encoding.levels else factor

    def _powers(self, term: int) -> list[tuple[int, str]]:
        counts = Counter(self.numbering.factors(int(term)))
        return [(factor, f"^{count}" if count > 1 else "") for factor, count in counts.items()]

    def _factor_name(self, factor: int) -> str:
        column = self.column_of(factor)
        if column not in self.encoding.levels:
            return self.column_name(column)
        place = factor - np.searchsorted(self._columns, column) + self.encoding.drops_first
        return f"{self.column_name(column)}={level_name(self.encoding.levels[column][place])}"

    @cached_property
    def _columns_by_name(self) -> dict[str, int]:
        """Where names repeat, the first."""
        return {self.column_name(column): column for column in reversed(range(self.n_columns))}

    @cached_property
    def _first_namesakes(self) -> NDArray[np.intp]:
        """For each factor, the first column of its column's name. Variants may share an identifier."""
        if self.column_names is None or len(self._columns_by_name) == self.n_columns:
            return self._columns
        return np.array([self._columns_by_name[name] for name in self.column_names])[self._columns]

    @cached_property
    def _factors_by_name(self) -> dict[str, int]:
        return {self._factor_name(factor): factor for factor in reversed(range(len(self._columns)))}

    def _indices(self, entry: Any) -> list[int]:
        if not isinstance(entry, str):
            if isinstance(entry, bool) or not isinstance(entry, Integral) or not 0 <= int(entry) < len(self):
                raise ValueError(
                    f"keep lists {entry!r}; it takes names, and positions from 0 to {len(self) - 1}."
                )
            return [int(entry)]
        if entry in self._columns_by_name:
            return np.flatnonzero(self._first_namesakes == self._columns_by_name[entry]).tolist()
        factors = self._parsed(entry)
        if (
            factors is None
            or len(factors) > self.degree
            or (self.interaction_only and len(set(factors)) < len(factors))
        ):
            raise ValueError(
                f"keep lists {entry!r}, which is no feature's name; names are like {self.name(0)!r}."
                + self._note_on_levels()
            )
        return [self.numbering.number(factors)]

    def _parsed(self, text: str) -> list[int] | None:
        """Reads a term's name back. Column names may themselves hold spaces and carets."""
        for end in reversed(range(len(text) + 1)):
            factor = self._factors_by_name.get(text[:end])
            match = factor is not None and re.fullmatch(r"(?:\^([1-9]\d?))?(?: (.+))?", text[end:])
            if match and (rest := self._parsed(match[2]) if match[2] else []) is not None:
                return [self._factors_by_name[text[:end]]] * int(match[1] or 1) + rest
        return None


def warn_of_labels(name: str, listed: list[Any], labels: Sequence[int | str] | None) -> None:
    """An integer is a position, even in a table whose columns have other integers as their labels."""
    positions = {label: position for position, label in enumerate(labels or ())}
    for entry in listed:
        if not isinstance(entry, str) and positions.get(entry, entry) != entry:
            warn(
                f"{name} lists {entry}, which is taken as a position. The column with that label is at "
                f"position {positions[entry]}; to {name} by label, make the column names text."
            )
