// Least squares by Cholesky and by QR, with the solution of least norm where columns are dependent.
#include "linalg/cholesky.hpp"
#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "solver/direct/ordinary.hpp"

namespace bestlin {
namespace {

// Bounds on the diagonal of the inverse Gram matrix, which is the factor by which rounding errors grow.
constexpr double kNeedsRefinement = 1e2;
constexpr double kNeedsPrecision = 1e4;
constexpr double kUnsafe = 1e9;

// Least squares on the independent columns, with the others as combinations of them.
struct Basic {
  Indices independent;
  Indices dependent;
  Mat weights;  // independent × dependent
  double weight_noise = 0;
  Mat beta;
  Mat inverse_transposed;  // Of the independent columns' triangular factor.
};

Vec variance_factors(const Objective& objective, const Basic& basic) {
  const Vec norms = objective.norms(basic.independent);
  const Vec h = basic.inverse_transposed.colwise().squaredNorm();
  Vec factors = spread_rows(h.cwiseQuotient(norms.cwiseAbs2()), basic.independent, objective.features() + 1);
  if (objective.centred()) {
    const Vec means = Vec::NullaryExpr(
        norms.size(), [&](Index i) { return objective.mean(basic.independent[i]) / norms[i]; });
    factors[objective.features()] =
        1 / objective.weight() + times(basic.inverse_transposed, means).squaredNorm();
  }
  return factors;
}

// Of all the solutions with the basic one's fit, the one of least norm in the data's units.
Solution least_norm(const Objective& objective, Basic basic) {
  const Index rank = count(basic.independent);
  Solution solution = as_optimal(objective, basic.independent, basic.beta);
  solution.rank = rank + (objective.centred() ? 1 : 0);
  if (rank == objective.features()) solution.variance_factors = variance_factors(objective, basic);
  if (basic.dependent.empty() || rank == 0) return solution;

  // Left in, noise would let a column on a large scale stand in for an unrelated one on a small scale.
  basic.weights = (basic.weights.array().abs() > basic.weight_noise).select(basic.weights, 0.0);
  const Indices shared = nonzero_rows(basic.weights);
  if (shared.empty()) return solution;
  Indices involved = pick(basic.independent, shared);
  involved.insert(involved.end(), basic.dependent.begin(), basic.dependent.end());
  Mat equations(count(involved), count(shared));
  equations << Mat::Identity(count(shared), count(shared)), pick_rows(basic.weights, shared).transpose();
  Vec norms = objective.norms(involved);
  norms /= norms.maxCoeff();
  const Mat spread =
      norms.asDiagonal() * least_norm_solution(norms.asDiagonal() * equations, pick_rows(basic.beta, shared));
  solution.columns.insert(solution.columns.end(), basic.dependent.begin(), basic.dependent.end());
  solution.beta.conservativeResize(count(solution.columns), Eigen::NoChange);
  for (Index i = 0; i < count(shared); ++i) solution.beta.row(shared[i]) = spread.row(i);
  solution.beta.bottomRows(count(basic.dependent)) = spread.bottomRows(count(basic.dependent));
  return solution;
}

// A small pivot in the Gram matrix leaves eight digits in doubt, so X itself must confirm the dependence.
bool dependence_is_exact(const Objective& objective, const Basic& basic) {
  std::vector<Probe> probes;
  Vec allowed(count(basic.dependent));
  for (Index i = 0; i < count(basic.dependent); ++i) {
    Indices columns = basic.independent;
    columns.push_back(basic.dependent[i]);
    Vec combination(count(columns));
    combination << basic.weights.col(i), -1.0;
    probes.push_back(objective.product_probe(columns, combination));
    objective.centre(probes.back());
    allowed[i] = 1e-12 * combination.lpNorm<1>() + objective.errors(columns).cwiseProduct(combination).norm();
  }
  return probes.empty() || (objective.rows().rss(probes).array() <= allowed.array().square()).all();
}

// With independent rows, the solution of least norm is a combination of them.
std::optional<Mat> by_row_gram(Mat rows, Mat y) {
  rows.transposeInPlace();
  const Vec lengths = rows.colwise().norm();
  if (!(lengths.minCoeff() > 1e-6 * lengths.maxCoeff())) return std::nullopt;
  rows.array().rowwise() /= lengths.transpose().array();
  y.array().colwise() /= lengths.array();
  const Cholesky factor(gram_of(rows), Vec(), 1e-7);
  if (factor.size() < rows.cols() || factor.inverse_transposed().colwise().squaredNorm().maxCoeff() > 1e7)
    return std::nullopt;
  Mat coef = Mat::Zero(rows.rows(), y.cols());
  for (int step = 0; step < 2; ++step) add_times(rows, factor.solve(y - transposed_times(rows, coef)), coef);
  return coef;
}

}  // namespace

Solution as_optimal(const Objective& objective, Indices columns, Mat beta) {
  Solution solution;
  solution.value =
      objective.total().sum() - beta.cwiseProduct(pick_rows(objective.correlation(), columns)).sum();
  solution.columns = std::move(columns);
  solution.beta = std::move(beta);
  solution.status = Status::optimal;
  solution.iterations = 1;
  return solution;
}

std::optional<LeastSquares> by_cholesky(const Objective& objective, const WorkingSet& whole, double ridge) {
  const Quadratic& quadratic = whole.quadratic();
  const Vec extra = ridge * quadratic.shrinkage;
  const Cholesky factor(quadratic.gram, extra, 1e-10);
  Basic basic;
  basic.independent = pick(whole.columns(), factor.members());
  double growth = 1 / ridge;
  if (growth > kUnsafe) {
    basic.inverse_transposed = factor.inverse_transposed();
    growth = factor.size() > 0 ? basic.inverse_transposed.colwise().squaredNorm().maxCoeff() : 0.0;
    // A column's own rounding may be all that it has left, and its precision may be coarser than G's.
    const Vec error_bounds =
        times(basic.inverse_transposed.cwiseAbs2(), pick_rows(quadratic.error_bound, factor.members()));
    if (growth > kUnsafe || (error_bounds.array() > 1e-3).any()) return std::nullopt;
    const Indices skipped = filtered(complement(factor.members(), whole.size()),
                                     [&](Index i) { return !objective.is_constant(whole.columns()[i]); });
    basic.dependent = pick(whole.columns(), skipped);
    basic.weights = factor.solve(pick_block(quadratic.gram, factor.members(), skipped));
    basic.weight_noise = 100 * kEpsilon * growth;
    if ((ridge > 0 && !skipped.empty()) || !dependence_is_exact(objective, basic)) return std::nullopt;
  }
  basic.beta = factor.solve(pick_rows(quadratic.correlation, factor.members()));
  for (int step = 0; step < 4 && growth > kNeedsRefinement; ++step) {
    std::vector<Probe> probes;
    for (Index t = 0; t < objective.targets(); ++t)
      probes.push_back(objective.gradient_probe(basic.independent, basic.beta.col(t), t));
    const Mat neg_gradient =
        pick_rows(objective.ask(probes, ridge == 0 && growth > kNeedsPrecision), basic.independent);
    const Mat correction =
        factor.solve(neg_gradient - pick_rows(extra, factor.members()).col(0).asDiagonal() * basic.beta);
    basic.beta += correction;
    // The next correction would be smaller by the factor that this one was.
    if (correction.norm() <= 1e-8 * basic.beta.norm()) break;
  }
  Mat fitted = factor.forward(pick_rows(quadratic.correlation, factor.members()));
  return LeastSquares{ridge > 0 ? as_optimal(objective, basic.independent, basic.beta)
                                : least_norm(objective, std::move(basic)),
                      std::move(fitted)};
}

LeastSquares by_orthogonal_factor(const Objective& objective, double ridge) {
  const Indices columns = objective.varying_columns();
  const Factor factor =
      with_ridge(objective.factor(columns, {0, objective.targets()}), ridge * objective.shrinkages(columns));
  const Vec errors = objective.errors(columns);
  if (factor.x.size() == 0) return {least_norm(objective, {{}, {}, {}, 0, Mat(0, factor.y.cols()), {}}), {}};
  if (factor.x.rows() < factor.x.cols()) {
    const Vec norms = objective.norms(columns);
    if (const std::optional<Mat> coef = by_row_gram(factor.x * norms.asDiagonal(), factor.y)) {
      Solution solution = as_optimal(objective, columns, norms.asDiagonal() * *coef);
      solution.rank = factor.x.rows() + (objective.centred() ? 1 : 0);
      return {std::move(solution), factor.y};
    }
  }
  RankSplit split = split_by_rank(factor.x, errors, factor.y);
  Basic basic{pick(columns, split.independent), pick(columns, split.dependent), std::move(split.weights), 0,
              std::move(split.solution),        split.inverse.transpose()};
  Solution solution = ridge > 0 ? as_optimal(objective, basic.independent, basic.beta)
                                : least_norm(objective, std::move(basic));
  return {std::move(solution), std::move(split.whitened)};
}

}  // namespace bestlin
