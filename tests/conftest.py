import os
from pathlib import Path

import numpy as np
import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_configure(config):
    if getattr(config.option, "numprocesses", None):
        # Workers share the cores, so a thread that spins while it waits slows the other's tests.
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        config.option.loadscopereorder = False  # xdist would start with the files that have the most tests.


def pytest_collection_modifyitems(items):
    """The longest file goes first, so that no worker waits for it at the end."""
    items.sort(key=lambda item: item.path.name != "test_cpp.py")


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
