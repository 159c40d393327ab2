"""Rows held in a Dask array: each of the solver's questions becomes one graph, on the active scheduler.

Import this module only once an input is known to be a Dask collection: Dask is optional.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from numpy.typing import NDArray
from scipy import sparse

from bestlin import _core
from bestlin._parameters import Floats

from .arrays import unmasked
from .frames import frame_values
from .matrices import checked_matrix, view_of
from .row_order import changed_rows, partitions, require_fixed_order
from .terms import Terms

# Dask already runs a task on each of its threads, so more would oversubscribe the workers.
TASK_THREADS = 1
_FAN_IN = 4
_CHECKSUM_PRIME = 2**31 - 1  # Millions of such add up exactly.
_FLOATS = np.empty((0, 0))

RowSets = Sequence[tuple[NDArray[np.intp], bool]]  # Some rows, and whether they stand for all the others.


def checked_array(array: Any, name: str) -> Any:
    """Checks all that can be known without computing a chunk."""
    if dask.config.get("array.query-planning", None):
        raise ValueError("bestlin cannot use Dask's array.query-planning; turn that setting off.")
    require_fixed_order(array, name)
    if hasattr(array, "to_dask_array"):
        array = _frame_as_array(array)
    if not isinstance(array, da.Array):
        raise ValueError(
            f"{name} is a lazy {type(array).__name__}, not a Dask array; for xarray, pass {name}.data."
        )
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} has dtype {array.dtype}; convert it to real numbers.")
    return array


def with_sizes(array: Any) -> Any:
    """The array with its numbers of rows known, which may take a pass to count."""
    if not np.isnan(array.shape[0]):
        return array
    blocks = _blocks(array)
    sizes = dask.compute(*(dask.delayed(np.shape)(block) for block in blocks))
    width = tuple(size if np.isfinite(size) else sizes[0][1] for size in array.shape[1:])
    return _stacked(blocks, [(size[0], *width) for size in sizes], array._meta)


def _blocks(array: Any) -> list[Any]:
    """Optimising first lets Dask fuse steps, as it does when it computes the array."""
    return list(array.rechunk(dict.fromkeys(range(1, array.ndim), -1)).to_delayed().ravel())


def _stacked(blocks: Sequence[Any], shapes: Sequence[tuple[Any, ...]], meta: Any) -> Any:
    arrays = [da.from_delayed(block, shape, meta=meta) for block, shape in zip(blocks, shapes, strict=True)]
    return da.concatenate(arrays, allow_unknown_chunksizes=True)


def _frame_as_array(frame: Any) -> Any:
    width = (len(frame.columns),) if frame.ndim == 2 else ()
    convert = dask.delayed(_frame_chunk)
    blocks = [convert(partition) for partition in partitions(frame)]
    return _stacked(blocks, [(np.nan, *width)] * len(blocks), np.empty((0,) * frame.ndim))


def _frame_chunk(partition: Any) -> Any:
    return frame_values(partition) if partition.ndim == 2 else frame_values(partition.to_frame())[:, 0]


def in_row_chunks(X: Any) -> Any:
    """X with whole rows in each chunk. Their number may be unknown."""
    X = checked_array(X, "X")
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X has shape {X.shape}; it must be 2-d, with at least one row and one column.")
    if np.isnan(X.shape[1]):
        raise ValueError("X has an unknown number of columns; call X.compute_chunk_sizes() first.")
    return X.rechunk({1: -1}, method="tasks")


def with_data_sent(X: Any) -> Any:
    """X, with the arrays that `from_array` put in its graph sent to the workers once, not at every pass.

    They are persisted, not scattered, so that the scheduler can restore them when a worker is lost.
    """
    graph = X.__dask_graph__()
    held = {
        name: [key for key, node in layer.items() if _is_data(node)]
        for name, layer in graph.layers.items()
        if isinstance(layer, MaterializedLayer)
    }
    if not any(held.values()):
        return X
    needed = graph.cull(set(flatten(X.__dask_keys__()))).get_all_external_keys()
    layers = dict(graph.layers)
    for name, keys in held.items():
        if data := [Delayed(key, {key: layers[name][key]}) for key in keys if key in needed]:
            sent = {part.key: part.dask[part.key] for part in dask.persist(*data, optimize_graph=False)}
            layers[name] = MaterializedLayer({**layers[name], **sent}, annotations=layers[name].annotations)
    return da.Array(HighLevelGraph(layers, graph.dependencies), X.name, X.chunks, meta=X)


def connect(
    X: Any, y: Any, weights: Any, offset: Any, terms: Terms, row_sets: RowSets
) -> Callable[[Floats, bool], Floats]:
    """The core's way to ask X `in_row_chunks`. y and the offset are (rows, targets). They may be eager."""
    sizes = X.chunks[0]
    # Everything but X stays with the workers for as long as `ask` lives.
    labels = _blockwise(
        partial(_Labels.of, weights is not None),
        _column(_split_row_sets(row_sets, sizes), sizes),
        _aligned(y, sizes),
        *([] if weights is None else [_aligned(weights[:, None], sizes)]),
        *([] if offset is None else [_aligned(offset, sizes)]),
    ).persist()
    filled = [chunk for chunk, size in enumerate(sizes) if size > 0]

    checksums: set[float] = set()

    def ask(question: Floats, first_only: bool) -> Floats:
        answers = _blockwise(
            partial(_answer, X.shape[1], terms.degree, terms.interaction_only), X, labels, shared=question
        )
        if not first_only:
            merged = _merged(answers, filled)
            checksums.add(merged[-1])
            if len(checksums) > 1:
                raise changed_rows()
            return merged[:-1]
        one_by_one = (_merged(answers, [chunk])[:-1] for chunk in filled)
        return next((answer for answer in one_by_one if answer.size), np.empty(0))

    return ask


