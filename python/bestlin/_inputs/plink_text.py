"""The .fam and .bim files, as PLINK 1.9 reads them. A line that it would misread is refused."""

import csv
import re
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestlin._parameters import Floats
from bestlin._warn import warn

_FAM_FIELDS = "family, sample, father, mother, sex and phenotype"
_BIM_FIELDS = "chromosome, variant, centimorgans, position, allele 1 and allele 2"
_FORM = "Each line must have six fields ({}), between tabs or spaces, in UTF-8."
_SHIFTED = "seems to have a space in a name, or an extra field before the others"
_EMPTY = "has an empty cell, which needs a value such as NA"
_HEADER = "is a header, a title or a note, and must be deleted"
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_CODED_ALLELES = ["0", "1", "2", "3", "4"]


def read_fam(path: Path) -> NDArray[Any]:
    """Six fields a sample. GEMMA and others add further phenotypes, which PLINK ignores too."""
    lines = list(_lines(path, _FAM_FIELDS, numeric_field=4))
    samples = {fields[1] for _, _, fields in lines if len(fields) > 1}
    has_sexes = any(len(fields) > 4 and fields[4].isdigit() for _, _, fields in lines)
    widest: dict[int, int] = {}  # The most fields of any line with so many tabs.
    for _, line, fields in lines:
        widest[line.count("\t")] = max(len(fields), widest.get(line.count("\t"), 0))
    for number, line, fields in lines:
        if len(fields) < widest[line.count("\t")] and "" in line.split("\t")[:6]:
            raise _refusal(path, _FAM_FIELDS, number, line, _EMPTY)
        if len(fields) < 6:
            raise _refusal(path, _FAM_FIELDS, number, line, f"has {len(fields)} field(s)")
        if _is_heading(fields, has_sexes):
            raise _refusal(path, _FAM_FIELDS, number, line, _HEADER)
        if len(fields) > 6 and _is_shifted(line, fields, samples):
            raise _refusal(path, _FAM_FIELDS, number, line, _SHIFTED)
    return _table([field for _, _, fields in lines for field in fields[:6]], path, _FAM_FIELDS)


def read_bim(path: Path) -> NDArray[Any]:
    """Six fields a variant. If the first line has five, the file leaves out the centimorgans."""
    kept: list[str] = []
    least = 6
    for number, line, fields in _lines(path, _BIM_FIELDS, numeric_field=3):
        count = len(fields)
        if count == least == 6 and kept:
            kept += fields
            continue
        least = 5 if count == 5 and not kept else least
        if count < least:
            raise _refusal(path, _BIM_FIELDS, number, line, f"has {count} field(s)")
        if least == 5:
            if len(cells := line.split("\t")) == 6 and "" in cells[:2] + cells[3:5] and cells[5]:
                raise _refusal(path, _BIM_FIELDS, number, line, _EMPTY)
            fields.insert(2, "0")
        if not kept and (fields[:6] == list("012345") or not any(map(_is_number, (fields[0], *fields[2:6])))):
            raise _refusal(path, _BIM_FIELDS, number, line, _HEADER)
        if (count != 6 or least != 6) and not _is_variant(fields):
            raise _refusal(path, _BIM_FIELDS, number, line, _SHIFTED if count > least else "lacks a field")
        kept += fields[:6]
    return _table(kept, path, _BIM_FIELDS)


def phenotypes(text: NDArray[Any], path: Path) -> Floats:
    """−9 and words are missing, and so is 0 if there is no other number but 1 (control) and 2 (case)."""
    numbers = {}
    for value in dict.fromkeys(text):
        if not _is_number(value) and any(map(str.isdigit, value)):  # PLINK would read 1,5 as 1.
            raise ValueError(
                f"A phenotype in {path} is not a number ({value!r}); write it with a decimal point and no "
                "other marks, or as NA."
            )
        numbers[value] = float(value) if _is_number(value) else np.nan
    values = np.array([numbers[value] for value in text])
    values[values == -9] = np.nan
    known = values[~np.isnan(values)]
    if not np.isin(known, (0, 1, 2)).all():
        return values
    if 0 in known and 2 not in known:
        warn(
            f"The phenotypes of {path} have no cases: PLINK codes a case as 2, a control as 1, and a missing "
            "one as 0. If 0 and 1 are controls and cases, read them with numpy.loadtxt(path, usecols=5)."
        )
    elif not known.size and len(numbers.keys() - {"-9"}) > 1:
        warn(f"The phenotypes of {path} are words, so all are missing; code a case as 2 and a control as 1.")
    return np.where(values == 0, np.nan, values)


