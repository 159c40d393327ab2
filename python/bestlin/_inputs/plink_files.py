"""The three files of each PLINK 1 data set: read, and checked against each other."""

import mmap
import os
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestlin._parameters import Floats
from bestlin._warn import warn

from . import plink_text

_MAGIC = b"\x6c\x1b"
_HEADER = 3
_SUFFIXES = (".bed", ".bim", ".fam")
_OTHER_FORMATS = {
    ".pgen": "--pfile {stem}",
    ".pvar": "--pfile {stem}",
    ".psam": "--pfile {stem}",
    ".ped": "--pedmap {stem}",
    ".vcf": "--vcf {path}",
    ".vcf.gz": "--vcf {path}",
    ".bcf": "--bcf {path}",
    ".bgen": "--bgen {path} ref-first",
}

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class PlinkFiles:
    """One data set, or several of the same samples. `fam` and `bim` hold their fields as text."""

    def __init__(self, paths: Paths) -> None:
        listed = (
            list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str | bytes) else [paths]
        )
        if not listed:
            raise ValueError("The list of paths is empty; give the name of at least one .bed file.")
        self.parts = [_DataSet(path) for path in listed]
        first = self.parts[0]
        for number, part in enumerate(self.parts[1:], 1):
            if any(part.bed_path.samefile(other.bed_path) for other in self.parts[:number]):
                raise ValueError(f"{part.bed_path} is listed twice; give each file once.")
            if not np.array_equal(part.fam[:, :2], first.fam[:, :2]):
                raise ValueError(
                    f"{part.fam_path} does not list the samples of {first.fam_path} in the same order; "
                    "rewrite both with plink --keep and --indiv-sort natural."
                )
        self.fam, self.fam_path = first.fam, first.fam_path
        self.bim = first.bim if len(listed) == 1 else np.concatenate([part.bim for part in self.parts])
        self._starts = np.cumsum([0, *(len(part.bim) for part in self.parts)])

    @cached_property
    def phenotype(self) -> Floats:
        return plink_text.phenotypes(self.fam[:, 5], self.fam_path)

    @cached_property
    def positions(self) -> NDArray[np.int64]:
        return np.concatenate([plink_text.positions(part.bim[:, 3], part.bim_path) for part in self.parts])

    def included_variants(self) -> NDArray[np.int64] | None:
        """None is all."""
        excluded = plink_text.excluded(self.bim[:, 3])
        return np.delete(np.arange(len(self.bim)), excluded) if excluded else None

    @cached_property
    def fingerprint(self) -> int:
        """Of what gives rows and columns their meaning."""
        return zlib.crc32(" ".join([*self.fam[:, 1], *self.bim[:, [1, 4, 5]].flat]).encode())

    def beds(self) -> list[tuple[NDArray[np.uint8], int]]:
        """The bytes of each .bed file, and its number of variants."""
        for part in self.parts:
            part.check_unchanged()
        return [(part.bytes, len(part.bim)) for part in self.parts]

    def swapped_bed(self, variants: NDArray[np.int64]) -> tuple[NDArray[np.uint8], int]:
        """As one of `beds`, in memory: these variants, with the other allele counted."""
        width = (len(self.fam) + 3) // 4
        bed = np.empty(_HEADER + len(variants) * width, np.uint8)
        bed[:_HEADER] = list(_MAGIC + b"\x01")
        for line, calls in zip(bed[_HEADER:].reshape(-1, width), self._lines(variants), strict=True):
            line[:] = calls ^ (~(calls ^ calls >> 1) & 0x55) * 3  # The codes 00 and 11 change places.
        return bed, len(variants)

    def lacks_calls(self, variants: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Marks the samples with a missing call, which is the bits 01, in any of these variants."""
        marks = np.zeros((len(self.fam) + 3) // 4, np.uint8)
        for calls in self._lines(variants):
            marks |= calls & ~(calls >> 1)
        return np.unpackbits(marks, bitorder="little")[: 2 * len(self.fam) : 2].astype(bool)

    def _lines(self, variants: NDArray[np.int64]) -> Iterator[NDArray[np.uint8]]:
        lines = [bed[_HEADER:].reshape(count, -1) for bed, count in self.beds()]
        parts = np.searchsorted(self._starts, variants, "right") - 1
        return (lines[part][place] for part, place in zip(parts, variants - self._starts[parts], strict=True))


class _DataSet:
    """`bytes` is the mapped .bed."""

    def __init__(self, path: Any) -> None:
        stem = _stem(path)
        self.bed_path, self.bim_path, self.fam_path = (Path(stem + suffix) for suffix in _SUFFIXES)
        for file in (self.bed_path, self.bim_path, self.fam_path):
            if not file.is_file():
                _refuse_other_formats(stem)
                raise FileNotFoundError(
                    f"There is no file {file}; read_plink needs a .bed, a .bim and a .fam with one stem. "
                    "plink --make-bed writes them."
                )
        self._opened = self.bed_path.stat()
        self._map = _mapped(self.bed_path)
        self.bytes = np.frombuffer(self._map, np.uint8)
        self.fam, self.bim = plink_text.read_fam(self.fam_path), plink_text.read_bim(self.bim_path)
        self._check_size()
        self._check_padding()

    def check_unchanged(self) -> None:
        """New calls would go under the old names, and reading past a new end would end the process.

        A file that was deleted, or replaced by another, stays mapped as it was.
        """
        now = self.bed_path.stat() if self.bed_path.exists() else self._opened
        is_rewritten = os.path.samestat(now, self._opened) and now.st_mtime_ns != self._opened.st_mtime_ns
        if is_rewritten or self._map.size() != len(self._map):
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


def _refuse_other_formats(name: str) -> None:
    for suffix, option in _OTHER_FORMATS.items():
        stem = name.removesuffix(suffix)
        if name.endswith(suffix) or (os.path.exists(stem + suffix) and not os.path.exists(stem + ".bed")):
            source = option.format(stem=stem, path=stem + suffix)
            raise FileNotFoundError(
                f"read_plink reads PLINK 1 files (.bed, .bim and .fam), and not {stem + suffix}; convert it "
                f"with plink2 {source} --make-bed --out {stem}."
            )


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
