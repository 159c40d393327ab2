"""An estimator's state as it is stored, and the migrations from earlier formats."""

from dataclasses import asdict
from typing import Any

import numpy as np

from bestlin._losses import DEFAULT_SHAPES
from bestlin._reports.record import FitRecord
from bestlin._reports.report import Report

# Raise it, and migrate in `restored`, whenever a release changes the state.
FORMAT_VERSION = 4

_LATER_FIT_FACTS: dict[str, Any] = {
    "labels": None,
    "loss_about_mean": None,
    "loss": "squared",
    "has_offset": False,
    "needs_offset": False,  # Before format 4 a model predicted without its offset, and it still must.
    "has_minimum": True,
    "interaction_only": False,
    "encoding": {},
    "target_names": None,
    "left_out": [],
}


def stored(state: dict[str, Any]) -> dict[str, Any]:
    state = dict(state, format_version=FORMAT_VERSION)
    if "report_" in state:
        state["report_"], state["_fit"] = asdict(state["report_"]), state["_fit"].as_plain()
    return state


def require_readable(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This model was stored in format {version}, and this bestlin reads formats up to "
            f"{FORMAT_VERSION}; upgrade bestlin."
        )


def restored(state: dict[str, Any], parameters: list[str]) -> dict[str, Any]:
    state = dict(state)
    version = state.pop("format_version")
    require_readable(version)
    if "report_" in state:
        state["report_"] = Report(**state["report_"])
        facts = _LATER_FIT_FACTS | {"null_rss": 2 * state["report_"].null_loss}
        state["_fit"] = state["_fit"] | {name: facts[name] for name in facts if name not in state["_fit"]}
    if version <= 3 and "weights" in parameters:
        state.update(weights="precision")
    if version <= 3 and "loss" in parameters:
        state.update(DEFAULT_SHAPES)
    if version <= 3 and "report_" in state:
        state["_fit"] |= _error_facts(state["_fit"], state["report_"])
    if version <= 3 and "hazards" in state.get("_fit", ()):  # It kept no censored times.
        state["unique_times_"] = np.unique(state["_fit"]["hazards"][:, 1])
    if version == 1 and "loss" in parameters:
        state.update(loss="squared", time_limit=60.0)
    if version <= 2:
        state.update(interaction_only=False, missing="error")
    if version == 1 and "cv_results_" in state:
        results = state["cv_results_"]
        halves = {
            f"{name}_loss": results[f"{name}_mse"] / 2 for name in ("mean", "sem") if f"{name}_mse" in results
        }
        state["cv_results_"] = results | halves
    if "_fit" in state:
        state["_fit"] = FitRecord.from_plain(state["_fit"])
    return state


def _error_facts(fit: dict[str, Any], report: Report) -> dict[str, Any]:
    """These were not recorded, so a summary withholds the standard errors that they may falsify."""
    return {
        "has_gaps": any(fit["encoding"].get(name) is not None for name in ("means", "alleles")),
        "has_weights": report.weight != fit["n_rows"],
        "scale_free_errors": None,
    }
