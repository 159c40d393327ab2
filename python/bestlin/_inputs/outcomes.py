"""Class labels and survival times as people hold them, to the numbers that the core reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from bestlin._parameters import Floats

from .arrays import refuse_times, unmasked
from .frames import frame_values, is_frame, label_array
from .matrices import computed

_SURVIVAL_FORMS = "give a structured array of (event, time), or two columns: the time, then the event."


def read_classes(
    y: Any, weights: Floats | None, class_weight: Any
) -> tuple[NDArray[Any], NDArray[np.intp], Floats | None]:
    """The classes, each row's number among them, and its weight.

    A label that only rows of weight 0 have is no class, and its rows get the number 0.
    """
    labels = column_or_1d(label_array(y) if isinstance(y, list | tuple) else unmasked(computed(y)), warn=True)
    found, numbers = numbered(labels, "y")
    # The check sorts what it is given, and has nothing more to learn from the rows where the classes are few.
    distinct = found if found.dtype != object else np.array(found.tolist())
    check_classification_targets(distinct if 2 * len(found) <= min(len(labels), 40) else distinct[numbers])
    if weights is not None and (weights.min() < 0 or len(weights) != len(numbers)):
        return found, numbers, weights  # These are refused later, with their cause.
    totals = np.bincount(numbers, weights)
    if not totals.any():
        raise ValueError(
            "The sample weights are all zero; give rows of two or more classes a positive weight."
        )
    is_class = totals > 0
    classes = found[is_class]
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}, among the rows of positive weight; "
            "a classifier needs two or more."
        )
    if class_weight is not None:
        factors = _class_factors(class_weight, found, totals)
        weights = factors[numbers] * (1.0 if weights is None else weights)
    return classes, np.where(is_class, is_class.cumsum() - 1, 0)[numbers], weights


def numbered(labels: Any, name: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct labels in order, and each row's number among them."""
    labels = np.asarray(labels)
    try:
        assert_all_finite(labels, input_name=name)
        return np.unique(labels, return_inverse=True)
    except TypeError:
        raise ValueError(
            f"{name} has missing labels, or mixes text and numbers; drop or fill those, and use one kind."
        ) from None


def plain_label(label: Any) -> Any:
    """Text, a number, or a tuple of those. Anything else, such as an interval, goes by its name."""
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, tuple):
        return tuple(map(plain_label, label))
    return label if isinstance(label, str | int | float) else str(label)


def read_survival(y: Any) -> tuple[Any, Any]:
    """The times, and whether each is that of an event."""
    y = computed(y)
    fields = getattr(getattr(y, "dtype", None), "names", None)
    if fields is not None and len(fields) == 2:
        events, times = (y[field] for field in fields)
        if times.dtype == bool:
            events, times = times, events
    else:
        columns = frame_values(y, "y") if is_frame(y) else np.asanyarray(y)
        if columns.ndim != 2 or columns.shape[1] != 2:
            raise ValueError(f"y has shape {columns.shape}; for survival, {_SURVIVAL_FORMS}")
        times, events = columns.T
    refuse_times(times, "y")
    if not np.isin(unmasked(events), (0, 1)).all():
        raise ValueError(f"The events in y must be 1 or 0 (censored); {_SURVIVAL_FORMS}")
    return times, events


def _class_factors(class_weight: Any, labels: NDArray[Any], totals: Any) -> Floats:
    is_class = totals > 0
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.divide(totals[is_class].mean(), totals, out=np.zeros(len(totals)), where=is_class)
    factors = compute_class_weight(class_weight, classes=labels, y=labels)
    if not (np.isfinite(factors).all() and (factors[is_class] > 0).all()):
        raise ValueError(
            f"class_weight is {class_weight!r}; each class needs a positive, finite weight. To leave a class "
            "out, drop its rows."
        )
    return np.asarray(factors, dtype=np.float64)
