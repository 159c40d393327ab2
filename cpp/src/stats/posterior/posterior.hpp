// The posterior over sparse linear models, under the prior of evidence.hpp.
#pragma once

#include "bestlin/posterior.hpp"
#include "objective/objective.hpp"
#include "solver/task.hpp"

namespace bestlin {

// For least squares on one target, whose rows are worth so many observations. The average over the models
// goes to `average`, and not into the answer.
Posterior sample_posterior(const Objective& objective, double observations, double level,
                           const Options& options, Settings settings, Model& average);

}  // namespace bestlin
