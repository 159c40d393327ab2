// The rules that score candidates and choose one.
#pragma once

#include <vector>

#include "bestlin/choose.hpp"
#include "stats/averaging.hpp"
#include "stats/weigh.hpp"

namespace bestlin {

constexpr bool uses_folds(Rule rule) { return rule <= Rule::average; }

struct ScoreTable {
  std::vector<CandidateScore> scores;
  std::vector<Weighed> fits;       // For a rule without folds, one for each score.
  std::vector<ModelSum> models{};  // For Rule::average, the sum of each one's folds.
};

// Fills in a candidate's losses from its folds'.
void note_folds(const Score& folds, CandidateScore& score);

// Fills in the losses and the criterion from the fits. `features` are those that are not kept.
void note_criteria(Rule rule, LossKind loss, Index features, Index targets, ScoreTable& table);

// Lower is better.
double cost_of(Rule rule, const CandidateScore& score);

// The held-out loss that rounding alone would give a perfect fit to y.
double rounding_loss(const Dataset& data, LossKind loss);

// Losses within `rounding` of each other tie, and of those that tie the smallest model wins.
Index best_score(Rule rule, const ScoreTable& table, double rounding);

// Whether the sizes that a grid stepped over, beside its best, are worth scoring.
bool wants_every_size(Rule rule, const ScoreTable& table, Index best);

// Whether the constraints are of one class, so that their sizes compare.
bool is_same_kind(const CandidateScore& first, const CandidateScore& second);

}  // namespace bestlin
