// With a root of the Hessian for X, the step is a small least-squares problem, which the linear solvers take.
#include "solver/rescue/quadratic_step.hpp"

#include "constraints/projections.hpp"
#include "constraints/stacked.hpp"
#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "objective/local_rows.hpp"
#include "solver/linear.hpp"
#include "solver/rescue/multipliers.hpp"

namespace bestlin {
namespace {

constexpr Index kMostIterations = 5000;

Vec least_squares_in(const Constraint& set, const Mat& x, const Vec& y, const Vec& start) {
  const Data data{MatrixView::dense(x.data(), x.rows(), x.cols(), Order::column_major), {y.data(), y.size()}};
  LocalRows rows = open_rows(data, 1, false);
  Options options;
  options.fit_intercept = false;
  Settings settings;
  settings.tol = 1e-13;
  settings.max_iter = kMostIterations;
  Fit warm;
  warm.model.columns = nonzero_rows(start);
  warm.model.coef = pick_rows(start, warm.model.columns);
  const Fit fit = std::move(solve_linear(Objective::of(rows, {0}, options)[0], {{set}}, settings, &warm)[0]);
  return spread_rows(fit.model.coef, fit.model.columns, x.cols());
}

// R and y of ‖R step − y‖², with the targets one after another.
std::pair<Mat, Vec> as_least_squares(const Curvature& curvature, const Mat& neg_gradient, bool is_tied) {
  std::vector<std::pair<Mat, Mat>> blocks;
  Index rows = 0;
  for (Index t = 0; t < neg_gradient.cols(); t += is_tied ? neg_gradient.cols() : 1) {
    const Hessian& run = curvature.runs[std::min(t, count(curvature.runs) - 1)];
    blocks.emplace_back(run.root(), run.whiten(is_tied ? neg_gradient : neg_gradient.col(t)));
    rows += run.rank();
  }
  std::pair<Mat, Vec> whole{Mat::Zero(rows, neg_gradient.size()), Vec(rows)};
  Index row = 0;
  for (Index b = 0; b < count(blocks); ++b) {
    const auto& [root, whitened] = blocks[b];
    whole.first.block(row, b * root.cols(), root.rows(), root.cols()) = root;
    whole.second.segment(row, root.rows()) = whitened;
    row += root.rows();
  }
  return whole;
}

// The coefficients that the set reads, which minimise ‖x (point − start) − y‖² / 2 and any penalty.
Vec solve_in_set(const Problem& problem, const Indices& covered, const Mat& x, const Vec& y, const Vec& start,
                 StepMethod method) {
  const Index targets = problem.targets.size();
  const double weight = problem.objective.weight();
  const auto set = count(covered) < problem.covered ? problem.traits.on(covered).set : problem.set;
  const Proximal proximal = [&](const Vec& point, double step) -> Vec {
    Mat shaped = point.reshaped(count(covered), targets);
    project_all(*set, shaped, step * weight);
    return shaped.reshaped();
  };
  if (x.rows() == 0) return proximal(start, 1e100);
  if (problem.rate() == 0) {
    // A set that does not bind has the free minimum, which no conditioning keeps out of reach.
    const Vec free = start + least_norm_solution(x.transpose(), y);
    if (free.allFinite() && proximal(free, 0) == free) return free;
  }
  const auto flat = method == StepMethod::active_set ? stacked(*set, count(covered), targets) : nullptr;
  if (!flat)
    return by_multipliers(x, y, start, proximal, set->couples_targets() ? start.size() : count(covered));
  const double scale =
      std::sqrt(size_product(x.rows()) / weight);  // A penalty grows with the number of rows.
  return least_squares_in(*flat, scale * x, scale * (y + times(x, start)), start);
}

}  // namespace

Mat quadratic_step(const Problem& problem, const Indices& variables, const Mat& coef, const Mat& neg_gradient,
                   const Curvature& curvature, StepMethod method) {
  const Indices covered = filtered(variables, [&](Index v) { return v < problem.covered; });
  const bool is_tied = problem.loss != nullptr && problem.loss->ties_targets;
  const auto [root, whitened] = as_least_squares(curvature, neg_gradient, is_tied);
  const Indices in_set = where(coef.size(), [&](Index i) { return i % coef.rows() < count(covered); });
  // The loss sees neither an intercept beside risk sets, nor a change in every class at once.
  const bool has_idle_last = is_tied || (problem.loss != nullptr && problem.loss->is_survival);
  const Index end = coef.size() - (!has_idle_last ? 0 : is_tied ? coef.rows() : 1);
  const Indices outside = where(end, [&](Index i) { return i % coef.rows() >= count(covered); });

  // The unconstrained variables are regressed out by an orthogonal factorisation.
  Mat right(root.rows(), count(in_set) + 1);
  right << pick_columns(root, in_set), whitened;
  const Mat fixed = pick_columns(root, outside);
  const Vec lengths = fixed.colwise().norm();
  RankSplit split{{}, {}, {}, {}, {}, Mat(0, right.cols()), right};
  if (fixed.size() > 0 && lengths.maxCoeff() > 0)
    split = split_by_rank(fixed, (lengths.array() > 0).select(1e-14 * lengths, 1.0), right);

  Vec goal = coef.reshaped();
  Vec step = Vec::Zero(count(in_set));
  if (!in_set.empty()) {
    const Vec units = pick_rows(problem.units, covered).col(0).replicate(coef.cols(), 1);
    Mat x = split.left.leftCols(count(in_set));
    for (Index i = 0; i < x.cols(); ++i) {
      // What they leave of a column that they explain is rounding.
      const bool is_idle =
          problem.is_constant(covered[i % count(covered)]) || x.col(i).norm() <= 1e-13 * right.col(i).norm();
      x.col(i) *= is_idle ? 0.0 : 1 / units[i];
    }
    const Vec start = pick_rows(goal, in_set).cwiseProduct(units);
    const Vec found =
        solve_in_set(problem, covered, x, split.left.rightCols(1), start, method).cwiseQuotient(units);
    step = found - pick_rows(goal, in_set);
    for (Index i = 0; i < count(in_set); ++i) goal[in_set[i]] = found[i];
  }
  const Vec follow = split.solution.rightCols(1) - times(split.solution.leftCols(step.size()), step);
  for (Index i = 0; i < follow.size(); ++i) goal[outside[split.independent[i]]] += follow[i];
  Mat shaped = goal.reshaped(coef.rows(), coef.cols());
  // Nothing holds a row's mean over the classes where the set is indifferent, and a norm of groups is least
  // at 0.
  const bool centres_all = problem.traits.groups != nullptr || problem.traits.method == Method::least_squares;
  auto free = shaped.bottomRows(coef.rows() - (centres_all ? 0 : count(covered)));
  if (is_tied) free.colwise() -= Vec(free.rowwise().mean());
  return shaped;
}

}  // namespace bestlin
