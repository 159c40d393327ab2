import os
from pathlib import Path

import numpy as np
import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# Workers share the cores, so a thread that spins while it waits takes its time from the other's tests.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@pytest.fixture(scope="session")
def data_file():
    """The path of a file of real data; the test skips where the data is absent."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip(f"{name} is not in ../shared/data")
        return DATA / name

    return find


@pytest.fixture(scope="session")
def real_data(data_file):
    """The arrays of a real data set, by name."""
    return lambda name: dict(np.load(data_file(f"{name}.npz"), allow_pickle=False))
