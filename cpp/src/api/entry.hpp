// The public functions, on any RowSums. The caller holds the Session.
#pragma once

#include "bestlin/bestlin.hpp"
#include "objective/local_rows.hpp"
#include "objective/unseen_levels.hpp"
#include "solver/solve.hpp"
#include "stats/inference/covariance.hpp"
#include "stats/inference/split_tests.hpp"
#include "stats/posterior/posterior.hpp"
#include "stats/projected_gradient.hpp"
#include "stats/weigh.hpp"

namespace bestlin {

// `describe` adds what only fit() reports. A `rival`, for one candidate, is taken if the search does worse.
std::vector<Result> fit_rows(RowSums& rows, const std::vector<Candidate>& candidates, const Options& options,
                             bool describe, const Fit* rival = nullptr);

// `counts_weights` says that a weight is that many rows. If not, their scale means nothing.
std::vector<Weighed> weigh_rows(RowSums& rows, const std::vector<Candidate>& candidates, bool counts_weights,
                                std::optional<double> given_row_weight, const Options& options);

// Fold f trains on subset 2f + 1 and tests on subset 2f + 2.
std::vector<Score> cross_validate_rows(RowSums& rows, const std::vector<Candidate>& candidates, Index folds,
                                       const Options& options, const std::vector<Category>& categories = {});

struct Choices {
  std::vector<Indices> chosen;  // For each subset, the features, or atoms, that any target uses.
  bool converged = true;
};

// Fits the candidate to subsets 1 to `subsets`, with the full search.
Choices choose_on_subsets(RowSums& rows, const Candidate& candidate, Index subsets, const Options& options);

// Radii for a ball, and values of alpha for a penalty.
std::vector<double> grid_rows(RowSums& rows, const Constraint& family, const Options& options);

std::vector<std::vector<Substitute>> substitutes_rows(RowSums& rows, const Indices& support, Index wanted,
                                                      const Options& options);

// Each also gives its model in the data's units: the posterior's average, or the fit with no constraint.
std::pair<Result, Posterior> posterior_rows(RowSums& rows, double level, const Options& options);
std::pair<Result, Covariance> covariance_rows(RowSums& rows, CovarianceRequest request,
                                              const Options& options);

std::vector<SplitTest> test_on_subsets(RowSums& rows, std::vector<SplitTest> tests, CovarianceRequest request,
                                       const Options& options);

}  // namespace bestlin
