// Least squares with no constraint: by Cholesky where that is safe, by an orthogonal factorisation where
// it is not, and by conjugate gradients where neither fits in memory or X is sparse enough to beat them.
#include "linalg/cholesky.hpp"
#include "linalg/products.hpp"
#include "runtime/thresholds.hpp"
#include "solver/direct/ordinary.hpp"

namespace bestlin {
namespace {

constexpr Index kAlwaysNarrow = 1024;  // Its factorisation takes milliseconds.
constexpr Index kWidestGram = 4096;

// How many steps of conjugate gradients cost as much as a factorisation, if that is enough to try them first.
Index steps_to_try(const Objective& objective) {
  const Index p = objective.features();
  const double step = 64 * (objective.rows().stored() + size_product(p + objective.row_count())) *
                      size_product(objective.targets());
  const double steps = size_product(p, p, std::min(p, objective.row_count())) / 3 / step;
  const bool is_sparse = objective.rows().stored() < size_product(objective.row_count(), p) / 8;
  return is_sparse && p > kAlwaysNarrow && steps >= 50 ? static_cast<Index>(std::min(steps, 1e4)) : 0;
}

bool gram_suits(const Objective& objective, double ridge) {
  // Under a ridge, the rows' own Gram matrix is then far smaller.
  constexpr Index kTooNarrowToMatter = 256;
  if (objective.features() > std::max(kTooNarrowToMatter, 2 * objective.row_count())) return false;
  return gram_pays(objective) && (ridge > 0 || objective.row_count() > objective.features());
}

}  // namespace

bool gram_pays(const Objective& objective) {
  const Index p = objective.features();
  return p <= threshold(kAlwaysNarrow, 8) ||
         (p <= threshold(kWidestGram, 20) && p <= 2 * objective.row_count());
}

bool LeastSquaresSolver::wants_gram(const Objective& objective, double ridge) {
  return gram_suits(objective, ridge) && (ridge > 0 || objective.kept().empty()) &&
         steps_to_try(objective) == 0;
}

bool LeastSquaresSolver::is_direct(const Objective& objective) {
  // The factor is dense, so a sparse X must not be much smaller than it.
  const Index height = std::min(objective.row_count(), objective.features());
  return height <= threshold(kWidestGram, 20) &&
         size_product(height, objective.features()) <= std::clamp(2 * objective.rows().stored(), 2e7, 2e8);
}

LeastSquares LeastSquaresSolver::solve(double ridge) {
  if (ridge == 0 && !objective_.kept().empty())
    return LeastSquaresSolver(objective_.without_keep(), nullptr, settings_).solve(0);
  if (const Index steps = steps_to_try(objective_); steps > 0) {
    LeastSquares found = by_conjugate_gradients(objective_, ridge, settings_.tol, steps);
    if (found.solution.status == Status::optimal) return found;
  }
  std::optional<LeastSquares> found;
  if (gram_suits(objective_, ridge)) {
    if (whole_ == nullptr) {
      own_.emplace(objective_, Range{0, objective_.targets()}).add(objective_.free_columns());
      extend_all({&*own_});
      whole_ = &*own_;
    }
    found = by_cholesky(objective_, *whole_, ridge);
  } else if (ridge > 0 && is_direct(objective_)) {
    found = ridge_by_rows(ridge);
  }
  if (found) return std::move(*found);
  const bool can_factor = is_direct(objective_) && (ridge == 0 || gram_pays(objective_));
  return can_factor ? by_orthogonal_factor(objective_, ridge)
                    : by_conjugate_gradients(objective_, ridge, settings_.tol, settings_.limit(20'000));
}

// With few rows, the solution is a combination of them: β = Zᵀ (Z Zᵀ + ridge)⁻¹ y.
std::optional<LeastSquares> LeastSquaresSolver::ridge_by_rows(double ridge) {
  const Indices columns = objective_.varying_columns();
  const Vec to_unit = objective_.shrinkages(columns).cwiseSqrt().cwiseInverse();
  if (!factor_) {
    factor_ = objective_.factor(columns, {0, objective_.targets()});
    factor_->x = scaled_transpose(to_unit, factor_->x);
    row_gram_ = gram_of(factor_->x);
  }
  const Index n = row_gram_.rows();
  const Cholesky factor(row_gram_, Vec::Constant(n, ridge), 1e-9 * row_gram_.trace() / size_product(n + 1));
  if (factor.size() < n) return std::nullopt;
  Mat weights = factor.solve(factor_->y);
  weights += factor.solve(factor_->y - times(row_gram_, weights) - ridge * weights);
  const Mat beta = times(factor_->x, weights);
  Mat fitted(n + beta.rows(), beta.cols());
  fitted << factor_->y - ridge * weights, std::sqrt(ridge) * beta;
  return LeastSquares{as_optimal(objective_, columns, to_unit.asDiagonal() * beta), std::move(fitted)};
}

}  // namespace bestlin
