"""Pictures of models, of how they were chosen, and of how far to trust them.

Each function draws on `ax`, or on a new pyplot figure, and returns the Axes. They need matplotlib, which
the ``plot`` extra installs. It is imported on first use.
"""

from ._choice import cv, path
from ._fit import coefficients, convergence, residuals
from ._trust import posterior, stability

__all__ = ["coefficients", "convergence", "cv", "path", "posterior", "residuals", "stability"]
