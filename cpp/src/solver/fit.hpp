#pragma once

#include "objective/objective.hpp"
#include "solver/task.hpp"

namespace bestlin {

// A model in the data's units, with what is known of it.
struct Fit {
  Model model;
  Mat atoms;
  Status status = Status::optimal;
  double rss = 0;
  bool rss_is_rough = false;  // Whether it is a difference of much larger numbers.
  double penalty = 0;         // The ridge term, on the scale of the RSS.
  std::optional<double> gap;
  std::optional<Index> rank;
  Vec variance_factors;
  Index iterations = 0;
};

// Takes the task's solution.
Fit in_data_units(const Objective& objective, Range targets, Task& task);
Solution as_warm_start(const Objective& objective, const Fit& fit);

// The fits of consecutive targets, as one.
Fit join_targets(std::vector<Fit> parts);

// One target's share of a fit, as far as the model goes.
Fit model_of_target(const Fit& fit, Index target);

double ridge_penalty(const Objective& objective, const Model& model, double ridge);

}  // namespace bestlin