def lazy_predictions(X: Any, predict: Callable[..., Floats], targets: tuple[int, ...], offset: Any) -> Any:
    """`predict` on each chunk of X `in_row_chunks`. `targets` is the shape of one row's prediction."""
    width = targets[0] if targets else 1
    offsets = [] if offset is None else [_aligned(offset, X.chunks[0])]
    blocks = _blockwise(partial(_predict, width), X, *offsets, shared=predict, width=width)
    return blocks if targets else blocks[:, 0]


class _Place:
    """Where a chunk stands among the rows. Dask would look inside a tuple or a dataclass."""

    def __init__(self, first_row: int, row_sets: RowSets) -> None:
        self.first_row, self.row_sets = first_row, row_sets


@dataclass(frozen=True)
class _Labels:
    """All that goes with one chunk of X."""

    first_row: int
    row_sets: RowSets
    targets_by_rows: Floats
    weights: Floats | None
    offset: Floats | None

    @classmethod
    def of(cls, has_weights: bool, place: _Place, y: Any, *others: Any) -> "_Labels":
        """`others` are the weights and the offset, those that there are."""
        weights = _floats(others[0][:, 0]) if has_weights else None
        offset = _floats(others[-1].T) if len(others) > has_weights else None
        return cls(place.first_row, place.row_sets, _floats(y.T), weights, offset)

    def __sizeof__(self) -> int:
        """What the scheduler weighs when it places a task, and the worker when it spills."""
        arrays = [*(rows for rows, _ in self.row_sets), self.targets_by_rows, self.weights, self.offset]
        return sum(array.nbytes for array in arrays if array is not None)


def _floats(values: Any) -> Floats:
    return np.ascontiguousarray(unmasked(values), dtype=np.float64)


def _answer(
    columns: int, degree: int, interaction_only: bool, chunk: Any, labels: _Labels, question: Floats
) -> Floats:
    """The core's answer, and then a checksum of the chunk: Dask does not promise the same one each time."""
    # Dask takes the sizes that an array declares on trust, and so would the core.
    if chunk.shape != (declared := (labels.targets_by_rows.shape[1], columns)):
        raise ValueError(
            f"A chunk of X has shape {chunk.shape}, but X.chunks says {declared}; give Dask the true sizes."
        )
    matrix = checked_matrix(chunk)
    rows = _core.local(
        view_of(matrix),
        labels.targets_by_rows,
        labels.weights,
        labels.row_sets,
        labels.offset,
        None,
        None,
        [],
        None,
    )
    checksum = labels.first_row
    for part in (matrix.data, matrix.indices, matrix.indptr) if sparse.issparse(matrix) else (matrix,):
        checksum = _core.checksum(part.ravel("K"), checksum)
    return np.append(
        _core.answer(rows, degree, interaction_only, TASK_THREADS, question), checksum % _CHECKSUM_PRIME
    )


