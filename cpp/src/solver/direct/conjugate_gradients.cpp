// Conjugate gradients (Hestenes and Stiefel 1952) on the normal equations, for all targets at once.
#include "solver/direct/ordinary.hpp"

namespace bestlin {

LeastSquares by_conjugate_gradients(const Objective& objective, double ridge, double tol, Index limit) {
  const Smooth loss(objective, {0, objective.targets()}, ridge);
  // Iterating in the data's units keeps to the row space, which gives the least norm. Ridge needs no such
  // care.
  Vec metric = Vec::Ones(loss.size());
  if (ridge == 0)
    metric = (objective.norms(loss.columns) / objective.norms(loss.columns).maxCoeff()).cwiseAbs2();
  Mat beta = Mat::Zero(loss.size(), objective.targets());
  Mat residual = loss.correlation;
  Mat direction = metric.asDiagonal() * residual;
  const auto is_open = [&](Index t) {
    const Rounding rounding = objective.rounding({t, t + 1});
    const double left =
        objective.total()[t] - beta.col(t).dot(loss.correlation.col(t)) - rounding.value(beta.col(t));
    const double enough = tol / 100 * std::sqrt(std::max(left, 0.0)) + rounding.gram * rounding.length;
    return residual.col(t).lpNorm<Eigen::Infinity>() > enough;
  };
  Index steps = 0;
  Indices open = where(beta.cols(), is_open);
  for (; !open.empty() && steps < limit; ++steps, open = filtered(open, is_open)) {
    const Mat curved = loss.curvature_times(pick_columns(direction, open));
    for (Index i = 0; i < count(open); ++i) {
      const Index t = open[i];
      const double along = direction.col(t).dot(curved.col(i));
      if (!(along > 0)) continue;
      const double before = residual.col(t).cwiseAbs2().dot(metric);
      beta.col(t) += before / along * direction.col(t);
      residual.col(t) -= before / along * curved.col(i);
      direction.col(t) = metric.cwiseProduct(residual.col(t)) +
                         residual.col(t).cwiseAbs2().dot(metric) / before * direction.col(t);
    }
  }
  Solution solution;
  solution.value = loss.value(beta, residual);
  solution.status = open.empty() ? Status::optimal : Status::stopped;
  // The recurrence drifts from the true gradient by the rounding of the largest step.
  if (kEpsilon * beta.norm() > 1e-9 * loss.rounding.length) solution.status = Status::stopped;
  solution.iterations = steps;
  loss.store(std::move(beta), solution);
  return {std::move(solution), {}};
}

}  // namespace bestlin
