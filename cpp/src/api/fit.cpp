#include <utility>

#include "api/call.hpp"
#include "api/entry.hpp"
#include "api/results.hpp"
#include "api/settings.hpp"
#include "api/verified.hpp"
#include "objective/recorded_rows.hpp"
#include "runtime/require.hpp"
#include "solver/proof/proof.hpp"

namespace bestlin {
namespace {

void settle_rss(const Objective& objective, const Loss* loss, Fit& fit) {
  if (std::exchange(fit.rss_is_rough, false)) fit.rss = measure_rss(objective, fit.model, loss).sum();
}

// Passing through unit-norm coordinates may have moved a coefficient at its bound by a rounding error.
void snap_to_bounds(const Faces& faces, const Objective& objective, Model& model) {
  for (Index i = 0; i < count(model.columns); ++i) {
    const Index j = model.columns[i];
    for (const double bound : {faces.lower[j], faces.upper[j]}) {
      for (Index t = 0; t < model.coef.cols() && !objective.is_kept(j); ++t) {
        if (std::abs(model.coef(i, t) - bound) <= 4 * kEpsilon * std::abs(model.coef(i, t)))
          model.coef(i, t) = bound;
      }
    }
  }
}

std::vector<Result> noting_offset(const Dataset& data, std::vector<Result> results) {
  for (Result& result : results) result.has_offset = data.has_offset();
  return results;
}

}  // namespace

std::vector<Result> fit_rows(RowSums& rows, const std::vector<Candidate>& list, const Options& options,
                             bool describe, const Fit* rival) {
  const Candidates candidates(list);
  const double end = seconds_now() + options.time_limit;
  const Settings settings = checked_settings(rows, candidates, options);
  rows.report_passes_to(options.progress);
  RecordedRows recorded(rows, candidates[0].constraint.get().convex());
  const std::vector<Objective> objectives = objectives_for(recorded, {0}, candidates, options, settings);
  const Objective& objective = objectives[0];
  std::vector<Fit> fits = solve(objective, candidates, options, settings);
  if (rival != nullptr) {
    settle_rss(objective, settings.loss, fits[0]);
    if (rival->rss + rival->penalty < (1 - 1e-7) * (fits[0].rss + fits[0].penalty)) fits[0] = *rival;
  }
  note_plain_proofs(objective, candidates, fits);
  if (options.search == Search::exact) prove_all(objective, list, fits, options, settings, end);
  verify_fits(objective, candidates, fits, settings);
  std::vector<Result> results;
  for (Index c = 0; c < count(fits); ++c) {
    Fit& fit = fits[c];
    const Traits& traits = candidates.traits(c);
    if (const auto faces = traits.faces ? traits.faces : traits.bounds; faces && !options.standardize)
      snap_to_bounds(*faces, objective, fit.model);
    results.push_back(result_of(objective, fit, options));
    if (describe) add_description(objective, fit, settings.loss, results.back());
  }
  for (Result& result : results) result.report.passes = rows.passes();
  results[0].feature_sd = feature_sd_of(objective);
  return results;
}

std::vector<Result> best_subsets(const Dataset& data, Index k, Index wanted, const Options& given) {
  const Call call(data, given);
  RowSums& rows = call.rows();
  Options options = given;
  const double end = seconds_now() + options.time_limit;
  require(wanted >= 1 && wanted <= 10'000, "The number of subsets is ", wanted, "; ask for 1 to 10,000.");
  require(rows.targets() == 1, "best_subsets is for one target, and y has ", rows.targets(),
          "; give one at a time.");
  options.search = Search::exact;
  const Sparse size(k);
  require(&CategoryCounter(data, options)(size) == &size,
          "best_subsets cannot take a categorical column of several levels; keep that column, or encode it "
          "yourself.");
  const std::vector<Candidate> candidates{{size, options.ridge}};
  if (wanted == 1 || k == 0) return noting_offset(data, fit_rows(rows, candidates, options, false));
  const Settings settings = checked_settings(rows, candidates, options);
  rows.report_passes_to(options.progress);
  const std::vector<Objective> objectives = Objective::of(rows, {0}, options);
  const Objective& objective = objectives[0];
  std::vector<Result> results;
  const Fit start = std::move(solve(objective, candidates, options, settings)[0]);
  std::vector<Fit> fits = rank_subsets(objective, candidates[0], start, wanted, options, end);
  verify_fits(objective, std::vector<Candidate>(fits.size(), candidates[0]), fits, settings);
  for (const Fit& fit : fits) {
    results.push_back(result_of(objective, fit, options));
    results.back().report.passes = rows.passes();
  }
  results.at(0).feature_sd = feature_sd_of(objective);
  return noting_offset(data, std::move(results));
}

Result fit(const Dataset& data, const Constraint& constraint, const Options& options) {
  const Call call(data, options);
  CategoryCounter counted(data, options);
  return std::move(
      noting_offset(data, fit_rows(call.rows(), {{counted(constraint), options.ridge}}, options, true))[0]);
}

std::vector<Result> fit_path(const Dataset& data,
                             const std::vector<std::reference_wrapper<const Constraint>>& path,
                             const Options& options) {
  const Call call(data, options);
  CategoryCounter counted(data, options);
  std::vector<Candidate> candidates;
  candidates.reserve(path.size());
  for (const Constraint& constraint : path) candidates.push_back({counted(constraint), options.ridge});
  return noting_offset(data, fit_rows(call.rows(), candidates, options, false));
}

}  // namespace bestlin
