"""Warnings that name the user's line.

Python shows a warning once for each line, so one that named a line of ours would be silent for the next fit.
"""

import sys
import warnings


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("bestlin."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
