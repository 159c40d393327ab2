"""Tables that name their samples, matched to the samples of a PLINK file."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from bestlin._warn import warn

from .frames import is_frame, is_missing, table_columns, table_part

_BY_POSITION = "To pair rows by position instead, pass .to_numpy()."


@dataclass(frozen=True)
class Cohort:
    """Some samples of a .fam file, in any order and with any repeats."""

    fam: NDArray[Any]
    lines: NDArray[np.int64]

    @property
    def families(self) -> list[str]:
        return self.fam[self.lines, 0].tolist()

    @property
    def samples(self) -> list[str]:
        return self.fam[self.lines, 1].tolist()


def by_sample(values: Any, name: str, cohort: Cohort) -> Any:
    """A table's or a Series' row for each sample, less its identifiers. Without any, it stays as it is."""
    if not (is_frame(values) or hasattr(values, "iloc")):
        return values
    in_columns, others = _identifier_columns(values)
    labels = _identifier_levels(values) | in_columns
    if "IID" not in labels and hasattr(values, "iloc"):
        labels = _unnamed_identifiers(values.index, name, cohort) | labels
    if "IID" not in labels:
        return values
    rows = _rows_of(cohort, labels["IID"], labels.get("FID"), name)
    if not is_frame(values):
        return values.iloc[rows]
    if not others:
        raise ValueError(f"{name} holds nothing but sample identifiers; add the column of its values.")
    table = table_part(values, rows, np.array(others))
    # A table of one column is how a vector carries identifiers. Only with an index could y have been 2-d.
    if len(others) > 1 or name == "covariates" or (name == "y" and not in_columns):
        return table
    return table.iloc[:, 0] if hasattr(table, "iloc") else table_columns(table)[0].to_native()


def _role(heading: Any) -> str | None:
    role = heading.strip().lstrip("#").upper() if isinstance(heading, str) else None
    return role if role in ("FID", "IID") else None


def _cleaned(labels: list[Any]) -> list[Any]:
    return list(map(_clean, labels))


def _clean(label: Any) -> Any:
    label = label.decode() if isinstance(label, bytes) else label
    if isinstance(label, str):
        return normalize("NFC", label.strip())
    return None if is_missing(label) else label


def _identifier_columns(values: Any) -> tuple[dict[str, list[Any]], list[int]]:
    """The identifiers by their role, and the positions of the other columns."""
    if not is_frame(values):
        return {}, []
    columns = [c for _, c in values.items()] if hasattr(values, "iloc") else table_columns(values)
    labels = {role: _cleaned(column.to_list()) for column in columns if (role := _role(column.name))}
    return labels, [j for j, column in enumerate(columns) if not _role(column.name)]


def _identifier_levels(values: Any) -> dict[str, list[Any]]:
    names = values.index.names if hasattr(values, "iloc") else []
    return {
        role: _cleaned(values.index.get_level_values(level).tolist())
        for level, heading in enumerate(names)
        if (role := _role(heading))
    }


def _unnamed_identifiers(index: Any, name: str, cohort: Cohort) -> dict[str, list[Any]]:
    """Of an index that is not called IID, if what it holds shows that it lists samples."""
    last = index.get_level_values(-1)
    labels = _cleaned(last.tolist())
    if is_text := any(isinstance(label, str) for label in labels):
        lists_samples = _is_text_of_samples(labels, cohort)
    else:
        lists_samples = _are_numbers_of_samples(labels, last.name is None, name, cohort)
    if not lists_samples:
        if is_text or last.name is not None:  # Row numbers have no name.
            warn(
                f"The index of {name} names none of the samples, so its rows are taken to be in their order. "
                "If they are, pass .to_numpy(); if not, index it by the identifiers of the .fam file."
            )
        return {}
    if index.nlevels == 2:
        families = _cleaned(index.get_level_values(0).tolist())
        if set(_spelt_as(families, cohort.families)) <= set(families):
            return {"FID": families, "IID": labels}
    return {"IID": labels}


def _is_text_of_samples(labels: list[Any], cohort: Cohort) -> bool:
    """Also if they are spelt otherwise, as S1 or family_s1 for s1, so that they are refused."""
    if not set(labels).isdisjoint(_cleaned(cohort.samples)):
        return True
    return not set(map(_last_word, labels)).isdisjoint(map(_last_word, cohort.samples))


def _last_word(label: Any) -> str:
    return re.split(r"[_:\s]", str(label))[-1].casefold().lstrip("0")


def _are_numbers_of_samples(labels: list[Any], is_unnamed: bool, name: str, cohort: Cohort) -> bool:
    """pandas keeps its row numbers through a sort or a filter, and samples are often numbered too."""
    if is_unnamed and labels in (list(range(len(labels))), cohort.lines.tolist()):
        return False
    listed, samples = set(labels), _spelt_as(labels, cohort.samples)
    share = np.mean([sample in listed for sample in samples]) if samples else 0.0
    could_be_lines = is_unnamed and listed <= set(range(len(cohort.fam)))
    if share < 1:
        return bool(share > 0.5) and not could_be_lines
    if labels != samples and is_unnamed and (0 in listed or (could_be_lines and len(labels) > len(samples))):
        raise ValueError(
            f"The index of {name} could hold sample identifiers, or only pandas' row numbers. If it holds "
            f'identifiers, say so with .rename_axis("IID"). {_BY_POSITION}'
        )
    return True


def _spelt_as(labels: list[Any], identifiers: list[str]) -> list[Any]:
    """The file's identifiers, as numbers where the table has read them so: 007 has become 7."""
    listed = set(labels)
    return [text if text in listed else _number(text) for text in _cleaned(identifiers)]


