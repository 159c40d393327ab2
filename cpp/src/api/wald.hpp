// The figures of a model with no constraint and no ridge.
#pragma once

#include "api/weighted_data.hpp"
#include "bestlin/inference.hpp"

namespace bestlin {

// Sets the fit, its coefficients, and either an obstacle or all that follows from the covariance.
void add_wald_tests(const WeightedData& weighted, const InferenceOptions& options, Inference& found);

// The coefficients, and last the intercept.
std::vector<double> coefficient_run(const Result& fit);

}  // namespace bestlin
