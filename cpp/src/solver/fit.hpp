#pragma once

#include "objective/baseline.hpp"
#include "objective/objective.hpp"
#include "solver/task.hpp"

namespace bestlin {

// A model in the data's units. Its status, loss and has_minimum are a solver's opinion, which serves in a
// fold; verify_fits() replaces them before a user sees them, and adds the gap.
struct Fit {
  Model model;
  Mat atoms;
  Status status = Status::optimal;
  double rss = 0;
  bool rss_is_rough = false;  // Whether it is a difference of much larger numbers.
  double penalty = 0;         // The ridge term and any penalty, on the scale of the RSS.
  std::optional<double> gap;
  std::optional<Index> rank;
  Vec variance_factors;
  Index iterations = 0;
  std::optional<double> alpha;
  bool has_minimum = true;
  // On any subset's RSS and ridge term. Infinity stands for this fit's own.
  std::optional<double> lower_bound;

  // The intercept-only fit, where that is not the one of least squares.
  struct Null {
    double rss;
    double least;  // What it and this fit's RSS both leave out of twice the loss.
    double observations;
  };
  std::optional<Null> null;

  // Whether there is a minimum, and it stopped short of that.
  bool fell_short() const { return status == Status::stopped && has_minimum; }
};

inline Fit::Null null_fit_of(const Baseline& baseline) {
  return {baseline.value, baseline.least, baseline.observations};
}

// Takes the task's solution.
Fit in_data_units(const Objective& objective, Range targets, Task& task);
Solution as_warm_start(const Objective& objective, const Fit& fit);

// The fits of consecutive targets, as one.
Fit join_targets(std::vector<Fit> parts);

// One target's share of a fit, as far as the model goes.
Fit model_of_target(const Fit& fit, Index target);

double ridge_penalty(const Objective& objective, const Model& model, double ridge);
// What a Penalty on the free columns adds to the loss; 0 for any other constraint.
double norm_penalty(const Objective& objective, const Model& model, const Traits& on_free);
// The coefficients of the free columns, as a constraint reads them.
Mat as_constrained(const Objective& objective, const Model& model);

}  // namespace bestlin
