"""`L1Ball` on the wide and correlated workloads, against lasso solvers at an equal duality gap.

The radius is the ℓ1 norm of the lasso's solution, so everyone seeks the same coefficients, and
one formula gives everyone's gap.
"""

from collections.abc import Iterator
from itertools import product

from bench import accuracy, workloads
from bench.fits import measure_fit
from bench.peers import lasso
from bench.results import Check, Row, on_this_processor
from bench.settings import Settings
from bestlin import BestLinearModel, L1Ball

WORKLOADS = ("wide", "correlated")
# Shares of the penalty at which every coefficient is zero.
PENALTIES = {"light": 0.2, "heavy": 0.05}
# bestlin's default tolerance, and the one that is usual among the peers.
GAPS = {"1e-8": workloads.ORDERS, "1e-4": (workloads.COLUMN_MAJOR,)}
TARGET = 3.0


def run(settings: Settings) -> Iterator[Row]:
    for workload, (name, share), (gap, orders) in product(WORKLOADS, PENALTIES.items(), GAPS.items()):
        jobs = {f"{workload}, {name}, {order}, gap {gap}": order for order in orders}
        if wanted := {job: order for job, order in jobs.items() if settings.wants(job)}:
            yield from _compare(workload, wanted, share, float(gap), settings)


def _compare(
    workload: str, jobs: dict[str, str], share: float, gap: float, settings: Settings
) -> Iterator[Row]:
    problem = workloads.dense(workload, settings.seed)
    penalty = share * lasso.max_penalty(problem)
    model = BestLinearModel(L1Ball(lasso.exact_radius(problem, penalty)), tol=gap)
    for job, order in jobs.items():
        problem = workloads.dense(workload, settings.seed, order)
        ours = measure_fit("bestlin", model, problem, settings)
        reached = accuracy.lasso_gap(problem, penalty, model.coef_, model.intercept_)
        peers = lasso.measure_peers(problem, penalty, gap, settings)
        notes = [f"{len(model.support_)} nonzeros"]
        notes += [f"{peer.name}'s gap {peer_gap:.0e}" for peer, peer_gap in peers]
        checks = [Check("gap", reached, at_most=gap)]
        yield Row(
            job,
            ours,
            [peer for peer, _ in peers],
            on_this_processor(TARGET),
            checks=checks,
            note=", ".join(notes),
        )
