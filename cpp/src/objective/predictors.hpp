// What needs a linear predictor on all of a row set's rows at once.
#pragma once

#include "objective/row_sums.hpp"

namespace bestlin {

// Throws unless the rows hold the kind of outcome that the loss needs.
void check_outcomes(const RowSums& rows, const Loss* loss);

// For each probe, its u as the one column of x, and its target's outcomes.
std::vector<Gathered> gather_predictors(RowSums& rows, const std::vector<Probe>& probes);

// The probes, with their loss's parameter filled in: the best for each.
std::vector<Probe> with_parameters(RowSums& rows, std::vector<Probe> probes);

// The sum of those parameters, for the probes of one model.
double total_scale(RowSums& rows, std::vector<Probe> probes);

}  // namespace bestlin
