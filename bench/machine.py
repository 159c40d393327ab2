"""The hardware and versions behind a set of results."""

import os
import platform
import re
import subprocess
from importlib.metadata import distributions
from pathlib import Path

from joblib import cpu_count
from threadpoolctl import threadpool_info

import bestlin
from bench.settings import Settings

PACKAGES = {
    "bestlin",
    "numpy",
    "scipy",
    "scikit-learn",
    "abess",
    "adelie",
    "celer",
    "skglm",
    "fastsparsegams",
    "cvxpy",
    "dask",
}


def describe(settings: Settings) -> dict[str, str]:
    versions = {d.name.lower(): d.version for d in distributions() if d.name.lower() in PACKAGES}
    if settings.peers and settings.l0learn_python:
        program = "from importlib.metadata import version; print(version('l0learn'))"
        output = subprocess.check_output([settings.l0learn_python, "-c", program], text=True)
        versions["l0learn"] = output.strip()
    return {
        "processor": f"{_processor()}, {cpu_count()} cores",
        "system": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "kernels": bestlin.simd_level(),
        "BLAS": _blas(),
        "versions": ", ".join(f"{name} {version}" for name, version in sorted(versions.items())),
        "method": f"seed {settings.seed}; best of up to {settings.repeats} repeats after a warm-up",
    }


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.processor() or platform.machine()


def _blas() -> str:
    libraries = {
        f"{library['internal_api']} with {library.get('architecture', 'its own')} kernels"
        for library in threadpool_info()
        if library["user_api"] == "blas"
    }
    text = ", ".join(sorted(libraries)) or "unknown"
    if "OPENBLAS_CORETYPE" in os.environ:
        text += " (forced by OPENBLAS_CORETYPE, which may slow the peers: unset it for a fair run)"
    return text
