// Scores of candidates under a rule. The caller holds the Session.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "stats/candidates.hpp"
#include "stats/rules.hpp"

namespace bestlin {

// The rows of positive weight.
Index weighted_rows(const Dataset& data);
// The same, or the sum of the weights if they are counts.
double observations_of(const Dataset& data, const ChoiceOptions& options);

// What ChoiceOptions::prepare_fold gives, checked against the data.
std::shared_ptr<const Dataset> prepared_fold(const Dataset& data, const ChoiceOptions& options, Index fold);

// The automatic grid of a family. With `from_empty` it begins with the model that has no columns.
std::vector<GridPoint> automatic_grid(const Dataset& data, const Constraint& family, Index max_k,
                                      bool from_empty, const Options& options);

// As share_held_back(), for the fit of a scored radius or alpha to all the rows.
double held_back_at(const Dataset& data, const CandidateScore& score, Options options);

// Fills in the scores of these constraints and ridges. The options have their folds, if the rule uses any.
// Criteria from two calls compare only if the second is given the first's `row_weight`.
ScoreTable score_candidates(const Dataset& data, std::vector<CandidateScore> candidates,
                            const ChoiceOptions& options, std::optional<double> row_weight = std::nullopt);

}  // namespace bestlin
