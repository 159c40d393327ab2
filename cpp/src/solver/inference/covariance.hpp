// The sampling covariance of a fit with no constraint, for one target.
#pragma once

#include "objective/objective.hpp"

namespace bestlin {

struct CovarianceRequest {
  bool is_robust = false;
  bool counts_weights = false;  // Whether a weight is that many rows, and not a precision.
  Index blocks = 1;             // Subsets 1 to this divide the rows, so that only one is copied at a time.
};

// The matrices have a row for each feature, and a last one for the intercept.
struct Covariance {
  Mat root;     // Times its transpose, it is the covariance.
  Mat unknown;  // The directions of which the data say nothing. An entry that is only rounding is 0.
  double freedom = 0;
  double dispersion = 1;  // For least squares, the variance of the noise at weight 1.
  double pearson = 0;     // Under a Loss, the variance of y over the one that it implies.
  bool is_exact = false;  // Whether the model leaves only rounding errors.
};

Covariance covariance_of(const Objective& objective, const Model& model, const Loss* loss,
                         const CovarianceRequest& request);

}  // namespace bestlin
