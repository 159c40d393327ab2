// How far a model can be trusted.
#include "api/entry.hpp"
#include "api/results.hpp"
#include "api/settings.hpp"
#include "api/verified.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

Settings settings_for_one_target(const RowSums& rows, const Options& options) {
  require(rows.targets() == 1, "y has ", rows.targets(), " targets; give one at a time.");
  return checked_settings(rows, options);
}

}  // namespace

std::pair<Result, Posterior> posterior_rows(RowSums& rows, double level, const Options& options) {
  const Settings settings = settings_for_one_target(rows, options);
  const std::vector<Objective> objectives = Objective::of(rows, {0}, options);
  const Objective& objective = objectives[0];
  require(objective.weight() >= volume(objective.fixed_rank() + 3), "The posterior needs ",
          objective.fixed_rank() + 3, " or more rows, and there are ", objective.weight(),
          ". Weights count as fewer rows the more unequal they are, and frequencies as their sum.");
  Posterior posterior = sample_posterior(objective, level, options, settings);
  Fit average;
  average.model = posterior.average;
  Result result = result_of(objective, average, options);
  result.report.passes = rows.passes();
  return {std::move(result), std::move(posterior)};
}

std::pair<Result, Covariance> covariance_rows(RowSums& rows, CovarianceRequest request,
                                              const Options& options) {
  const Unconstrained any;
  const Settings settings = settings_for_one_target(rows, options);
  const std::vector<Objective> objectives = Objective::of(rows, {0}, options);
  std::vector<Fit> fits = solve(objectives[0], {{any}}, options, settings);
  verify_fits(objectives[0], {{any}}, fits, settings);
  const Fit& fit = fits[0];
  request.sampling.is_poisson = options.loss == LossKind::poisson;
  request.separates_some =
      !fit.has_minimum && fit.null && (!settings.loss->can_separate() || fit.rss > 1e-7 * fit.null->rss);
  return {result_of(objectives[0], fit, options),
          covariance_of(objectives[0], sequence(0, rows.features()), fit.model, settings.loss, request)};
}

std::vector<SplitTest> test_on_subsets(RowSums& rows, std::vector<SplitTest> tests, CovarianceRequest request,
                                       const Options& options) {
  request.sampling.is_poisson = options.loss == LossKind::poisson;
  run_split_tests(rows, tests, request, options, settings_for_one_target(rows, options));
  return tests;
}

}  // namespace bestlin
