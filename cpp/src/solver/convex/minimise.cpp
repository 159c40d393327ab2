#include "solver/convex/methods.hpp"

namespace bestlin {

bool run_methods(const Smooth& loss, const Region& region, Mat& beta, Budget& budget, Cholesky& face) {
  if (loss.gram == nullptr || !region.is_convex())
    return accelerated_gradient(loss, region, beta, budget, budget.limit);
  if (region.traits().faces) {
    // Where most coefficients are free, a few gradient steps cost less than the first factorisation.
    constexpr Index kSmall = 256;
    const bool starts_by_gradient =
        loss.size() > kSmall && region.traits().method != Method::sparse_convex && !loss.is_anchored();
    return (starts_by_gradient && accelerated_gradient(loss, region, beta, budget, 300)) ||
           active_set(loss, region, beta, budget, budget.limit / 50 + 20 * loss.size(), face);
  }
  return accelerated_gradient(loss, region, beta, budget, 500) ||
         alternate_directions(loss, region, beta, budget, budget.limit * 2 / 5) ||
         accelerated_gradient(loss, region, beta, budget, budget.limit / 10);
}

void minimise(const Smooth& loss, const Traits& constraint, Mat beta, Budget budget, Solution& solution,
              Cholesky* face) {
  const Region region(constraint, loss);
  // Projecting a feasible point again would disturb its small coefficients.
  if (!loss.is_anchored()) beta = region.project(beta);
  Cholesky own;
  const bool converged =
      loss.size() == 0 || run_methods(loss, region, beta, budget, face != nullptr ? *face : own);
  const Mat neg_gradient = loss.neg_gradient(beta);
  solution.penalty = region.penalty(beta);
  solution.multiplier = region.multiplier(beta, neg_gradient);
  solution.value = loss.value(beta, neg_gradient) + 2 * solution.penalty;
  solution.status = !converged                 ? Status::stopped
                    : constraint.set->convex() ? Status::optimal
                                               : Status::stationary;
  solution.gap = loss.size() == 0 ? 0.0 : region.gap(beta, neg_gradient);
  if (solution.gap && loss.size() > 0) *solution.gap += region.hidden(beta, neg_gradient);
  // The loss is itself a bound, since the minimum is not negative.
  if (solution.gap)
    solution.gap = std::min(*solution.gap,
                            solution.value - loss.left(beta, neg_gradient) / 2 + loss.rounding.value(beta));
  if (solution.gap) solution.gap = std::max(*solution.gap, 0.0);
  solution.iterations += budget.used;
  loss.store(std::move(beta), solution);
}

}  // namespace bestlin
