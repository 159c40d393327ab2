// Sums for least squares from z-scores and a correlation matrix R, after Zou, Carbonetto, Wang and Stephens
// (2022). The scores s = z √(n / (z² + n − 2)) have the mean R b, where b is √n times the standardised
// coefficients. Their covariance is about R if that is the study's own, and otherwise λI + φR.
#pragma once

#include "objective/factor_sums.hpp"

namespace bestlin {

struct StudySums {
  CrossProducts products;
  Indices conflicts;  // Their signs are reversed in the products.
};

// `reference_samples` is 0 unless R is known to come from other samples.
StudySums sums_of_study(const Vec& z, const ConstMatRef& correlations, double samples,
                        double reference_samples);

}  // namespace bestlin
