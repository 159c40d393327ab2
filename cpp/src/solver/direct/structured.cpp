// Sets that are least squares in other coordinates.
#include "constraints/views.hpp"
#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "linalg/svd.hpp"
#include "solver/direct/direct.hpp"

namespace bestlin {

Mat symmetric_product(const Mat& directions, const Mat& curved) {
  const Mat product = transposed_times(directions, curved);
  return (product + product.transpose()) / 2;
}

Solution reduce_rank(const Objective& objective, const LeastSquares& unconstrained, Index rank) {
  Solution solution = unconstrained.solution;
  const Indices free =
      where(count(solution.columns), [&](Index i) { return !objective.is_kept(solution.columns[i]); });
  const bool had_kept = count(free) < count(solution.columns);
  solution.columns = pick(solution.columns, free);
  solution.beta = pick_rows(solution.beta, free);
  solution.rank.reset();
  solution.variance_factors.resize(0);
  if (rank >= std::min(objective.targets(), count(free))) return solution;
  // The leading principal axes of the fitted values keep the most of the fit (Izenman 1975).
  Mat fitted = unconstrained.fitted;
  if (had_kept && fitted.size() > 0)
    fitted = times(objective.factor(solution.columns, {0, 0}).x, solution.beta);
  const bool is_squared = fitted.size() == 0;
  if (is_squared)
    fitted = symmetric_product(solution.beta, pick_rows(objective.correlation(), solution.columns));
  const Svd axes = thin_svd(compress_rows(std::move(fitted)));
  if (rank >= axes.values.size()) return solution;
  solution.beta =
      times(times(solution.beta, axes.right.leftCols(rank)), axes.right.leftCols(rank).transpose());
  const Vec lost = axes.values.tail(axes.values.size() - rank);
  solution.value += is_squared ? lost.sum() : lost.squaredNorm();
  if (is_squared && Rounding::kGram * axes.values[0] > 1e-8 * solution.value)
    solution.status = Status::stopped;
  return solution;
}

void solve_subspace(Smooth loss, Range targets, Task& task, const Settings& settings) {
  // A basis that is orthonormal for the unit-norm columns adds nothing to the Gram matrix's condition.
  const Mat in_units = orthonormal_basis(pick_rows(as_matrix(*task.traits->directions), loss.columns));
  const Mat directions = orthonormal_basis(loss.scale.asDiagonal() * in_units, 0);
  const Mat curved = directions.cols() > 0 ? loss.curvature_times(directions) : directions;
  const Mat reduced = symmetric_product(directions, curved);
  // A trace of damping stands in for rank decisions; repeating the solve takes its bias out again.
  const double damping =
      32 * loss.rounding.gram * std::max(1.0, reduced.size() > 0 ? reduced.diagonal().maxCoeff() : 0.0);
  const Cholesky factor(reduced, Vec::Constant(reduced.rows(), damping), damping / 4);
  const double growth = factor.size() > 0 ? factor.inverse_transposed().squaredNorm() : 0.0;
  Solution& solution = task.solution;
  solution.iterations = 1;
  Mat beta = Mat::Zero(loss.size(), targets.size());
  Mat neg_gradient = loss.correlation;
  // The first round trusts the Gram matrix. The others start from what the rows say.
  for (int round = 0; round < 5; ++round) {
    const Mat right = transposed_times(directions, neg_gradient);
    Mat weights = Mat::Zero(right.rows(), right.cols());
    for (int step = 0; step < 4; ++step) weights += factor.solve_spread(right - times(reduced, weights));
    const double gain = weights.cwiseProduct(right).sum();
    const double unsolved =
        right.size() > 0 ? (right - times(reduced, weights)).lpNorm<Eigen::Infinity>() : 0.0;
    beta += times(directions, weights);
    neg_gradient -= times(curved, weights);
    solution.value = loss.value(beta, neg_gradient);
    loss.store(beta, solution);
    // Along a direction far flatter than the damping, a step gains only a small part of what is there.
    const double value = std::max(solution.value, 0.0);
    const double doubt =
        round == 0 ? std::pow(loss.noise(beta), 2) * growth + loss.rounding.value(beta) : gain;
    const bool is_minimum = (doubt <= std::max(settings.tol, 1e-14) * value &&
                             unsolved <= 1e-11 * std::sqrt(value) + loss.noise(beta)) ||
                            (round > 0 && loss.objective->rounding(targets).is_perfect(value / 100));
    solution.status = is_minimum ? Status::optimal : Status::stopped;
    if (is_minimum) return;
    loss.anchor(beta, loss.objective->residual(solution.columns, solution.beta, targets.begin));
    neg_gradient = loss.neg_gradient(beta);
  }
}

}  // namespace bestlin
