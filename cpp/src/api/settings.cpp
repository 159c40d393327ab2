#include "api/settings.hpp"

#include "objective/predictors.hpp"
#include "runtime/require.hpp"
#include "solver/proof/proof.hpp"

namespace bestlin {
namespace {

void check_options(const Options& options) {
  require(options.tol >= 0 && std::isfinite(options.tol), "tol is ", options.tol,
          "; it must be finite and 0 or more.");
  require(options.max_iter >= 0, "max_iter is ", options.max_iter,
          "; it must be positive, or 0 for the solver's own limit.");
  require(options.threads >= 0, "threads is ", options.threads, "; it must be positive, or 0 for all.");
}

void check_ridge(double ridge) {
  require(ridge >= 0 && ridge <= 1e50, "ridge is ", ridge, "; it must be from 0 to 1e50.");
}

Settings settings_of(const RowSums& rows, const Options& options) {
  const Effort effort = options.search == Search::fast   ? Effort::fast
                        : options.search == Search::deep ? Effort::deep
                                                         : Effort::automatic;
  const Loss* loss = loss_of(options);
  check_outcomes(rows, loss);
  require(options.fit_intercept || loss == nullptr || !loss->is_survival,
          "The Cox loss centres its columns, and has no intercept to leave out; leave fit_intercept true.");
  return {effort, options.tol, options.max_iter, options.seed, loss, options};
}

}  // namespace

Indices checked_keep(const Options& options, Index features) {
  Indices keep = options.keep;
  for (const Index column : keep) {
    require(column >= 0 && column < features, "keep lists column ", column,
            "; columns are numbered from 0 to ", features - 1, ".");
  }
  sort_unique(keep);
  return keep;
}

Settings checked_settings(const RowSums& rows, const Options& options) {
  check_options(options);
  checked_keep(options, rows.features());
  check_ridge(options.ridge);
  return settings_of(rows, options);
}

Settings checked_settings(const RowSums& rows, const Candidates& candidates, const Options& options) {
  check_options(options);
  const Indices keep = checked_keep(options, rows.features());
  require(candidates.size() > 0, "There are no candidates; give at least one constraint.");
  for (Index c = 0; c < candidates.size(); ++c) {
    const Candidate& candidate = candidates[c];
    check_ridge(candidate.ridge);
    check_fit(candidates.traits(c), rows.features(), keep, rows.targets());
    if (options.search == Search::exact) require_provable(candidate.constraint, options);
  }
  return settings_of(rows, options);
}

}  // namespace bestlin
