"""The speed ratios as a picture: a bar for each family of jobs, and a dot for each job."""

import re
from collections import Counter
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from bench.results import Row

# For each family, a pattern that the start of "suite: job" must match.
FAMILIES = {
    "Best k columns": r"sparse: .*auto",
    "… on small real data": r"real:",
    "… on genotypes, int8 or PLINK": r"(genotypes|plink):",
    "… on a sparse matrix": r"storage: text",
    "… logistic, Poisson and Cox": r"losses: Sparse",
    "… with a proof": r"exact:",
    "Cross-validated regression": r"(cv|prediction):",
    "Cross-validated classifier": r"loss_quality:",
    "Stability selection": r"stability:",
    "Fine-mapping": r"posterior:",
    "Lasso paths and CV, at defaults": r"defaults:",
    "One lasso, at equal accuracy": r"l1:",
    "Lasso path, at equal accuracy": r"path:|losses: lasso path",
    "Groups, low rank, monotone": r"structured:|conditions: .*monotone",
    "No constraint": r"ols:|losses: unconstrained",
}
OWN_FORMS = ("int8",)  # bestlin on another form of X is no peer.
BAR, FASTER, SLOWER = "#a9cbec", "#1d4f80", "#d9530d"


def draw(rows: list[Row], processor: str, path: Path) -> None:
    """Draw the families that have a job with a peer, if there are any."""
    from matplotlib.figure import Figure

    families = {label: jobs for label, pattern in FAMILIES.items() if (jobs := _jobs(rows, pattern))}
    if not families:
        return
    figure = Figure(figsize=(9.5, 0.8 + 0.22 * len(families)), layout="constrained")
    axes = figure.subplots()
    for place, jobs in enumerate(families.values()):
        rivals, ratios = zip(*jobs, strict=True)
        mean = geometric_mean(ratios)
        axes.barh(place, mean - 1, left=1, height=0.72, color=BAR)
        colours = [FASTER if ratio >= 1 else SLOWER for ratio in ratios]
        axes.scatter(ratios, [place] * len(ratios), 12, colours, linewidths=0, zorder=3)
        names = ", ".join(name for name, _ in Counter(rivals).most_common())
        beside: dict[str, Any] = {
            "xy": (1, place),
            "xycoords": ("axes fraction", "data"),
            "textcoords": "offset points",
        }
        figure_text = f"{mean:.1f}×" if mean < 10 else f"{mean:,.0f}×"
        axes.annotate(figure_text, xytext=(32, 0), ha="right", va="center", weight="bold", **beside)
        axes.annotate(names, xytext=(40, 0), va="center", color="0.3", **beside)

    axes.set(xscale="log", ylim=(len(families) - 0.4, -0.6))
    axes.set_yticks(range(len(families)), list(families))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.grid(axis="x", color="#e5e7ea")
    axes.set_axisbelow(True)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.suptitle("bestlin's speed over the fastest peer's", weight="bold")
    figure.supxlabel(
        f"A dot is one job, orange where bestlin is slower. A bar is their geometric mean. {processor}.",
        size="small",
        color="0.3",
    )
    figure.savefig(path, dpi=150)


def _jobs(rows: list[Row], pattern: str) -> list[tuple[str, float]]:
    """The fastest library and the ratio, for each. A summary row has no peer of its own."""
    return [
        (row.rival.name.split()[0], row.ratio)
        for row in rows
        if row.rival and row.ratio and row.rival.name not in OWN_FORMS
        if re.match(pattern, f"{row.suite}: {row.job}")
    ]
