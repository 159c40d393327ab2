"""`L1Ball` on the wide and correlated workloads, against lasso solvers at an equal duality gap.

The radius is the ℓ1 norm of the lasso's solution, so everyone seeks the same coefficients, and
one formula gives everyone's gap.
"""

from collections.abc import Iterator
from functools import cache, partial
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
    for workload in WORKLOADS:
        wanted = {
            job: (share, float(gap), order)
            for (name, share), (gap, orders) in product(PENALTIES.items(), GAPS.items())
            for order in orders
            if settings.wants(job := f"{workload}, {name}, {order}, gap {gap}")
        }
        if wanted:
            yield from _compare(workload, wanted, settings)


def _compare(workload: str, wanted: dict[str, tuple[float, float, str]], settings: Settings) -> Iterator[Row]:
    by_columns = workloads.dense(workload, settings.seed)
    top, radius_at = lasso.max_penalty(by_columns), cache(partial(lasso.exact_radius, by_columns))
    jobs = [lasso.Job(share * top, gap, order) for share, gap, order in wanted.values()]
    for name, job, peers in zip(wanted, jobs, lasso.measure_peers(workload, jobs, settings), strict=True):
        problem = workloads.dense(workload, settings.seed, job.order)
        model = BestLinearModel(L1Ball(radius_at(job.penalty)), tol=job.gap)
        ours = measure_fit("bestlin", model, problem, settings)
        reached = accuracy.lasso_gap(problem, job.penalty, model.coef_, model.intercept_)
        notes = [f"{len(model.support_)} nonzeros"]
        notes += [f"{peer.name}'s gap {peer_gap:.0e}" for peer, peer_gap in peers]
        yield Row(
            name,
            ours,
            [peer for peer, _ in peers],
            on_this_processor(TARGET),
            checks=[Check("gap", reached, at_most=job.gap)],
            note=", ".join(notes),
        )
