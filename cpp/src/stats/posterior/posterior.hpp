// The posterior over sparse linear models, under the prior of evidence.hpp.
#pragma once

#include "bestlin/posterior.hpp"
#include "stats/posterior/spectrum.hpp"

namespace bestlin {

struct PosteriorRequest {
  double observations;  // What the rows are worth.
  double level;
  bool weights_are_counts;
  bool has_background;
  bool has_rows;
  Indices conflicts{};  // No set may rest on these.
  std::optional<Kinship> kinship{};
  std::vector<Range> categories{};  // The indicators of each.
};

// For least squares on one target. The average over the models goes to `average`, and not into the answer.
Posterior sample_posterior(const Objective& objective, const PosteriorRequest& request,
                           const Settings& settings, Model& average);

}  // namespace bestlin
