"""A model's variants, as the file that ``plink2 --score`` reads."""

import os
from collections import Counter
from pathlib import Path

import numpy as np

from bestlin._inputs.terms import Terms
from bestlin._parameters import Floats


def write_scores(path: str | os.PathLike[str], coef: Floats, terms: Terms) -> None:
    """With a column of weights for each target or class."""
    alleles, weights = terms.encoding.alleles, np.atleast_2d(coef).T
    if alleles is None:
        raise ValueError(
            "to_scores needs the variants' alleles; fit the model to the Genotypes of read_plink."
        )
    counts, lines = Counter(map(terms.column_name, range(len(alleles)))), []
    for term in np.flatnonzero(weights.any(axis=1)).tolist():
        variant, *others = sorted(terms.numbering.factors(term))
        if variant >= len(alleles):
            continue
        if others:
            raise ValueError(
                f"The model holds {terms.name(term)!r}, and PLINK scores no product; fit it with degree=1."
            )
        name = terms.column_name(variant)
        if counts[name] > 1 or name.split() != [name]:
            raise ValueError(
                f"PLINK could not find the variant {name!r}, whose identifier is listed twice or has a "
                "space; rename it, as plink2 --set-all-var-ids does."
            )
        lines.append([name, alleles[variant, 0], *map(repr, weights[term].tolist())])
    headings = ["WEIGHT"] if weights.shape[1] == 1 else [f"WEIGHT{t + 1}" for t in range(weights.shape[1])]
    text = "".join("\t".join(fields) + "\n" for fields in [["ID", "ALLELE", *headings], *lines])
    Path(path).expanduser().write_text(text, encoding="utf-8", newline="\n")
