// Projected gradient descent on the extended matrix [X 1], step by step.
#pragma once

#include <functional>
#include <vector>

#include "bestlin/constraint.hpp"
#include "bestlin/dataset.hpp"
#include "bestlin/options.hpp"

namespace bestlin {

/// Here n is the sum of the weights.
enum class StepRule {
  automatic,       ///< Backtracking: with full batches the loss never rises.
  fixed,           ///< PgdOptions::step.
  subgaussian,     ///< 1 / n.
  subexponential,  ///< 1 / ((n + p) log³(n + p)).
};

struct Iterate {
  Index iteration;
  Span coef;
  Span intercept;
  double loss;
};

struct PgdOptions : CommonOptions {
  StepRule step_rule = StepRule::automatic;
  double step = 0.0;
  Index iterations = 100;    ///< With batches, each iteration is one sweep over the shuffled rows.
  Index batch_size = 0;      ///< 0 takes all rows at every step.
  std::vector<double> init;  ///< Zero if empty. With a dictionary, the atoms' weights.
  std::function<bool(const Iterate&)> callback;  ///< Called after each iteration. Return true to stop.
};

/// One row for each iterate, the start included. A row of `coefs` holds one target after another.
struct Trace {
  Index features = 0;
  Index targets = 0;
  std::vector<double> coefs;
  std::vector<double> intercepts;
  std::vector<double> losses;
};

/// Throws std::invalid_argument if the iteration diverges.
BESTLIN_API Trace pgd(const Dataset& data, const Constraint& constraint, const PgdOptions& options = {});

}  // namespace bestlin
