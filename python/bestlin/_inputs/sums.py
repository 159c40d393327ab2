"""Sums that stand in place of X and y."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from bestlin import _core
from bestlin._core import Source
from bestlin._losses import SQUARED
from bestlin._parameters import choice, integer

from .terms import Terms


@dataclass(frozen=True, eq=False, repr=False)
class Sums:
    """What a fit reads of `SufficientStatistics`."""

    _core: _core.Sums
    _terms: Terms
    _target_shape: tuple[int, ...] = ()
    _target_names: list[str] | None = None
    _has_gaps: bool = False  # Whether a mean stood in for a missing call.

    def __post_init__(self) -> None:
        if not isinstance(self._core, _core.Sums):
            raise TypeError("Make SufficientStatistics by from_data(X, y) or from_z(z, ld, n).")

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows that were summed, and that of the columns."""
        return self._core.rows, self._core.columns

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        refuse("This")

    @property
    def _has_weights(self) -> bool:
        return not self._core.least_weight == self._core.largest_weight == 1

    @property
    def _has_equal_weights(self) -> bool:
        return self._core.least_weight == self._core.largest_weight

    def _with_relative_weights(self) -> "Sums":
        return replace(self, _core=self._core.with_relative_weights()) if self._has_weights else self

    def _terms_under(self, parameters: Mapping[str, Any]) -> Terms:
        """With the means that fill gaps at prediction, if those are asked for."""
        if not choice(parameters.get("missing", "error"), "missing", {"error": False, "mean": True}):
            return self._terms
        means = self._core.means[: self._core.columns].copy()
        return replace(self._terms, encoding=replace(self._terms.encoding, means=means))

    def _source(self, is_scale_free: bool) -> Source:
        if is_scale_free and not self._has_equal_weights:
            raise ValueError(
                "Unequal weights that are not frequencies need the rows for errors or evidence, and "
                'SufficientStatistics hold only their sums. If they count rows, pass weights="frequency"; if '
                'they are precisions, inference takes errors="classical".'
            )
        return (self._with_relative_weights() if is_scale_free else self)._core.source()

    def _check_use(self, parameters: Mapping[str, Any], loss: Any, **for_rows: Any) -> None:
        for name, value in for_rows.items():
            if value is not None:
                raise ValueError(
                    f"SufficientStatistics stand for X, y and the weights together; leave out {name}."
                )
        if loss != SQUARED.name:
            refuse(f"loss={loss!r}")
        if (activation := parameters.get("activation")) is not None:
            refuse(f"activation={activation!r}")
        if (degree := integer(parameters.get("degree", 1), "degree", 1)) > 1:
            refuse(f"degree={degree}")

    def _check_inference(self, errors: str, **for_rows: Any) -> None:
        if errors == "robust":
            refuse('errors="robust"')
        for name, value in for_rows.items():
            if value is not None:
                refuse(name)
        if self._has_gaps:
            refuse("Leaving out the samples with missing calls", "sum only the complete ones")


def refuse(what: str, cure: str = "give X and y") -> NoReturn:
    raise ValueError(f"{what} needs the rows, and SufficientStatistics hold only their sums; {cure}.")


def require_rows_for(what: str, X: Any, cure: str = "give X and y") -> None:
    if isinstance(X, Sums):
        refuse(what, cure)
