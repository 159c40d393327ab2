"""Checks of the theory's assumptions on your data, and of its claims by experiment.

``python -m bestlin.checks --out DIR`` runs every claim.
"""

from ._claims import CLAIMS, check_claim
from ._diagnose import diagnose
from ._diagnosis import Diagnosis, Observation
from ._results import ClaimResult, Finding

__all__ = ["CLAIMS", "ClaimResult", "Diagnosis", "Finding", "Observation", "check_claim", "diagnose"]
