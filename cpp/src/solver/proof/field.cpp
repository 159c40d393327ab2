#include "solver/proof/field.hpp"

#include "solver/proof/dual_bound.hpp"
#include "solver/working_set.hpp"

namespace bestlin {

Indices contenders(const Objective& objective, Index target, Index k, double ridge, const Solution& start,
                   double& bound) {
  constexpr Index kFewest = 500;  // Up to here the whole Gram matrix is cheap.
  constexpr Index kLargestSet = 4000;
  constexpr Index kRelaxingRounds = 200;
  Indices columns = filtered(objective.free_columns(), [&](Index j) { return !objective.is_constant(j); });
  if (ridge == 0 || count(columns) <= kFewest || k == 0) return columns;
  const double bar = start.value * (1 - kProofTolerance / 2);
  WorkingSet set(objective, {target, target + 1});
  set.add(start.columns);
  Vec beta = start.beta;
  Vec pulls = objective.correlation().col(target).cwiseAbs();
  double threshold = 0;
  while (set.size() < kLargestSet && set.add_best(pulls, 128 + set.size() / 2, threshold * ridge) > 0) {
    extend_all({&set});
    beta.conservativeResizeLike(Vec::Zero(set.size()));
    const Quadratic& quadratic = set.quadratic();
    const Mat gram = quadratic.gram + ridge * Mat::Identity(set.size(), set.size());
    Relaxation{gram, quadratic.correlation.col(0), quadratic.total, ridge, k}.improve(beta, threshold, bar,
                                                                                      kRelaxingRounds);
    const Residual residual = objective.residual(set.columns(), beta, target);
    const double error = 4 * quadratic.rounding.correlation(beta) + quadratic.rounding.target;
    pulls = residual.descent.col(0).cwiseAbs();
    const double base = residual.rss + 2 * beta.dot(pick_rows(residual.descent, set.columns()).col(0));
    const DualBound dual(base - 2 * error * (beta.lpNorm<1>() + std::sqrt(residual.rss)),
                         (pulls.array() + error).square() / ridge, k);
    bound = std::max(bound, std::min(dual.value, bar));
    columns = filtered(std::move(columns), [&](Index j) { return dual.with(j) <= bar; });
    if (count(columns) <= kFewest / 4) break;
  }
  columns = joined(std::move(columns), start.columns);
  sort_unique(columns);
  return columns;
}

void drop_copies(Node& root, const Contest& contest) {
  const auto is_copy = [&](Index j, Index i) {
    const double entry = root.gram(i, j);
    if (entry * entry < (1 - 1e-10) * root.gram(i, i) * root.gram(j, j) || root.gram(i, i) == 0) return false;
    // The Gram matrix cannot tell a copy from a column whose small difference is real.
    return !contest.regress({root.open[i], root.open[j]}, {}).dependent.empty();
  };
  const Indices copies = where(root.size(), [&](Index j) {
    for (Index i = 0; i < j; ++i) {
      if (is_copy(j, i)) return true;
    }
    return root.gram(j, j) == 0;
  });
  for (auto j = copies.rbegin(); j != copies.rend(); ++j) {
    root.move_to_end(*j);
    root.drop_last();
  }
}

}  // namespace bestlin
