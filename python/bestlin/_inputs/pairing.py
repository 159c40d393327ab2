"""Pairs y, the weights and every other value for a row with the right row of X."""

from typing import Any

from .genotypes import Genotypes
from .matrices import computed, is_dask
from .samples import by_sample


def paired(X: Any, **values: Any) -> list[Any]:
    """The values, in the order of X's rows: for Genotypes, by any sample identifiers that they carry."""
    if isinstance(X, Genotypes):
        cohort = X._cohort()
        return [by_sample(computed(given, name), name, cohort) for name, given in values.items()]
    lazy = {name: given for name, given in values.items() if is_dask(given)}
    if lazy:
        _require_one_order(X, lazy)
    return list(values.values())


def _require_one_order(X: Any, lazy: dict[str, Any]) -> None:
    from . import cluster, row_order

    for name, given in lazy.items():
        row_order.require_fixed_order(given, name)
    if not is_dask(X):
        return
    array = cluster.checked_array(X, "X")
    for name, given in lazy.items():
        row_order.require_same_partitions(X, given, name)
    apart = {name: given for name, given in lazy.items() if not row_order.share_a_step(X, given)}
    for name, given in apart.items():
        row_order.require_same_index(X, given, name)
    if len(apart) < len(lazy):
        row_order.require_repeatable(array)
