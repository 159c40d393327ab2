"""Planted effects on real genotypes, and how well credible sets find them."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

EXPLAINED = (0.05, 0.1, 0.2, 0.4)
SUSIE_SETS = 10


@dataclass
class Trait:
    y: np.ndarray
    causal: np.ndarray
    mean: np.ndarray
    noise_variance: float


@dataclass
class Answer:
    seconds: float
    inclusion: np.ndarray
    fitted: np.ndarray
    sets: list[np.ndarray]


def trait(X: np.ndarray, number: int, seed: int) -> Trait:
    """One to five standard normal effects, which explain 5 to 40% of the variance."""
    rng = np.random.default_rng([13 + seed, number])
    effects = rng.standard_normal(1 + number % 5)
    causal = rng.choice(X.shape[1], len(effects), replace=False)
    mean, share = X[:, causal] @ effects, EXPLAINED[number // 5 % 4]
    variance = mean.var() * (1 - share) / share
    return Trait(mean + np.sqrt(variance) * rng.standard_normal(len(X)), causal, mean, variance)


def scores(traits: list[Trait], answers: list[Answer]) -> dict[str, float]:
    pairs = list(zip(traits, answers, strict=True))
    found = [np.isin(one, t.causal).sum() for t, a in pairs for one in a.sets]
    is_causal = [np.isin(np.arange(len(a.inclusion)), t.causal) for t, a in pairs]
    sizes = [len(one) for a in answers for one in a.sets]
    return {
        "coverage": float(np.mean(np.array(found) > 0)),
        "power": sum(np.isin(t.causal, np.concatenate([[], *a.sets])).sum() for t, a in pairs)
        / sum(len(t.causal) for t in traits),
        "median size": float(np.median(sizes)),
        "mean size": float(np.mean(sizes)),
        "Brier score": float(
            ((np.array([a.inclusion for a in answers]) - is_causal) ** 2).sum(axis=1).mean()
        ),
        "error": float(np.mean([np.mean((a.fitted - t.mean) ** 2) / t.noise_variance for t, a in pairs])),
    }


def susie(X: np.ndarray, responses: list[np.ndarray], *samples: int) -> list[Answer] | None:
    """None where R or susieR is missing. With a number of samples, X is LD and the responses are z-scores."""
    r = shutil.which("Rscript")
    if r is None or subprocess.run([r, "-e", "library(susieR)"], capture_output=True, check=False).returncode:
        return None
    with tempfile.TemporaryDirectory() as folder:
        X.astype(np.float64).T.tofile(Path(folder, "X.bin"))
        np.array(responses).tofile(Path(folder, "y.bin"))
        script = Path(__file__).parent / "peers" / "susie.R"
        subprocess.run([r, script, folder, *map(str, (len(X), *samples))], check=True)
        rows = np.fromfile(Path(folder, "results.bin")).reshape(len(responses), -1)
    p = X.shape[1]
    answers = []
    for row in rows:
        seconds, inclusion, intercept, coef, members = np.split(row, np.cumsum([1, p, 1, p]))
        sets = [np.flatnonzero(one) for one in members.reshape(SUSIE_SETS, p) if one.any()]
        answers.append(Answer(seconds[0], inclusion, X @ coef + intercept, sets))
    return answers