def _predict(width: int, chunk: Any, *others: Any) -> Floats:
    *offset, predict = others
    return (
        predict(checked_matrix(chunk), *offset).reshape(-1, width) if chunk.shape[0] else np.empty((0, width))
    )


def _merge(*answers: Floats) -> Floats:
    return np.append(
        reduce(_core.merge_answers, [answer[:-1] for answer in answers]),
        sum(answer[-1] for answer in answers),
    )


def _merged(answers: Any, chunks: Sequence[int]) -> Floats:
    """The tree's shape is fixed, so the rounding does not depend on which worker finishes first."""
    name = _new_name("merge")
    tasks: dict[Any, Any] = {}
    level: list[Any] = [(answers.name, chunk, 0) for chunk in chunks]
    while len(level) > _FAN_IN:
        merges = {
            (f"{name}-part", len(tasks) + start // _FAN_IN): (_merge, *level[start : start + _FAN_IN])
            for start in range(0, len(level), _FAN_IN)
        }
        tasks |= merges
        level = list(merges)
    tasks[name, 0, 0] = (_merge, *level)
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=[answers])
    return da.Array(graph, name, ((np.nan,), (1,)), meta=_FLOATS).compute()


def _blockwise(function: Callable[..., Any], *arrays: Any, shared: Any = None, width: int = 1) -> Any:
    """`function` of each row chunk of the arrays, then of `shared`, which is sent once for all the chunks.

    Dask fuses a blockwise step with the one that reads the chunk, so the chunk never leaves its worker.
    """
    arguments = [part for array in arrays for part in (array, "ij")]
    if shared is not None:
        key = _new_name("shared")
        arguments += [Delayed(key, {key: shared}), None]
    return da.blockwise(
        function,
        "ij",
        *arguments,
        name=_new_name("chunk"),
        adjust_chunks={"j": width},
        align_arrays=False,
        meta=_FLOATS,
    )


def _aligned(values: Any, sizes: tuple[int, ...]) -> Any:
    """A 2-d array, cut as X's rows are."""
    if isinstance(values, da.Array):
        return values.rechunk((sizes, -1), method="tasks")
    return _column(np.split(values, np.cumsum(sizes, dtype=np.int64)[:-1]), sizes)


def _column(blocks: Sequence[Any], sizes: tuple[int, ...]) -> Any:
    """An array whose chunks are these objects."""
    name = _new_name("data")
    graph = {(name, chunk, 0): block for chunk, block in enumerate(blocks)}
    return da.Array(graph, name, (sizes, (1,)), meta=_FLOATS)


def _split_row_sets(row_sets: RowSets, sizes: tuple[int, ...]) -> list[Any]:
    """For each chunk, its first row and its part of every set, in its own row numbers."""
    ends = np.cumsum(sizes, dtype=np.int64)
    ordered = [(np.sort(rows), is_rest) for rows, is_rest in row_sets]
    parts = [(np.split(rows, np.searchsorted(rows, ends[:-1])), is_rest) for rows, is_rest in ordered]
    return [
        _Place(int(start), [(part[chunk] - start, is_rest) for part, is_rest in parts])
        for chunk, start in enumerate(ends - sizes)
    ]


def _is_data(node: Any) -> bool:
    value = getattr(node, "value", node)  # Newer Dask wraps literals.
    return isinstance(value, np.ndarray) or sparse.issparse(value)


def _new_name(kind: str) -> str:
    """A random name spares Dask from hashing the data."""
    return f"bestlin-{kind}-{uuid4().hex}"
