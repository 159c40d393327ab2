"""PLINK files of linked variants, written and decoded by bed-reader."""

from pathlib import Path

import numpy as np
from bed_reader import open_bed, to_bed

N, P = 403, 617


def write(stem, n, p, seed=0):
    """Linked variants with missing calls. Variant 1 never varies, and variant 2 is never called."""
    rng = np.random.default_rng(seed)
    calls = rng.binomial(2, rng.uniform(0.05, 0.95, p), (n, p)).astype(np.float32)
    calls[:, 1:] = np.where(rng.random((n, p - 1)) < 0.4, calls[:, :-1], calls[:, 1:])
    calls[:, 1:2] = 2
    calls[rng.random((n, p)) < 0.04] = np.nan
    calls[:, 2:3] = np.nan
    to_bed(Path(f"{stem}.bed"), calls)
    return stem


def decoded(stem):
    with open_bed(Path(f"{stem}.bed"), count_A1=True) as bed:
        calls = bed.read(dtype="float64")
    missing = np.isnan(calls)
    return np.where(missing, np.nansum(calls, axis=0) / np.maximum((~missing).sum(axis=0), 1), calls)


def edit(stem, suffix, change):
    path = Path(f"{stem}{suffix}")
    path.write_bytes(change(path.read_bytes()))
