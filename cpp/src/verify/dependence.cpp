#include "verify/dependence.hpp"

namespace bestlin {
namespace {

constexpr double kRoundingMargin = 64;
constexpr double kDoubleError = 1e-14;  // As a share of a column's length.

// Each variable's length under the curvature, for each target.
Eigen::ArrayXXd curved_lengths(const Curvature& curvature, Index targets) {
  Eigen::ArrayXXd lengths(curvature.runs[0].diagonal().size(), targets);
  for (Index t = 0; t < targets; ++t)
    lengths.col(t) = curvature.runs[t * count(curvature.runs) / targets].diagonal().cwiseSqrt();
  return lengths;
}

// The slope along combinations of the columns that vanish on every row. A fit's own curvature would count
// those too that move only its flat rows.
Eigen::ArrayXXd slope_of_dependence(const Problem& problem, const ColumnCopy& copy, const Indices& variables,
                                    const Curvature& curvature, const Mat& neg_gradient) {
  const auto left_by = [&](const Curvature& even) -> Eigen::ArrayXXd {
    return (neg_gradient - even.step(neg_gradient).explained).cwiseAbs();
  };
  if (problem.loss == nullptr || problem.loss->has_scale) return left_by(curvature);
  CurvatureRequest request;
  for (const Index v : variables) request.positions.push_back(position_in(copy.variables(), v));
  return left_by(
      copy.curvature(copy.at_alone(Mat::Zero(count(copy.variables()), neg_gradient.cols())), request));
}

}  // namespace

Mat forgiven_slope(const Problem& problem, const ColumnCopy& copy, const Indices& variables,
                   const Curvature& curvature, const StepSlopes& slopes) {
  const Indices features = problem.features_of(variables);
  Eigen::ArrayXd errors = Eigen::ArrayXd::Constant(count(variables), kDoubleError);
  errors.head(count(features)) = problem.objective.errors(features);
  const Eigen::ArrayXXd lengths = curved_lengths(curvature, slopes.wanted.cols());
  Eigen::ArrayXXd steepest = slopes.residual_length * lengths;
  // A sharp corner has any curvature, and yet no row's slope is above 2.
  if (problem.loss != nullptr && problem.loss->has_scale) {
    const Vec most = 2 * std::sqrt(problem.objective.weight()) * pick_rows(problem.norms, variables);
    steepest = steepest.min(most.replicate(1, steepest.cols()).array());
  }
  const Eigen::ArrayXXd left = slopes.wanted - slopes.explained;
  Eigen::ArrayXXd allowed = kRoundingMargin * (steepest.colwise() * errors);
  const Eigen::ArrayXXd floor = kRoundingMargin * kDoubleError * steepest;
  // One far entry makes that worst case vast for coarser columns, so they get what their rounding really
  // left. The normal's share is for twins, which a set holds by one slope.
  if ((left.abs().min(allowed) > floor).any()) {
    const Eigen::ArrayXXd normal = (slopes.neg_gradient - slopes.wanted).cwiseAbs();
    const double pull = (lengths > 0).select(normal / lengths, 0.0).maxCoeff();
    allowed = allowed.min(floor + kRoundingMargin * pull * (lengths.colwise() * errors) +
                          2 * slope_of_dependence(problem, copy, variables, curvature, slopes.neg_gradient));
  }
  return left.min(allowed).max(-allowed);
}

}  // namespace bestlin
