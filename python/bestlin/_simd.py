"""The instruction set that the kernels use."""

from bestlin import _core


def simd_levels() -> list[str]:
    """The levels that this CPU can run, the fastest first: of "avx512", "avx2" and "baseline"."""
    return _core.simd_levels()


def simd_level() -> str:
    """The level in use: the fastest, unless ``BESTLIN_SIMD`` or `set_simd_level` chose another."""
    return _core.simd_level()


def set_simd_level(level: str) -> None:
    """Use one of `simd_levels` in this process. Results differ between levels only by rounding."""
    _core.set_simd_level(level)
