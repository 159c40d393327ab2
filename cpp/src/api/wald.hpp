// The figures of a model with no constraint and no ridge.
#pragma once

#include "api/within.hpp"

namespace bestlin {

// Sets the fit, its coefficients, and either an obstacle or all that follows from the covariance.
void add_wald_tests(const WeightedData& weighted, const InferenceOptions& options, Inference& found);

// The same for such a copy, whose features are then those of `found`. `options` are for the data that it is a
// copy of. `leaves_out` makes robust errors HC3, or CR3, under every loss.
void add_wald_tests(const Within& within, const InferenceOptions& options, bool leaves_out, Inference& found);

// Makes every figure NaN.
void clear_figures(Index features, Inference& found);

// The coefficients, and last the intercept.
std::vector<double> coefficient_run(const Result& fit);

}  // namespace bestlin