def positions(text: NDArray[Any], path: Path) -> NDArray[np.int64]:
    for value in filterfalse(str.isdecimal, text):
        # R writes 1e+06. In 100.000 the point may separate the thousands.
        if not _is_number(value) or float(value) % 1 or re.fullmatch(r"\d{1,3}\.\d{3}", value):
            raise ValueError(f"A position in {path} is not a whole number ({value!r}); write only digits.")
    return text.astype(np.float64).astype(np.int64)


def excluded(text: NDArray[Any]) -> list[int]:
    """A negative position is how a .bim file marks a variant that is to be ignored."""
    return [
        j for j, value in enumerate(text.tolist()) if "-" in value and _is_number(value) and float(value) < 0
    ]


def _lines(path: Path, names: str, numeric_field: int) -> Iterator[tuple[int, str, list[str]]]:
    """The number, text and fields of each line that is neither blank nor a comment."""
    try:
        text = path.read_text(encoding="utf-8").replace("\ufeff", "")  # Joined files have one each.
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text ({error}). {_FORM.format(names)}") from None
    if "\0" in text:
        raise ValueError(f"{path} is not UTF-8 text, and may be UTF-16. {_FORM.format(names)}")
    for number, line in enumerate(text.split("\n"), 1):
        if line.isascii() and "#" not in line and '"' not in line:
            if fields := line.split():
                yield number, line, fields
            continue
        # str.split() would also split at a no-break space, and PLINK does not.
        spaced = line.strip().replace("\t", " ")
        try:
            fields = _quoted(spaced) if '"' in line else list(filter(None, spaced.split(" ")))
        except csv.Error:
            raise _refusal(path, names, number, line, "has a stray quotation mark") from None
        # A family's name may start with #. Skipping its line would give the next samples the wrong calls.
        is_comment = spaced.startswith("#") and (
            len(fields) < 6 or fields[0] == "#" or not _is_number(fields[numeric_field])
        )
        if fields and not is_comment:
            yield number, line, fields


def _quoted(line: str) -> list[str]:
    """R quotes text. A comment may hold anything."""
    return next(csv.reader([line], delimiter=" ", skipinitialspace=True, strict=not line.startswith("#")))


def _is_heading(fields: list[str], has_sexes: bool) -> bool:
    if fields[1].upper() == "IID" or fields[:6] == list("012345"):  # pandas numbers its columns.
        return True
    return has_sexes and not any(_is_number(field) or field == "NA" for field in fields[2:6])


def _is_shifted(line: str, fields: list[str], samples: set[str]) -> bool:
    """Whether the last six fields of a long line are the sample's, and not the first six."""
    cells = line.strip().split("\t")
    if len(cells) == 6 and any(" " in cell.strip() and '"' not in cell for cell in cells[:4]):
        return True
    father = fields[2]
    is_odd = father != "0" and (father not in samples or father == fields[1])
    return is_odd and fields[-4:-2] == ["0", "0"]


def _is_variant(fields: list[str]) -> bool:
    allele = fields[4]
    return all(map(_is_number, fields[2:4])) and (allele in _CODED_ALLELES or not _is_number(allele))


def _is_number(text: str) -> bool:
    return text.isdecimal() or _NUMBER.fullmatch(text) is not None


def _refusal(path: Path, names: str, number: int, line: str, fault: str) -> ValueError:
    return ValueError(f"Line {number:,} of {path} {fault}: {line[:80]!r}. {_FORM.format(names)}")


def _table(fields: list[str], path: Path, names: str) -> NDArray[Any]:
    if not fields:
        raise ValueError(f"{path} is empty. {_FORM.format(names)}")
    table = np.array(fields, dtype=object).reshape(-1, 6)
    table.flags.writeable = False
    return table
