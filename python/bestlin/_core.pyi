from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_RowSets = Sequence[tuple[NDArray[Any], bool]]
_Candidates = Sequence[tuple[Constraint, float]]

class Activation(Enum):
    identity = ...
    relu = ...
    leaky_relu = ...
    softplus = ...
    sigmoid = ...
    tanh = ...

class Loss(Enum):
    squared = ...
    logistic = ...
    multinomial = ...
    poisson = ...
    gamma = ...
    huber = ...
    cox = ...

class Search(Enum):
    fast = ...
    auto = ...
    deep = ...
    exact = ...

class Errors(Enum):
    auto = ...
    classical = ...
    robust = ...

class StepRule(Enum):
    auto = ...
    fixed = ...
    subgaussian = ...
    subexponential = ...

class Status(Enum):
    optimal = ...
    swap_optimal = ...
    stationary = ...
    stopped = ...

class Rule(Enum):
    least_error = ...
    one_standard_error = ...
    evidence = ...
    bic = ...
    ebic = ...

class Category:
    def __init__(self, first: int, end: int, has_base: bool, parents: list[int], /) -> None: ...

class CommonOptions:
    fit_intercept: bool
    degree: int
    interaction_only: bool
    activation: Activation
    loss: Loss
    seed: int
    threads: int

class Options(CommonOptions):
    def __init__(self, original: Options = ..., /) -> None: ...
    standardize: bool
    ridge: float
    keep: list[int]
    search: Search
    tol: float
    time_limit: float
    on_bound: Callable[[float, float], object] | None
    max_iter: int
    progress: Callable[[int], Any] | None

class PgdOptions(CommonOptions):
    step_rule: StepRule
    step: float
    iterations: int
    batch_size: int
    init: list[float]

class Report:
    status: Status
    loss: float
    rss: float
    null_loss: float
    weight: float
    gap: float | None
    rank: int | None
    iterations: int
    passes: int
    null_rss: float
    alpha: float | None
    lower_bound: float | None
    has_minimum: bool

class Result:
    coef: _Floats
    intercept: _Floats
    atom_weights: _Floats
    feature_sd: _Floats
    target_sd: _Floats
    standard_errors: _Floats
    scale: _Floats
    hazards: _Floats
    loss_about_mean: float | None
    report: Report
    def restated(self, coef: _Floats, intercept: _Floats, feature_sd: _Floats, /) -> Result: ...

class CandidateScore:
    family: int
    size: float
    ridge: float
    mean_loss: float
    sem_loss: float
    fold_losses: _Floats
    criterion: float
    converged: bool

class Comparison:
    scores: list[CandidateScore]
    best: int
    is_at_grid_end: bool
    left_out: list[int]

class Trace:
    coefs: _Floats
    intercepts: _Floats
    losses: _Floats

class CredibleSet:
    columns: list[int]
    probability: float
    least_correlation: float

class Posterior:
    inclusion: _Floats
    sets: list[CredibleSet]
    average: Result
    sampling_error: float
    share_at_limit: float
    sweeps: int

class Recoding:
    def __init__(
        self,
        source: Source,
        keep: Sequence[int],
        reported_fit: Callable[[Result], Result],
        reported_features: Callable[[list[int]], Any],
        /,
    ) -> None: ...

class Resampling:
    def __init__(self, draw: Callable[[int, int], Any], recoding: Recoding | None, /) -> None: ...

class Substitute:
    column: int
    loss_increase: float

class Stability:
    frequencies: _Floats
    support: list[int]
    substitutes: list[list[Substitute]]
    drawn: int
    available: int
    converged: bool

class TestMethod(Enum):
    wald = ...
    splits = ...
    none = ...

class Obstacle(Enum):
    none = ...
    gaps = ...
    few_rows = ...
    separation = ...
    stopped = ...
    exact_fit = ...
    activation = ...
    shrinkage = ...
    loss = ...

class Covariance:
    standard_errors: _Floats
    root: _Floats
    undetermined: _Floats
    freedom: float
    dispersion: float
    is_robust: bool
    is_limit: bool

class Splits:
    count: int
    robust: int
    separated: int
    too_small: bool

class Noise:
    variance: float
    critical_value: float

class Inference:
    method: TestMethod
    obstacle: Obstacle
    coef: _Floats
    std_error: _Floats
    p_value: _Floats
    lower: _Floats
    upper: _Floats
    fit: Result
    complete_rows: int | None
    counts_rows: bool
    covariance: Covariance | None
    splits: Splits
    noise: Noise | None

class ColumnError(ValueError): ...  # args: the message and the column
class FeatureCountError(ValueError): ...

class Terms:
    def __init__(self, columns: int, degree: int, interaction_only: bool, /) -> None: ...
    def __len__(self) -> int: ...
    def factors(self, term: int, /) -> list[int]: ...
    def number(self, factors: Sequence[int], /) -> int: ...
    def in_sources(self, sources: Sequence[int], /) -> list[int]: ...

class Matrix: ...
class Source: ...

class Constraint:
    selects: bool
    has_atoms: bool
    is_norm: bool
    def project(self, targets_by_features: _Floats, /) -> _Floats: ...

