// The search of a choice's grids: they are scored as far as need be, and then made finer around their best.
#pragma once

#include "api/scoring.hpp"

namespace bestlin {

// A path of sizes can find a subset that a search at its one size misses. So the final fit gets a rival.
struct RefitHints {
  std::optional<Fit> rival;  // The fit that a criterion scored.
  // After folds there is none at hand. These are the counts of a path, and the place of the chosen one.
  std::vector<double> counts;
  Index chosen = 0;
  double doubtful_loss = kInfinity;  // A final fit that is worse than this is worth the cost of that path.
  std::optional<ModelSum> average;   // It stands in for the final fit.
};

// The constraint of a family, at one size of its grid.
std::shared_ptr<const Constraint> member_of(const ModelFamily& family, double size);

// The options have their folds, if the rule uses any.
Comparison search_grids(const Dataset& data, const ChoiceOptions& options);

}  // namespace bestlin
