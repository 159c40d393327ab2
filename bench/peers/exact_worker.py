"""Time OKRidge or El0ps in an interpreter that lacks bestlin. It is called, and answers, as leaps.R does."""

import sys
import time

import numpy as np


def okridge(Z: np.ndarray, t: np.ndarray, k: int, ridge: float, price: float) -> np.ndarray:
    from okridge.tree import BNBTree

    return np.asarray(BNBTree(Z, t, lambda2=ridge).solve(k, gap_tol=1e-6)[1])


def el0ps(Z: np.ndarray, t: np.ndarray, k: int, ridge: float, price: float) -> np.ndarray:
    from el0ps.datafit import Leastsquares
    from el0ps.penalty import L2norm
    from el0ps.solver import BnbSolver

    return np.asarray(BnbSolver(relative_gap=1e-6).solve(Leastsquares(t), L2norm(ridge / 2), Z, price).x)


def main(path: str, rows: int, k: int, name: str, ridge: float, price: float) -> None:
    data = np.fromfile(path).reshape(-1, rows).T
    solve, Z, t = {"OKRidge": okridge, "El0ps": el0ps}[name], data[:, :-1], data[:, -1]
    solve(Z[:, :8], t, 2, ridge, price / 10)  # Both compile on first use.
    start = time.perf_counter()
    coef = solve(Z, t, k, ridge, price)
    print(time.perf_counter() - start, *np.flatnonzero(coef))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4], float(sys.argv[5]), float(sys.argv[6]))