def dense(values: NDArray[Any], is_mapped: bool, /) -> Matrix: ...
def plink(
    file: NDArray[np.uint8],
    samples: int,
    variants: int,
    rows: NDArray[Any] | None,
    columns: NDArray[Any] | None,
    missing_as: NDArray[np.float64] | None,
    covariates: Matrix | None,
) -> Matrix: ...
def entries(X: Matrix) -> NDArray[np.float64]: ...
def compressed(
    values: NDArray[Any],
    indices: NDArray[Any],
    starts: NDArray[Any],
    rows: int,
    columns: int,
    by_rows: bool,
    /,
) -> Matrix: ...
def local(
    X: Matrix,
    targets_by_rows: _Floats,
    weights: _Floats | None,
    row_sets: _RowSets,
    offset: _Floats | None,
    events: NDArray[Any] | None,
    strata: NDArray[Any] | None,
    categories: Sequence[Category],
    /,
) -> Source: ...
def remote(
    connect: Callable[[_RowSets], Callable[[_Floats, bool], _Floats]],
    rows: int,
    columns: int,
    targets: int,
    row_sets: _RowSets,
    targets_by_rows: _Floats | None,
    weights: _Floats | None,
    /,
) -> Source: ...
def answer(
    chunk: Source, degree: int, interaction_only: bool, threads: int, question: _Floats, /
) -> _Floats: ...
def checksum(contiguous: NDArray[Any], seed: int, /) -> int: ...
def merge_answers(first: _Floats, second: _Floats, /) -> _Floats: ...
def correlate(X: Matrix | NDArray[Any], right: _Floats, /) -> _Floats: ...
def unconstrained() -> Constraint: ...
def sparse(k: int, positive: bool, atoms_by_features: _Floats | None, /) -> Constraint: ...
def conditioned(
    k: int,
    lower: _Floats,
    upper: _Floats,
    total: float | None,
    groups: NDArray[np.int64],
    per_group: int,
    hierarchy: bool,
    /,
) -> Constraint: ...
def polytope(
    A_ub_transposed: _Floats,
    b_ub: _Floats,
    A_eq_transposed: _Floats,
    b_eq: _Floats,
    lower: _Floats,
    upper: _Floats,
    /,
) -> Constraint: ...
def l1_ball(radius: float, weights: _Floats, positive: bool, /) -> Constraint: ...
def l2_ball(radius: float, /) -> Constraint: ...
def group_sparse(k: int, groups: NDArray[Any], /) -> Constraint: ...
def group_ball(radius: float, groups: NDArray[Any], /) -> Constraint: ...
def l1_penalty(alpha: float, weights: _Floats, positive: bool, /) -> Constraint: ...
def group_penalty(alpha: float, groups: NDArray[Any], /) -> Constraint: ...
def low_rank(rank: int, shape: tuple[int, int], /) -> Constraint: ...
def nuclear_ball(radius: float, shape: tuple[int, int], /) -> Constraint: ...
def subspace(directions_by_features: _Floats, /) -> Constraint: ...
def box(lower: _Floats, upper: _Floats, /) -> Constraint: ...
def simplex(total: float, /) -> Constraint: ...
def projection(function: Callable[[_Floats], _Floats], convex: bool, /) -> Constraint: ...
def fit(source: Source, candidates: _Candidates, options: Options, describe: bool, /) -> list[Result]: ...
def best_subsets(source: Source, k: int, wanted: int, options: Options, /) -> list[Result]: ...
def compare(
    source: Source,
    families: Sequence[tuple[Constraint, bool]],
    rule: Rule,
    ridges: Sequence[float],
    max_k: int,
    weights_are_counts: bool,
    folds: Sequence[NDArray[Any] | None],
    prepare_fold: Callable[[int], Source] | None,
    options: Options,
    /,
) -> Comparison: ...
def refit(source: Source, winner: Constraint, comparison: Comparison, options: Options, /) -> Result: ...
def random_folds(
    source: Source,
    loss: Loss,
    count: int,
    groups: NDArray[Any] | None,
    permutation: Callable[[int], NDArray[Any]],
    /,
) -> list[NDArray[np.intp]]: ...
def posterior(source: Source, options: Options, level: float, weights_are_counts: bool, /) -> Posterior: ...
def stability(
    source: Source,
    constraint: Constraint,
    options: Options,
    resampling: Resampling,
    resamples: int,
    fraction: float,
    groups: NDArray[Any],
    substitutes: int,
    on_done: Callable[[int], object],
    /,
) -> Stability: ...
def covariance(source: Source, options: Options, /) -> Covariance: ...
def inference(
    source: Source,
    constraint: Constraint,
    options: Options,
    resampling: Resampling,
    errors: Errors,
    level: float,
    weights_are_counts: bool,
    filled_rows: Callable[[list[int]], NDArray[Any]] | None,
    /,
) -> Inference: ...
def size_grid(source: Source, family: Constraint, max_k: int, options: Options, /) -> list[float]: ...
def pgd(
    source: Source, constraint: Constraint, options: PgdOptions, callback: Callable[..., bool] | None, /
) -> Trace: ...
def predict(
    X: Matrix, coef: _Floats, intercept: _Floats, options: CommonOptions, offset: _Floats | None, /
) -> _Floats: ...
def tied_times(times: _Floats, /) -> _Floats: ...
def concordance(
    risks: _Floats, times: _Floats, events: _Floats, weights: _Floats, strata: NDArray[Any], /
) -> float: ...
def simd_levels() -> list[str]: ...
def simd_level() -> str: ...
def set_simd_level(level: str, /) -> None: ...
def thread_limit() -> int: ...
