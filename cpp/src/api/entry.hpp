// The public functions, on any RowSums. The caller holds the Session.
#pragma once

#include "bestlin/bestlin.hpp"
#include "objective/local_rows.hpp"
#include "objective/unseen_levels.hpp"
#include "solver/solve.hpp"
#include "stats/averaging.hpp"
#include "stats/projected_gradient.hpp"
#include "stats/weigh.hpp"

namespace bestlin {

// `describe` adds what only fit() reports. A `rival`, for one candidate, is taken if the search does worse.
std::vector<Result> fit_rows(RowSums& rows, const std::vector<Candidate>& candidates, const Options& options,
                             bool describe, const Fit* rival = nullptr);

// `counts_weights` says that a weight is that many rows. If not, their scale means nothing.
std::vector<Weighed> weigh_rows(RowSums& rows, const std::vector<Candidate>& candidates, bool counts_weights,
                                std::optional<double> given_row_weight, const Options& options);

// Fold f trains on row set 2f + 1 and tests on row set 2f + 2. Each candidate's models are added to its
// one of the `sums`, if there are any.
std::vector<Score> cross_validate_rows(RowSums& rows, const std::vector<Candidate>& candidates, Index folds,
                                       const Options& options, const std::vector<Category>& categories = {},
                                       ModelSum* sums = nullptr);

// Radii for a ball, and values of alpha for a penalty.
std::vector<double> grid_rows(RowSums& rows, const Constraint& family, const Options& options);

}  // namespace bestlin
