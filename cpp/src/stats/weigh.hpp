// How strongly the data favour each of some fits to all the rows.
#pragma once

#include <optional>
#include <vector>

#include "bestlin/selection.hpp"
#include "solver/fit.hpp"
#include "stats/inference/design_effect.hpp"

namespace bestlin {

// What the information criteria need to know of a fit.
struct Weighed {
  Status status;
  double weight;
  double null_loss;
  double loss;
  Index nonzeros = 0;   // Over all targets, outside the kept columns.
  double evidence = 0;  // The log of its posterior odds against the model with none.
  // For a convex Loss: minus twice the log likelihood, but for a constant and with a price for separation,
  // and the count that BIC takes.
  double misfit = 0;
  double observations = 0;
  double row_weight = 1;  // The weight that was taken to be worth one row.
  Fit fit{};
};

// The weight that is worth one row is measured, unless it is given so that the scores compare with those of
// another call.
std::vector<Weighed> weigh_fits(const Objective& objective, const std::vector<Fit>& fits,
                                const std::vector<Candidate>& candidates, const Loss* loss, Sampling sampling,
                                std::optional<double> given_row_weight);

}  // namespace bestlin
