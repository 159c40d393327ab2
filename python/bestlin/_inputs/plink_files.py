"""The three files of a PLINK 1 data set: read, and checked against each other."""

import mmap
import os
import warnings
import zlib
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestlin._parameters import Floats
from bestlin._warn import warn

_MAGIC = b"\x6c\x1b"
_HEADER = 3
_SUFFIXES = (".bed", ".bim", ".fam")
_FAM_FIELDS = "family, sample, father, mother, sex and phenotype"
_BIM_FIELDS = "chromosome, variant, centimorgans, position, allele 1 and allele 2"


class PlinkFiles:
    """`fam` and `bim` hold the fields of those files as text, and `bytes` is the mapped .bed."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        stem = _stem(path)
        self.bed_path, self.bim_path, self.fam_path = (Path(stem + suffix) for suffix in _SUFFIXES)
        for file in (self.bed_path, self.bim_path, self.fam_path):
            if not file.is_file():
                raise FileNotFoundError(
                    f"There is no file {file}; read_plink needs a .bed, a .bim and a .fam with one stem. "
                    "plink --make-bed writes them."
                )
        self._map = _mapped(self.bed_path)
        self.bytes = np.frombuffer(self._map, np.uint8)
        # GEMMA and others put further phenotypes after the first, which PLINK ignores too.
        self.fam = _fields(self.fam_path, _FAM_FIELDS, may_have_more=True)
        self.bim = _fields(self.bim_path, _BIM_FIELDS, may_have_more=False)
        if self.fam[0, 1].upper() == "IID":
            raise ValueError(
                f"{self.fam_path} starts with a header, which a .fam cannot have; delete that line."
            )
        self._check_size()
        self._check_padding()

    @cached_property
    def phenotype(self) -> Floats:
        text = self.fam[:, 5]
        values = _numbers(np.where(np.isin(text, ["NA", "na", "."]), "nan", text), "phenotype", self.fam_path)
        return np.where(values == -9, np.nan, values)

    @cached_property
    def positions(self) -> NDArray[np.int64]:
        return _numbers(self.bim[:, 3], "position", self.bim_path).astype(np.int64)  # R writes 1e+06.

    @cached_property
    def fingerprint(self) -> int:
        """Of what gives rows and columns their meaning."""
        return zlib.crc32(" ".join([*self.fam[:, 1], *self.bim[:, [1, 4, 5]].flat]).encode())

    def lacks_calls(self, variants: NDArray[Any]) -> NDArray[np.bool_]:
        """Marks the samples with a missing call, which is the bits 01, in any of these variants."""
        self.check_unchanged()
        calls = self.bytes[_HEADER:].reshape(len(self.bim), -1)
        marks = np.zeros(calls.shape[1], np.uint8)
        for variant in variants:
            marks |= calls[variant] & ~(calls[variant] >> 1)
        return np.unpackbits(marks, bitorder="little")[: 2 * len(self.fam) : 2].astype(bool)

    def check_unchanged(self) -> None:
        """Reading past the end of a file that has shrunk would end the process."""
        if self._map.size() != len(self._map):
            raise ValueError(f"{self.bed_path} has changed since it was opened; call read_plink again.")

    def _check_size(self) -> None:
        samples, variants = len(self.fam), len(self.bim)
        needed = _HEADER + variants * ((samples + 3) // 4)
        if self.bytes.size == needed:
            return
        cause = "It is truncated, or the" if self.bytes.size < needed else "The"
        raise ValueError(
            f"{self.bed_path} has {self.bytes.size:,} bytes, but the {samples:,} samples of "
            f"{self.fam_path.name} and the {variants:,} variants of {self.bim_path.name} need {needed:,}. "
            f"{cause} files do not match; copy all three again from one run of plink --make-bed."
        )

    def _check_padding(self) -> None:
        """A .fam that lacks up to three lines fits the size, but leaves calls in the padding."""
        used = len(self.fam) % 4
        last_bytes = self.bytes[_HEADER:].reshape(len(self.bim), -1)[:100, -1]
        if used and np.ptp(last_bytes >> 2 * used) > 0:
            warn(
                f"{self.bed_path} seems to hold calls for more than the {len(self.fam):,} samples of "
                f"{self.fam_path.name}; check that no line of that file is lost."
            )


def _stem(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path is of type {type(path).__name__}; give the name of a .bed file, or its stem.")
    name = str(Path(path).expanduser().absolute())
    return name[:-4] if name.endswith(_SUFFIXES) and not os.path.exists(name + ".bed") else name


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        start = file.read(_HEADER)
        if len(start) < _HEADER:
            raise ValueError(f"{path} is truncated, to {len(start)} bytes; copy or write it again.")
        if start == _MAGIC + b"\x00":
            raise ValueError(f"{path} is sample-major; rewrite it by variants with plink --make-bed.")
        if start != _MAGIC + b"\x01":
            raise ValueError(
                f"{path} is not a PLINK 1 .bed file: it starts with {start.hex(' ')}, and not with the magic "
                "number 6c 1b 01. Unpack it if it is compressed, or convert it with plink --make-bed."
            )
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _fields(path: Path, names: str, may_have_more: bool) -> NDArray[Any]:
    cure = f"Each line must have six fields ({names}), between tabs or spaces, in UTF-8."
    try:
        with path.open(encoding="utf-8-sig") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*no data")
            fields = np.loadtxt(file, dtype=object, comments=None, ndmin=2, quotechar='"')  # R quotes text.
    except ValueError as error:
        raise ValueError(f"{path} cannot be read: {str(error).split(';')[0]}. {cure}") from None
    if fields.size == 0:
        raise ValueError(f"{path} is empty. {cure}")
    if fields.shape[1] < 6 or (fields.shape[1] > 6 and not may_have_more):
        raise ValueError(f"{path} has {fields.shape[1]} field(s) on each line. {cure}")
    fields.flags.writeable = False
    return fields


def _numbers(text: NDArray[Any], name: str, path: Path) -> Floats:
    try:
        return text.astype(np.float64)
    except ValueError as error:
        raise ValueError(f"A {name} in {path} is not a number ({error}); correct it.") from None
