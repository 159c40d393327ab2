// What the solvers are asked, and what they answer.
#pragma once

#include <optional>

#include "bestlin/result.hpp"
#include "constraints/traits.hpp"
#include "design/terms.hpp"
#include "loss/loss.hpp"
#include "objective/rounding.hpp"

namespace bestlin {

// Search, with the cheaper level that cross-validation uses inside its folds.
enum class Effort { fold, fast, automatic, deep };

struct Settings {
  Effort effort = Effort::automatic;
  double tol = 1e-8;
  Index max_iter = 0;
  std::uint64_t seed = 0;
  const Loss* loss = nullptr;
  Monomials monomials{};

  Index limit(Index usual) const { return max_iter > 0 ? max_iter : usual; }
};

// In the objective's coordinates.
struct Solution {
  Indices columns;
  Mat beta;  // columns × targets
  Mat atoms;
  double value = kInfinity;  // Twice the loss: the RSS, the ridge term and twice any penalty.
  double penalty = 0;
  double multiplier = 0;  // For a ball: what a unit more of its radius would gain.
  Status status = Status::stopped;
  bool needs_rows = false;    // For subsets: whether the Gram matrix was too coarse to rank them.
  std::optional<double> gap;  // In units of the loss. It tells a search when to end.
  std::optional<Index> rank;
  Vec variance_factors;  // The diagonal of ([X 1]ᵀ W [X 1])⁻¹, for least squares of full rank.
  Index iterations = 0;
};

// The solution comes in as a warm start, which may be empty.
struct Task {
  const Traits* traits;
  double ridge;
  Solution solution;
};

// The loss on some of the columns: value = total − 2 βᵀ correlation + βᵀ (gram + ridge diag(shrinkage)) β.
struct Quadratic {
  Mat gram;
  Mat correlation;
  Vec shrinkage;
  double total = 0;
  Rounding rounding;
  Vec error_bound;  // For each column, the error in its variance: the Gram matrix's, and its own.
};

}  // namespace bestlin
