"""Peers that prove a best subset. They get centred columns and y of unit length."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from bench.measure import Measurement
from bench.settings import Settings
from bench.workloads import Problem
from bestlin import Sparse, fit_path

NAMES = {"leaps": "leaps", "okridge": "OKRidge", "el0ps": "El0ps"}
MOST_SECONDS = 60


def measure_peer(key: str, problem: Problem, k: int, ridge: float, settings: Settings) -> list[Measurement]:
    """Empty if the peer is missing, fails, or does not finish."""
    name, folder = NAMES[key], Path(__file__).parent
    program = shutil.which("Rscript") if name == "leaps" else settings.exact_python
    if not settings.peers or program is None:
        return []
    data = np.c_[problem.X, problem.y].astype(np.float64)
    data -= data.mean(axis=0)
    total = data[:, -1] @ data[:, -1]
    data /= np.linalg.norm(data, axis=0)
    # El0ps takes a price for each column. It gets the one that is best placed to give k of them.
    losses = fit_path(data[:, :-1], data[:, -1], [Sparse(k - 1), Sparse(k + 1)], ridge=ridge).losses
    with tempfile.NamedTemporaryFile() as file:
        data.T.tofile(file.name)
        script = folder / ("leaps.R" if name == "leaps" else "exact_worker.py")
        arguments = [script, file.name, len(data), k, name, ridge, (losses[0] - losses[1]) / 2]
        try:
            done = subprocess.run(
                [program, *map(str, arguments)],
                capture_output=True,
                text=True,
                timeout=MOST_SECONDS,
                check=True,
            )
        except subprocess.SubprocessError as error:
            print(f"{name} is left out: {type(error).__name__}", file=sys.stderr)
            return []
    seconds, *support = done.stdout.splitlines()[-1].split()
    Z = data[:, list(map(int, support))]
    b = Z.T @ data[:, -1]
    loss = total * (1 - b @ np.linalg.solve(Z.T @ Z + ridge * np.eye(len(b)), b)) / 2
    return [Measurement(name, float(seconds), loss)]
