"""PLINK files as people save them, and bad ones, which are refused by name."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from linked import N, P, edit, write
from numpy.testing import assert_array_equal

import bestlin as bl


@pytest.fixture(scope="module")
def stem(tmp_path_factory):
    return write(tmp_path_factory.mktemp("plink") / "cohort.chr1.qc", N, P)


@pytest.fixture
def small(tmp_path):
    return write(tmp_path / "small", 7, 5)


def test_the_path_is_the_file_or_its_stem(stem):
    for path in (stem, str(stem), f"{stem}.bed", Path(f"{stem}.bed")):
        assert bl.read_plink(path).shape == (N, P)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace(" ", "\t"),
        lambda text: " " + text.replace(" ", " \t ").replace("\n", " \n"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", "\n\n \n"),
        lambda text: text.rstrip(),
        lambda text: re.sub(r"(\S+)", r'"\1"', text),
    ],
)
def test_text_as_people_save_it(tmp_path, saved):
    stem = write(tmp_path / "text", 3, 2)
    fam = "01 007 0 0 1 1.5\n#2 a#b 0 0 2 -9\nF Zoë 0 0 0 NA\n"
    bim = "01 1e3 0 1e+06 T TTA\nX #rs:2 0.5 77 0 G\n"
    for suffix, text in ((".fam", fam), (".bim", bim)):
        Path(f"{stem}{suffix}").write_bytes(saved(text).encode())
    genotypes = bl.read_plink(stem)
    assert genotypes.samples.tolist() == ["007", "a#b", "Zoë"]
    assert genotypes.families.tolist() == ["01", "#2", "F"]
    assert genotypes.variants.tolist() == ["1e3", "#rs:2"]
    assert genotypes.alleles.tolist() == [["T", "TTA"], ["0", "G"]]
    assert genotypes.chromosomes.tolist() == ["01", "X"]
    assert_array_equal(genotypes.positions, [1_000_000, 77])
    assert_array_equal(genotypes.phenotype, [1.5, np.nan, np.nan])


def test_files_of_one_line(tmp_path):
    genotypes = bl.read_plink(write(tmp_path / "one", 1, 1))
    assert (genotypes.shape, genotypes.samples.shape, genotypes.alleles.shape) == ((1, 1), (1,), (1, 2))


def without_lines(count):
    return lambda text: b"".join(text.splitlines(keepends=True)[count:])


@pytest.mark.parametrize(
    ("suffix", "change", "cause"),
    [
        (".bed", lambda data: data[:-1], "truncated"),
        (".bed", lambda data: b"", "truncated"),
        (".bed", lambda data: data + b"\0", "do not match"),
        (".bed", lambda data: data[:2] + b"\0" + data[3:], "sample-major"),
        (".bed", lambda data: b"\x1f\x8b" + data[2:], "not a PLINK 1 .bed"),
        (".bim", without_lines(1), "do not match"),
        (".fam", without_lines(3), "do not match"),
        (".fam", lambda text: b"\n", "empty"),
        (".fam", lambda text: b"FID IID PAT MAT SEX PHENO\n" + text, "header"),
        (".fam", lambda text: text + b"1 2 3\n", "six fields"),
        (".fam", lambda text: text.replace(b"iid1", b"Zo\xeb"), "UTF-8"),
        (".bim", lambda text: text.replace(b"\t", b","), "six fields"),
    ],
)
def test_bad_files(small, suffix, change, cause):
    edit(small, suffix, change)
    with pytest.raises(ValueError, match=cause) as refusal:
        bl.read_plink(small)
    assert f"small{suffix}" in str(refusal.value)


@pytest.mark.parametrize("suffix", [".bed", ".bim", ".fam"])
def test_an_absent_file(small, suffix):
    Path(f"{small}{suffix}").unlink()
    with pytest.raises(FileNotFoundError, match=f"small{suffix}"):
        bl.read_plink(small)


def test_a_lost_sample_that_the_size_hides(stem, tmp_path):
    for suffix in (".bed", ".bim", ".fam"):
        shutil.copy(f"{stem}{suffix}", tmp_path / f"lost{suffix}")
    edit(tmp_path / "lost", ".fam", without_lines(1))
    with pytest.warns(UserWarning, match="more than the 402 samples of lost.fam"):
        bl.read_plink(tmp_path / "lost")


def test_a_phenotype_that_is_no_number(small):
    edit(small, ".fam", lambda text: b"0 first 0 0 0 1,5\n" + without_lines(1)(text))
    with pytest.raises(ValueError, match=r"phenotype in .*small\.fam is not a number .*1,5"):
        _ = bl.read_plink(small).phenotype


@pytest.mark.parametrize("change", [lambda data: data + b"\0", lambda data: data[:3] + data[:2:-1]])
def test_a_file_that_changes_while_open(small, change):
    os.utime(f"{small}.bed", (1e9, 1e9))
    genotypes = bl.read_plink(small)
    edit(small, ".bed", change)
    with pytest.raises(ValueError, match=r"small\.bed has changed"):
        np.asarray(genotypes)
