"""Small PLINK files, written byte by byte."""

from pathlib import Path

import numpy as np

N, P = 60, 8
CALLS = np.random.default_rng(0).binomial(2, 0.4, (N, P))
SAMPLES = np.array([f"s{i}" for i in range(N)])
FAMILIES = np.array([f"f{i // 4}" for i in range(N)])
BIM = "".join(f"1 rs{j} 0 {10 * (j + 1)} A G\n" for j in range(P))


def fam_of(samples=SAMPLES, phenotypes=(-9,) * N, families=FAMILIES):
    lines = zip(families, samples, phenotypes, strict=False)
    return "".join(f"{family} {sample} 0 0 1 {value}\n" for family, sample, value in lines)


def write(stem, calls=CALLS, fam=None, bim=BIM):
    """A call of −1 is missing."""
    codes = np.pad(np.array([3, 2, 0, 1])[calls.T], ((0, 0), (0, -len(calls) % 4)))
    packed = codes.reshape(len(codes), -1, 4) @ [1, 4, 16, 64]
    Path(f"{stem}.bed").write_bytes(b"\x6c\x1b\x01" + packed.astype(np.uint8).tobytes())
    for suffix, text in ((".fam", fam or fam_of(SAMPLES[: len(calls)])), (".bim", bim)):
        Path(f"{stem}{suffix}").write_bytes(text if isinstance(text, bytes) else text.encode())
    return stem
