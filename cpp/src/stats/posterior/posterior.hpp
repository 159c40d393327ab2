// The posterior over sparse linear models, under the prior of evidence.hpp.
#pragma once

#include "solver/task.hpp"
#include "stats/posterior/credible_sets.hpp"

namespace bestlin {

struct Posterior {
  Vec inclusion;
  Model average;
  std::vector<CredibleSet> sets;
  // The largest standard error of an inclusion, from the spread between the chains.
  double sampling_error = 0;
  double share_at_limit = 0;  // Of the samples, at the largest support that is allowed.
  Index sweeps = 0;
};

// For least squares on one target.
Posterior sample_posterior(const Objective& objective, double level, const Options& options,
                           Settings settings);

}  // namespace bestlin