def _number(text: str) -> Any:
    if re.fullmatch(r"[-+]?\d+", text):
        return int(text)
    return float(text) if re.fullmatch(r"[-+]?\d*\.\d+", text) else text


def _rows_of(cohort: Cohort, samples: list[Any], families: list[Any] | None, name: str) -> NDArray[np.int64]:
    listed, wanted = samples, _spelt_as(samples, cohort.samples)
    if families is not None:
        listed = list(zip(families, samples, strict=True))
        wanted = list(zip(_spelt_as(families, cohort.families), wanted, strict=True))

    def shown(row: int) -> str:
        family, sample = cohort.fam[cohort.lines[row], :2]
        return repr(sample) if families is None else f"{sample!r} of family {family!r}"

    counts, lines = Counter(listed), dict(zip(wanted, cohort.lines.tolist(), strict=True))
    if absent := [row for row, key in enumerate(wanted) if key not in counts]:
        cure = "Add rows for them, with NaN" if name == "covariates" else "Add them, or select the rows of X"
        raise ValueError(
            f"{name} is matched by sample identifiers, and does not list {len(absent):,} of the "
            f"{len(wanted):,} samples, such as {shown(absent[0])}. {cure}. {_BY_POSITION}"
        )
    for row, (key, line) in enumerate(zip(wanted, cohort.lines.tolist(), strict=True)):
        if lines[key] != line:
            cure = "Give it the columns FID and IID" if families is None else "Rename one"
            raise ValueError(
                f"{name} is matched by sample identifiers, and two samples of the .fam file are called "
                f"{shown(row)}. {cure}. {_BY_POSITION}"
            )
    if listed == wanted:  # A bootstrap draws a sample twice in X and in y.
        return np.arange(len(listed))
    if twice := [row for row, key in enumerate(wanted) if counts[key] > 1]:
        raise ValueError(f"{name} lists the sample {shown(twice[0])} twice; keep one row for each sample.")
    rows = {key: row for row, key in enumerate(listed)}
    return np.array([rows[key] for key in wanted], dtype=np.int64)
