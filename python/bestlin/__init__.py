"""The best linear model in high dimensions: regression, classes, counts and survival, under a constraint."""

from importlib.metadata import version as _version

from . import _threads  # noqa: F401  It must come first.

# isort: split
from . import checks, datasets, plot, theory
from ._constraints import (
    Box,
    Constraint,
    GroupBall,
    GroupPenalty,
    GroupSparse,
    L1Ball,
    L1Penalty,
    L2Ball,
    LowRank,
    NuclearBall,
    Polytope,
    Projection,
    Simplex,
    Sparse,
    Subspace,
)
from ._estimators.classification import BestLinearClassifier, BestLinearClassifierCV
from ._estimators.loading import from_json
from ._estimators.regression import BestLinearModel, BestLinearModelCV
from ._estimators.survival import BestLinearSurvival, BestLinearSurvivalCV
from ._inputs.genotypes import Genotypes, read_plink
from ._reports.report import Report
from ._reports.summary import Summary
from ._simd import set_simd_level, simd_level, simd_levels
from ._studies.inference import Inference, inference
from ._studies.path import Path, best_subsets, fit_path
from ._studies.pgd import Trace, pgd
from ._studies.posterior import Posterior, posterior
from ._studies.stability import Stability, stability
from ._studies.sufficient_statistics import SufficientStatistics

__version__ = _version("bestlin")

__all__ = [
    "BestLinearClassifier",
    "BestLinearClassifierCV",
    "BestLinearModel",
    "BestLinearModelCV",
    "BestLinearSurvival",
    "BestLinearSurvivalCV",
    "Box",
    "Constraint",
    "Genotypes",
    "GroupBall",
    "GroupPenalty",
    "GroupSparse",
    "Inference",
    "L1Ball",
    "L1Penalty",
    "L2Ball",
    "LowRank",
    "NuclearBall",
    "Path",
    "Polytope",
    "Posterior",
    "Projection",
    "Report",
    "Simplex",
    "Sparse",
    "Stability",
    "Subspace",
    "SufficientStatistics",
    "Summary",
    "Trace",
    "best_subsets",
    "checks",
    "datasets",
    "fit_path",
    "from_json",
    "inference",
    "pgd",
    "plot",
    "posterior",
    "read_plink",
    "set_simd_level",
    "simd_level",
    "simd_levels",
    "stability",
    "theory",
]

# Pickles name a class by its module. Naming the public one leaves the private files free to move.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
