#include "solver/convex/smooth.hpp"

#include "linalg/products.hpp"

namespace bestlin {

Smooth::Smooth(const Objective& of, Indices on, Range targets, double ridge)
    : objective(&of),
      columns(std::move(on)),
      correlation(pick_rows(of.correlation(targets), columns)),
      extra(ridge * of.shrinkages(columns)),
      scale(of.scales(columns)),
      rounding(of.rounding(targets)),
      penalty_unit(of.penalty_unit()),
      origin_neg_gradient_(correlation),
      origin_value_(of.total(targets)) {}

Smooth::Smooth(const WorkingSet& set, Range targets, double ridge)
    : Smooth(set.objective(), set.columns(), targets, ridge) {
  gram = &set.quadratic().gram;
}

Smooth::Smooth(const Objective& of, Range targets, double ridge)
    : Smooth(of, of.free_columns(), targets, ridge) {}

Smooth::Smooth(const Mat& of, Indices on, Vec ridge, Vec scales, double weight)
    : columns(std::move(on)),
      gram(&of),
      extra(std::move(ridge)),
      scale(std::move(scales)),
      penalty_unit(weight) {}

Mat Smooth::curvature_times(const Mat& beta) const {
  checkpoint();
  if (gram != nullptr) return times_sparse(*gram, beta) + extra.asDiagonal() * beta;
  return pick_rows(objective->products(columns, beta), columns) + extra.asDiagonal() * beta;
}

void Smooth::anchor(const Mat& beta, const Residual& residual) {
  anchor(beta, pick_rows(residual.neg_gradient, columns) - extra.asDiagonal() * beta,
         residual.rss + extra.dot(beta.rowwise().squaredNorm()));
}

void Smooth::anchor(const Mat& beta, Mat neg_gradient, double value) {
  origin_ = beta;
  origin_neg_gradient_ = std::move(neg_gradient);
  origin_value_ = value;
  rounding.length = std::sqrt(origin_value_);
}

Mat Smooth::start_of(const Solution& solution) const {
  if (solution.columns.empty()) return Mat::Zero(size(), correlation.cols());
  std::unordered_map<Index, Index> rows;
  for (Index i = 0; i < count(solution.columns); ++i) rows[solution.columns[i]] = i;
  Mat beta = Mat::Zero(size(), correlation.cols());
  for (Index j = 0; j < size(); ++j) {
    const auto found = rows.find(columns[j]);
    if (found != rows.end()) beta.row(j) = solution.beta.row(found->second);
  }
  return beta;
}

void Smooth::store(Mat beta, Solution& solution) const {
  const Indices used = nonzero_rows(beta);
  solution.columns = pick(columns, used);
  solution.beta = count(used) == size() ? std::move(beta) : pick_rows(beta, used);
}

}  // namespace bestlin
