"""Seeded tables, and their encoding by pandas."""

from itertools import combinations

import numpy as np
import pandas as pd


def mixed_table(seed=0, rows=150, levels=(3, 5, 2, 4), numeric=4):
    rng = np.random.default_rng(seed)
    shared, columns, y = rng.standard_normal(rows), {}, 0.7 * rng.standard_normal(rows)
    for j in range(max(numeric, len(levels))):
        if j < numeric:
            columns[f"n{j}"] = shared + rng.standard_normal(rows)
            y += rng.normal(0, 0.5) * columns[f"n{j}"]
        if j < len(levels):
            codes = np.argsort(np.argsort(shared + 2 * rng.standard_normal(rows))) * levels[j] // rows
            columns[f"c{j}"] = np.char.add("v", np.char.zfill(codes.astype(str), 4))
            y += rng.normal(0, 0.7, levels[j])[codes]
    return pd.DataFrame(columns), y


def dummies(table, drop_first=True):
    """With each column's indicators in its place."""
    parts = [
        pd.get_dummies(table[[name]], prefix_sep="=", drop_first=drop_first, dtype=float) for name in table
    ]
    return pd.concat(parts, axis=1)


def all_dummies(table):
    """Those that a shrunk fit uses: one for each level, or a single one for two levels."""
    return pd.concat([dummies(table[[name]], table[name].nunique() < 3) for name in table], axis=1)


def least_loss(table, y, names, ridge=0.0):
    return least_loss_on(all_dummies(table[list(names)]).to_numpy(), y, ridge)


def least_loss_on(X, y, ridge):
    X, y = X - X.mean(axis=0), y - y.mean()
    X = np.r_[X, np.sqrt(ridge) * np.diag(np.linalg.norm(X, axis=0))]
    y = np.r_[y, np.zeros(X.shape[1])]
    return np.sum((y - X @ np.linalg.lstsq(X, y, rcond=1e-10)[0]) ** 2) / 2


def best_loss(table, y, k, kept=(), ridge=0.0):
    free = [name for name in table if name not in kept]
    blocks = {name: all_dummies(table[[name]]).to_numpy() for name in table}
    designs = (np.hstack([blocks[name] for name in (*kept, *names)]) for names in combinations(free, k))
    return min(least_loss_on(X, y, ridge) for X in designs)
