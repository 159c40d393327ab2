"""Keeps the rows of a Dask collection in one order, since X and y are computed apart and paired by position.

Import this module only once an input is known to be a Dask collection: Dask is optional.
"""

import re
from collections import Counter
from typing import Any

import dask
from dask.base import tokenize
from dask.highlevelgraph import MaterializedLayer

# The inner steps of a DataFrame's shuffles and joins, on disk, by tasks and peer to peer. None of them is
# left in the graph of a persisted result.
_REARRANGING = re.compile(
    r"(shuffle-partition|split-(task|simple)shuffle|(shuffle|hash-join)-transfer|inter-broadcastjoin)-"
)


def require_fixed_order(collection: Any, name: str) -> None:
    """A shuffle leaves rows as they arrive, and Dask runs another for each choice of columns.

    X can then come in one order at every pass, and y in another, so only the graph shows it.
    """
    if any(map(_REARRANGING.match, _steps(collection))):
        raise ValueError(
            f"{name} comes from a Dask DataFrame that is still to be shuffled, as by merge, set_index or "
            "sort_values, so its rows have no fixed order and would be paired with the wrong ones. Call "
            "table = table.persist(), and take X, y and the rest from that. If it does not fit in memory, "
            "write it with to_parquet and read it back."
        )


def _steps(collection: Any) -> Counter[str]:
    """The number of tasks in each step that came from a DataFrame."""
    graph = collection.__dask_graph__()
    layers = getattr(graph, "layers", None)
    plain = [graph] if layers is None else [g for g in layers.values() if isinstance(g, MaterializedLayer)]
    return Counter(str(key[0] if isinstance(key, tuple) else key) for layer in plain for key in layer)


def require_same_partitions(X: Any, values: Any, name: str) -> None:
    """`.values` has had its Parquet files merged already; see `partitions`."""
    if all(hasattr(frame, "to_dask_array") for frame in (X, values)):
        return
    ours, theirs = _steps(X), _steps(values)
    reads = [
        sum(tasks for step, tasks in each.items() if step.startswith("read_parquet"))
        for each in (ours, theirs)
    ]
    is_regrouped = any("blockwisemerge" in step or ("-tree-" in step and X.npartitions == 1) for step in ours)
    if is_regrouped and 0 < min(reads) < max(reads):
        raise ValueError(
            f"X and {name} come from a Dask DataFrame after a groupby or a merge, and .values may give "
            "their rows in different orders. Pass the DataFrame and the Series themselves."
        )


def partitions(frame: Any) -> list[Any]:
    """Those that the frame declares.

    A full optimisation merges them, the more so the fewer columns are read, and the order of the rows after
    a join or a grouping depends on the partitions.
    """
    return list(frame.simplify().to_delayed(optimize_graph=False))


def in_memory(collection: Any, name: str) -> Any:
    require_fixed_order(collection, name)
    if not hasattr(collection, "to_dask_array"):
        return collection.compute()
    from dask.dataframe.dispatch import concat

    return concat(list(dask.compute(*partitions(collection))))


def share_a_step(first: Any, second: Any) -> bool:
    return not set(first.__dask_graph__()).isdisjoint(second.__dask_graph__())


def require_same_index(X: Any, values: Any, name: str) -> None:
    """Columns of a shuffled DataFrame that were persisted one by one hold its rows in different orders."""
    if (
        not all(hasattr(frame, "to_dask_array") for frame in (X, values))
        or X.npartitions != values.npartitions
    ):
        return
    pairs = zip(partitions(X), partitions(values), strict=True)
    if any(dask.compute(*(dask.delayed(_is_reordered)(ours.index, theirs.index) for ours, theirs in pairs))):
        raise ValueError(
            f"The index of {name} has the rows of X in another order, and rows are paired by position. Call "
            "table = table.persist() on the whole DataFrame, and take X, y and the rest from that."
        )


def _is_reordered(first: Any, second: Any) -> bool:
    return not first.equals(second) and len(first) == len(second) and bool(first.isin(second).all())


def require_repeatable(X: Any) -> None:
    """Of an array. It reads the first chunk twice, which shows a random step that has no seed."""
    chunk = X.to_delayed().flat[0]
    first, second = (dask.delayed(tokenize)(chunk).compute() for _ in range(2))
    if first != second:
        raise changed_rows()


def changed_rows() -> ValueError:
    return ValueError(
        "The values or the order of X's rows changed between two passes, as they can after a random draw. "
        "Call persist() on the array or table that X and y come from, and take them from the result."
    )
