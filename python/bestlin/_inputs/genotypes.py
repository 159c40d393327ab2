"""The genotypes of a PLINK file as an X: a selection of its samples and variants, and covariates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bestlin import _core
from bestlin._parameters import Floats

from .arrays import array_view, checked_array
from .frames import column_names, is_frame, table_part
from .plink_files import Paths, PlinkFiles
from .samples import Cohort, by_sample

# Libraries call np.asarray on whatever they are given, and doubles take 32 times the file's size.
_MOST_DECODED = 2**28

Listed = NDArray[np.int64] | None  # None is all, in order.


def read_plink(path: Paths, *, covariates: Any = None) -> "Genotypes":
    """Open a PLINK 1 data set as an X. The .bed file is mapped, and stays at two bits an entry.

    Parameters
    ----------
    path : str or path, or a list of them
        The .bed file or its stem. The .bim and .fam files must lie beside it. A list is of
        files with the same samples, such as one for each chromosome, whose variants then follow each other.
    covariates : array or table, optional
        More columns, which follow the variants. A table or Series with sample identifiers (a column ``IID``
        or ``#IID``, with or without ``FID``, or its index) is matched by them. Anything else has a row for
        each sample, in the order of the .fam. The same holds for y, and every other value for a row.

    Returns
    -------
    Genotypes
    """
    files = PlinkFiles(path)
    return Genotypes(files, None, files.included_variants(), _checked_covariates(covariates, files))


class Genotypes:
    """What `read_plink` returns: a row for each sample, and columns for the variants and then covariates.

    An entry counts allele 1. A missing call is its variant's mean over the whole file, in any selection; for
    a fitted model, over the file of the fit. `[rows]` and `[rows, columns]` select without copying the file,
    each axis on its own, and always keep both axes. `numpy.asarray` decodes a selection of up to 2²⁸
    entries. A pickle holds the file's path.

    Attributes
    ----------
    covariates : array, table or None
        The selected rows and columns of those given.
    """

    ndim = 2

    def __init__(
        self,
        files: PlinkFiles,
        rows: Listed,
        variants: Listed,
        covariates: Any,
        call_means: Floats | None = None,
        is_swapped: NDArray[np.bool_] | None = None,
    ) -> None:
        self._files, self._rows, self._variants, self.covariates = files, rows, variants, covariates
        self._call_means = call_means  # What each variant's missing calls are, if not the file's means.
        self._is_swapped = is_swapped  # Marks the variants that count allele 2, as a fit's did.

    @property
    def shape(self) -> tuple[int, int]:
        """The number of samples, and that of variants and covariates together."""
        return len(self), self._n_variants + (0 if self.covariates is None else self.covariates.shape[1])

    @property
    def samples(self) -> NDArray[Any]:
        """The identifiers within families (IID), as text."""
        return _picked(self._files.fam[:, 1], self._rows)

    @property
    def families(self) -> NDArray[Any]:
        """The families' identifiers (FID), as text."""
        return _picked(self._files.fam[:, 0], self._rows)

    @property
    def phenotype(self) -> Floats:
        """The sixth field of the .fam file, with NaN for −9, words, and 0 among cases and controls."""
        return _picked(self._files.phenotype, self._rows).copy()

    @property
    def variants(self) -> NDArray[Any]:
        """The identifiers, as text."""
        return _picked(self._files.bim[:, 1], self._variants)

    @property
    def alleles(self) -> NDArray[Any]:
        """For each variant, the allele that is counted and the other, as text."""
        alleles = _picked(self._files.bim[:, 4:], self._variants)
        return (
            alleles
            if self._is_swapped is None
            else np.where(self._is_swapped[:, None], alleles[:, ::-1], alleles)
        )

    @property
    def chromosomes(self) -> NDArray[Any]:
        """Each variant's, as text."""
        return _picked(self._files.bim[:, 0], self._variants)

    @property
    def positions(self) -> NDArray[np.int64]:
        """Each variant's, in base pairs."""
        return _picked(self._files.positions, self._variants).copy()

    def __len__(self) -> int:
        return len(self._files.fam if self._rows is None else self._rows)

    def __getitem__(self, key: Any) -> "Genotypes":
        keys = key if isinstance(key, tuple) else (key,)
        if len(keys) > 2:
            raise IndexError(f"Genotypes have two axes, and {len(keys)} were indexed; use [rows, columns].")
        row_key, column_key = (*keys, ..., ...)[:2]
        rows, columns = _listed(row_key, len(self), "rows"), _listed(column_key, self.shape[1], "columns")
        variants, others = (None, None) if columns is None else self._split(columns)
        return Genotypes(
            self._files,
            _within(self._rows, rows),
            _within(self._variants, variants),
            _selected(self.covariates, rows, others),
            None if self._call_means is None else _picked(self._call_means, variants),
            None if self._is_swapped is None else _picked(self._is_swapped, variants),
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        rows, columns = self.shape
        if copy is False:
            raise ValueError("Genotypes cannot become an array without a copy; leave out copy=False.")
        if rows * columns > _MOST_DECODED:
            raise ValueError(
                f"As an array, {rows:,} × {columns:,} genotypes would take {8e-9 * rows * columns:,.1f} GB; "
                "give them to bestlin as they are, or select fewer with [rows, columns]."
            )
        values = _core.entries(self._checked()._view()) if rows * columns else np.empty(self.shape)
        return np.asarray(values, dtype)

    def __repr__(self) -> str:
        more = "" if self.covariates is None else f" and {self.covariates.shape[1]:,} covariate(s)"
        size = f"{len(self):,} samples × {self._n_variants:,} variants{more}"
        first, *others = self._files.parts
        return f"<Genotypes of {first.bed_path.name}{f' and {len(others)} more' * bool(others)}: {size}>"

    def __getstate__(self) -> tuple[Any, ...]:
        selection = self._rows, self._variants, self.covariates, self._call_means, self._is_swapped
        return [str(part.bed_path) for part in self._files.parts], self._files.fingerprint, *selection

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        path, fingerprint, self._rows, self._variants, self.covariates, *later = state
        self._call_means, self._is_swapped = [*later, None, None][:2]  # Pickles of format 3 lack them.
        self._files = PlinkFiles(path)
        if self._files.fingerprint != fingerprint:
            raise ValueError(
                f"{self._files.parts[0].bed_path} has other samples, variants or alleles than when it was "
                "pickled; call read_plink again."
            )

    @property
    def _n_variants(self) -> int:
        return len(self._files.bim if self._variants is None else self._variants)

    def _cohort(self) -> Cohort:
        return Cohort(self._files.fam, np.arange(len(self)) if self._rows is None else self._rows)

    def _column_names(self) -> list[str]:
        """A variant without an identifier is named by its place, and a covariate by its position."""
        names: list[str] = self.variants.tolist()
        for j in np.flatnonzero(self.variants == ".") if "." in names else ():
            chromosome, _, _, position = self._files.bim[
                j if self._variants is None else self._variants[j], :4
            ]
            names[j] = f"{chromosome}:{position}"
        return names + (column_names(self.covariates) or [f"x{j}" for j in range(len(names), self.shape[1])])

    def _rearranged(
        self, places: NDArray[np.int64], is_swapped: NDArray[np.bool_], covariates: Any, means: Floats | None
    ) -> "Genotypes":
        """These variants, of which some count their other allele, and with these means for missing calls."""
        if self._is_swapped is not None:
            is_swapped = is_swapped ^ self._is_swapped[places]
        variants = _within(self._variants, places)
        return Genotypes(
            self._files, self._rows, variants, covariates, means, is_swapped if is_swapped.any() else None
        )

    def _with_covariates(self, matrix: Any) -> "Genotypes":
        """The same samples and variants, with this matrix in place of the covariates."""
        covariates = _selected(matrix, None, None)
        return Genotypes(
            self._files, self._rows, self._variants, covariates, self._call_means, self._is_swapped
        )

    def _with_excluded(self, n_variants: int) -> "Genotypes":
        """With the variants at negative positions, if that makes so many, as a stored model may hold."""
        files, listed = self._files, self._variants
        if listed is None or not len(listed) < n_variants == len(files.bim):
            return self
        included = files.included_variants()
        is_whole = included is not None and np.array_equal(listed, included)
        return Genotypes(files, self._rows, None, self.covariates) if is_whole else self

    def _means_of_calls(self, variants: NDArray[np.intp]) -> Floats:
        """What a missing call stands for in each of these variants, which alone are read. The rest get 0."""
        means = np.zeros(self._n_variants)
        if self._call_means is not None:
            means[variants] = self._call_means[variants]
        elif variants.size:
            everyone = Genotypes(self._files, None, _within(self._variants, variants), None)
            everyone._is_swapped = None if self._is_swapped is None else self._is_swapped[variants]
            sums = _core.correlate(everyone._view(), np.ones((len(everyone), 1)))
            means[variants] = np.clip(sums.ravel() / len(everyone), 0, 2)
        return means

    def _checked(self) -> "Genotypes":
        return self if self.covariates is None else self._with_covariates(checked_array(self.covariates))

    def _view(self) -> _core.Matrix:
        """Of Genotypes that are `_checked`."""
        files, variants = self._files, self._variants
        beds = files.beds()
        if self._is_swapped is not None and self._is_swapped.any():
            variants = _picked(np.arange(len(files.bim)), variants)
            beds.append(files.swapped_bed(variants[self._is_swapped]))
            variants[self._is_swapped] = len(files.bim) + np.arange(beds[-1][1])
        return _core.plink(
            beds,
            len(files.fam),
            self._rows,
            variants,
            self._call_means,
            None if self.covariates is None else array_view(self.covariates),
        )

    def _lacks_calls(self, variants: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Marks the samples with a missing call in any of these variants."""
        listed = variants if self._variants is None else self._variants[variants]
        return _picked(self._files.lacks_calls(listed), self._rows)

    def _split(self, columns: NDArray[np.int64]) -> tuple[Listed, Listed]:
        """Into the variants and the covariates."""
        is_variant = columns < self._n_variants
        count = np.count_nonzero(is_variant)
        if not is_variant[:count].all():
            raise IndexError("Covariates always follow the variants; list the columns in that order.")
        return columns[:count], columns[count:] - self._n_variants


def _checked_covariates(covariates: Any, files: PlinkFiles) -> Any:
    if covariates is None:
        return None
    covariates = by_sample(covariates, "covariates", Cohort(files.fam, np.arange(len(files.fam))))
    if not is_frame(covariates):
        if hasattr(covariates, "to_frame"):
            covariates = covariates.to_frame()
        else:
            covariates = covariates.toarray() if sparse.issparse(covariates) else np.asanyarray(covariates)
            covariates = covariates[:, None] if covariates.ndim == 1 else covariates
    shape: tuple[int, ...] = getattr(covariates, "shape", ())
    if len(shape) != 2 or shape[0] != len(files.fam):
        raise ValueError(
            f"covariates has shape {shape}, but {files.fam_path} has {len(files.fam)} samples; give an "
            "array with a row for each, in that file's order, or a table with a column IID."
        )
    return _selected(covariates, None, None)


def _listed(key: Any, size: int, axis: str) -> Listed:
    if key is ... or (isinstance(key, slice) and key.indices(size) == (0, size, 1)):
        return None
    if isinstance(key, slice):
        return np.arange(*key.indices(size), dtype=np.int64)
    listed = np.asarray(key)
    if listed.size == 0 and listed.dtype != np.bool_:
        return np.empty(0, np.int64)
    # numpy.ix_ gives each list a second axis, of length 1.
    if listed.dtype.kind not in "biu" or listed.size != max(listed.shape, default=1):
        raise IndexError(
            f"Select the {axis} of Genotypes by an integer, a slice, a list of integers or a mask; for "
            "identifiers, make a mask with numpy.isin."
        )
    try:
        return np.arange(size, dtype=np.int64)[listed.ravel()]
    except IndexError as error:
        raise IndexError(f"These Genotypes have {size} {axis}: {error}.") from None


def _picked(values: NDArray[Any], listed: Listed) -> NDArray[Any]:
    return values if listed is None else values[listed]


def _within(outer: Listed, inner: Listed) -> Listed:
    return inner if outer is None else _picked(outer, inner)


def _selected(covariates: Any, rows: Listed, columns: Listed) -> Any:
    """None if that leaves no column."""
    if covariates is None or (covariates.shape[1] if columns is None else len(columns)) == 0:
        return None
    if rows is None and columns is None:
        return covariates
    if is_frame(covariates):
        return table_part(covariates, rows, columns)
    return _picked(covariates if columns is None else covariates[:, columns], rows)
