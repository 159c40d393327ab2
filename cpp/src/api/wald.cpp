#include "api/wald.hpp"

#include <cmath>
#include <limits>

#include "api/call.hpp"
#include "api/panel.hpp"
#include "api/resample.hpp"
#include "api/results.hpp"
#include "api/settings.hpp"
#include "api/verified.hpp"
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

// The numbers of the rows, in the order in which they are gathered. The Cox loss has one of its own.
Indices gathered_order(const WeightedData& weighted, const Options& options) {
  if (options.loss != LossKind::cox || weighted.data().local() == nullptr)
    return nonzero_rows(weighted.weights());
  Data numbered = *weighted.data().local();
  const Vec numbers = Vec::NullaryExpr(numbered.X.rows, [](Index i) { return size_product(i); });
  numbered.X = MatrixView::dense(numbers.data(), numbers.size(), 1, Order::column_major);
  const Vec order = open_dataset(numbered, {}, false)->gather({{0, {0}}})[0].x;
  return {order.begin(), order.end()};
}

struct WaldFit {
  Result fit;
  Covariance covariance;
  Vec effective_clusters;
  Indices cluster_counts;
};

// The caller's `request` has what the options do not: any effects, and whether rows are left out.
WaldFit fit_with_covariance(const WeightedData& weighted, const InferenceOptions& given,
                            CovarianceRequest request) {
  const bool is_least_squares = given.loss == LossKind::squared;
  Options options = static_cast<const Options&>(given);
  options.keep.clear();
  // The information is taken at the fit, so a loose tolerance would show in the errors.
  if (!is_least_squares) options.tol = std::min(options.tol, 1e-12);
  const bool are_dependent = !given.clusters.empty() || given.lags;
  const bool needs_rows =
      !is_least_squares || given.errors == Errors::robust || !weighted.counts_rows() || are_dependent;
  const std::vector<Indices> blocks = needs_rows ? copied_blocks(weighted, options) : std::vector<Indices>();
  const Call call(weighted.data().with_row_sets(as_row_sets(blocks)), options);
  RowSums& rows = call.rows();
  require(!are_dependent || fits_in_a_copy(weighted.data(), rows.features()), "clusters and lags hold ",
          rows.rows(), " rows of ", rows.features(),
          " terms, which is above the limit of 500 million numbers; absorb the columns of many levels.");
  const Unconstrained any;
  const Settings settings = checked_settings(rows, options);
  const std::vector<Objective> objectives = Objective::of(rows, {0}, options);
  std::vector<Fit> fits = solve(objectives[0], {{any}}, options, settings);
  verify_fits(objectives[0], {{any}}, fits, settings);
  const Fit& fit = fits[0];
  request.errors = given.errors;
  request.sampling = {weighted.counts_rows(), options.loss == LossKind::poisson};
  request.blocks = sequence(1, count(blocks) + 1);
  request.separates_some =
      !fit.has_minimum && fit.null && (!settings.loss->can_separate() || fit.rss > 1e-7 * fit.null->rss);
  if (are_dependent) request.dependence = Dependence(given, gathered_order(weighted, options));
  const CovarianceFactors factors =
      covariance_of(objectives[0], sequence(0, rows.features()), fit.model, settings.loss, request);
  WaldFit found{result_of(objectives[0], fit, options),
                {as_vector(factors.errors), as_vector(factors.root), as_vector(factors.subtracted),
                 as_vector(factors.unknown), factors.freedom,
                 is_least_squares || are_dependent ? request.dependence.freedom(factors.freedom) : kInfinity,
                 factors.dispersion * (is_least_squares ? weighted.given_weight() : 1.0), factors.is_robust,
                 factors.is_exact, factors.is_limit},
                factors.effective_clusters,
                {}};
  found.fit.has_offset = weighted.data().has_offset();
  for (const Indices& way : request.dependence.clusters) found.cluster_counts.push_back(level_count(way));
  return found;
}

Inference::Obstacle obstacle_to_wald(const Report& report, const Covariance& covariance) {
  using Obstacle = Inference::Obstacle;
  if (covariance.freedom <= 0) return Obstacle::few_rows;
  if (covariance.test_freedom <= 0) return Obstacle::few_clusters;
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

void add_tests(const WeightedData& weighted, const InferenceOptions& options,
               const CovarianceRequest& request, Inference& found) {
  auto [fit, covariance, effective_clusters, cluster_counts] =
      fit_with_covariance(weighted, options, request);
  found.fit = std::move(fit);
  found.coef = coefficient_run(found.fit);
  found.cluster_counts = std::move(cluster_counts);
  found.obstacle = obstacle_to_wald(found.fit.report, covariance);
  if (found.obstacle != Inference::Obstacle::none) return;
  std::copy(effective_clusters.begin(), effective_clusters.end(), found.effective_clusters.begin());
  const double freedom = covariance.test_freedom;
  const double critical = critical_value(1 - options.level, freedom);
  for (Index j = 0; j < count(found.coef); ++j) {
    const double error = covariance.standard_errors[j];
    if (!(error > 0)) continue;
    found.std_error[j] = error;
    found.p_value[j] = two_sided_p_value(found.coef[j] / error, freedom);
    found.lower[j] = found.coef[j] - critical * error;
    found.upper[j] = found.coef[j] + critical * error;
  }
  if (options.loss == LossKind::squared && options.errors != Errors::robust && request.effects == nullptr) {
    const double variance = weighted.counts_rows()
                                ? covariance.dispersion / weighted.given_weight()
                                : unweighted_rss(weighted.data(), found.fit, options) / covariance.freedom;
    found.noise = Inference::Noise{variance, critical};
  }
  found.covariance = std::move(covariance);
}

}  // namespace

std::vector<double> coefficient_run(const Result& fit) {
  std::vector<double> run = fit.coef;
  run.push_back(fit.intercept.at(0));
  return run;
}

void clear_figures(Index features, Inference& found) {
  for (auto* run :
       {&found.coef, &found.std_error, &found.p_value, &found.lower, &found.upper, &found.effective_clusters})
    run->assign(features + 1, kNoFigure);
}

void add_wald_tests(const WeightedData& weighted, const InferenceOptions& options, Inference& found) {
  add_tests(weighted, options, {}, found);
}

void add_wald_tests(const Within& within, const InferenceOptions& options, bool leaves_out,
                    Inference& found) {
  found.obstacle = within.obstacle();
  if (found.obstacle != Inference::Obstacle::none) return;
  CovarianceRequest request;
  request.effects = within.effects();
  request.leaves_out = leaves_out;
  clear_figures(within.weighted().data().columns(), found);
  add_tests(within.weighted(), within.restated(options), request, found);
  found.dropped_rows = within.dropped_rows();
  // Nothing is left of a column that the effects hold, and a coefficient of 0 would pass for an estimate.
  for (Index j = 0; j < count(found.coef) && within.effects() != nullptr; ++j) {
    if (found.coef[j] == 0 && std::isnan(found.std_error[j])) found.coef[j] = kNoFigure;
  }
}

Covariance covariance(const Dataset& data, const InferenceOptions& options) {
  require(data.targets() == 1, "y has ", data.targets(), " targets; give one at a time.");
  require(options.ridge == 0 && options.activation == Activation::identity && !options.filled_rows &&
              options.absorb.empty(),
          "covariance takes no ridge, activation, filled_rows or absorb; leave them out, or call inference.");
  const Session session(options.threads, options.poll);
  const WeightedData weighted(data, options.weights_are_counts);
  check_panel(weighted, options);
  return fit_with_covariance(weighted, options, {}).covariance;
}

}  // namespace bestlin
