#include "api/wald.hpp"

#include <cmath>
#include <limits>

#include "api/call.hpp"
#include "api/resample.hpp"
#include "api/results.hpp"
#include "api/settings.hpp"
#include "api/verified.hpp"
#include "bestlin/fit.hpp"
#include "runtime/require.hpp"
#include "runtime/thresholds.hpp"
#include "solver/solve.hpp"
#include "stats/inference/covariance.hpp"
#include "stats/inference/student_t.hpp"

namespace bestlin {
namespace {

constexpr double kNoFigure = std::numeric_limits<double>::quiet_NaN();
constexpr double kEntriesInACopy = 0x1p23;  // 64 MB of the rows at a time.

// Blocks that divide the rows. The Cox loss ties them all together.
std::vector<Indices> copied_blocks(const WeightedData& weighted, const Options& options) {
  const Indices rows = nonzero_rows(weighted.weights());
  const Index features = term_count(weighted.data().columns(), options.degree, options.interaction_only);
  const auto needed =
      1 + static_cast<Index>(size_product(rows.size(), features) / threshold(kEntriesInACopy, 100));
  const Index blocks = options.loss == LossKind::cox ? 1 : std::min(needed, count(rows));
  std::vector<Indices> all;
  for (Index b = 0; b < blocks; ++b)
    all.push_back(slice(rows, {count(rows) * b / blocks, count(rows) * (b + 1) / blocks}));
  return all;
}

Covariance in_runs(const CovarianceFactors& factors, double given_weight, bool is_least_squares) {
  const auto runs = [](const Mat& values) {
    return std::vector(values.data(), values.data() + values.size());
  };
  const Vec errors = Vec::NullaryExpr(factors.root.rows(), [&](Index j) {
    return factors.unknown.row(j).isZero(0) ? Vec(factors.root.row(j)).stableNorm() : kNoFigure;
  });
  return {runs(errors),
          runs(factors.root),
          runs(factors.unknown),
          factors.freedom,
          factors.dispersion * (is_least_squares ? given_weight : 1.0),
          factors.is_robust,
          factors.is_exact,
          factors.is_limit};
}

std::pair<Result, Covariance> fit_with_covariance(const WeightedData& weighted,
                                                  const InferenceOptions& given) {
  const bool is_least_squares = given.loss == LossKind::squared;
  Options options = static_cast<const Options&>(given);
  options.keep.clear();
  // The information is taken at the fit, so a loose tolerance would show in the errors.
  if (!is_least_squares) options.tol = std::min(options.tol, 1e-12);
  const bool needs_rows = !is_least_squares || given.errors == Errors::robust || !weighted.counts_rows();
  const std::vector<Indices> blocks = needs_rows ? copied_blocks(weighted, options) : std::vector<Indices>();
  const Call call(weighted.data().with_row_sets(as_row_sets(blocks)), options);
  RowSums& rows = call.rows();
  const Unconstrained any;
  const Settings settings = checked_settings(rows, options);
  const std::vector<Objective> objectives = Objective::of(rows, {0}, options);
  std::vector<Fit> fits = solve(objectives[0], {{any}}, options, settings);
  verify_fits(objectives[0], {{any}}, fits, settings);
  const Fit& fit = fits[0];
  const bool separates_some =
      !fit.has_minimum && fit.null && (!settings.loss->can_separate() || fit.rss > 1e-7 * fit.null->rss);
  const CovarianceRequest request{given.errors,
                                  {weighted.counts_rows(), options.loss == LossKind::poisson},
                                  sequence(1, count(blocks) + 1),
                                  separates_some};
  Result result = result_of(objectives[0], fit, options);
  result.has_offset = weighted.data().has_offset();
  return {std::move(result), in_runs(covariance_of(objectives[0], sequence(0, rows.features()), fit.model,
                                                   settings.loss, request),
                                     weighted.given_weight(), is_least_squares)};
}

Inference::Obstacle obstacle_to_wald(const Report& report, const Covariance& covariance) {
  using Obstacle = Inference::Obstacle;
  if (covariance.freedom <= 0) return Obstacle::few_rows;
  if (!report.has_minimum && !covariance.is_limit) return Obstacle::separation;
  if (report.status == Status::stopped && report.has_minimum) return Obstacle::stopped;
  return covariance.is_exact ? Obstacle::exact_fit : Obstacle::none;
}

// Of the residuals as they are, which is right both for precisions and for a survey's weights.
double unweighted_rss(const Dataset& data, const Result& fit, const Options& options) {
  const Call call(data, options, false);
  const Mat coef = Eigen::Map<const Vec>(fit.coef.data(), fit.features);
  const Gathered rows = std::move(call.rows().gather({{0, sequence(0, fit.features), coef}})[0]);
  Vec residuals = rows.outcomes.y - rows.x;
  if (rows.outcomes.offset.size() > 0) residuals -= rows.outcomes.offset;
  return (residuals.array() - fit.intercept[0]).square().sum();
}

// Rows × runs: the product of each run with each row's features and a last 1.
Mat along_runs(const MatrixView& X, const std::vector<double>& runs, const Result& fit,
               CommonOptions options) {
  const Eigen::Map<const Mat> all(runs.data(), fit.features + 1, count(runs) / (fit.features + 1));
  if (all.cols() == 0) return Mat(X.rows, 0);
  Result probe = fit;
  probe.has_offset = false;
  probe.coef.resize(fit.features * all.cols());
  Eigen::Map<Mat>(probe.coef.data(), fit.features, all.cols()) = all.topRows(fit.features);
  probe.intercept.assign(all.row(fit.features).begin(), all.row(fit.features).end());
  return Eigen::Map<const Mat>(predict(X, probe, options).data(), X.rows, all.cols());
}

}  // namespace

std::vector<double> coefficient_run(const Result& fit) {
  std::vector<double> run = fit.coef;
  run.push_back(fit.intercept.at(0));
  return run;
}

void add_wald_tests(const WeightedData& weighted, const InferenceOptions& options, Inference& found) {
  auto [fit, covariance] = fit_with_covariance(weighted, options);
  found.fit = std::move(fit);
  found.coef = coefficient_run(found.fit);
  found.obstacle = obstacle_to_wald(found.fit.report, covariance);
  if (found.obstacle != Inference::Obstacle::none) return;
  const bool is_least_squares = options.loss == LossKind::squared;
  const double freedom = is_least_squares ? covariance.freedom : kInfinity;
  const double critical = critical_value(1 - options.level, freedom);
  for (Index j = 0; j < count(found.coef); ++j) {
    const double error = covariance.standard_errors[j];
    if (!(error > 0)) continue;
    found.std_error[j] = error;
    found.p_value[j] = two_sided_p_value(found.coef[j] / error, freedom);
    found.lower[j] = found.coef[j] - critical * error;
    found.upper[j] = found.coef[j] + critical * error;
  }
  if (is_least_squares && options.errors != Errors::robust) {
    const double variance = weighted.counts_rows()
                                ? covariance.dispersion / weighted.given_weight()
                                : unweighted_rss(weighted.data(), found.fit, options) / freedom;
    found.noise = Inference::Noise{variance, critical};
  }
  found.covariance = std::move(covariance);
}

Covariance covariance(const Dataset& data, const InferenceOptions& options) {
  require(data.targets() == 1, "y has ", data.targets(), " targets; give one at a time.");
  require(options.ridge == 0 && options.activation == Activation::identity && !options.filled_rows,
          "covariance takes no ridge, activation or filled_rows; leave them out, or call inference.");
  return fit_with_covariance(WeightedData(data, options.weights_are_counts), options).second;
}

std::vector<double> predict_interval(const MatrixView& X, const Inference& found, Span weights, Span offset,
                                     const CommonOptions& options) {
  constexpr double kLeastUndetermined = 1e-5;  // The directions have length 1, and less is their rounding.
  require(found.noise && found.covariance,
          "predict_interval needs ordinary least squares, with noise to measure, and no Errors::robust.");
  require(weights.size() == 0 || weights.size() == X.rows, "X has ", X.rows, " rows but there are ",
          weights.size(), " weights; give one for each row.");
  const std::vector<double> means = predict(X, found.fit, options, offset);
  const Mat spread = along_runs(X, found.covariance->root, found.fit, options);
  const Mat undetermined = along_runs(X, found.covariance->undetermined, found.fit, options);
  std::vector<double> limits(2 * X.rows, kNoFigure);
  for (Index i = 0; i < X.rows; ++i) {
    require(weights.size() == 0 || weights.data()[i] > 0,
            "The weights must be positive: a row of weight 0 has no bounds.");
    if (!undetermined.row(i).isZero(kLeastUndetermined)) continue;
    const double noise =
        weights.size() > 0 ? found.covariance->dispersion / weights.data()[i] : found.noise->variance;
    const double margin = found.noise->critical_value * std::sqrt(spread.row(i).squaredNorm() + noise);
    limits[i] = means[i] - margin;
    limits[X.rows + i] = means[i] + margin;
  }
  return limits;
}

}  // namespace bestlin
