// The sampling covariance of a fit with no constraint, for one target: the inverse information, or the
// sandwich (White, 1980; for Cox, Lin and Wei, 1989) with the HC3 correction (MacKinnon and White, 1985).
#pragma once

#include "bestlin/inference.hpp"
#include "stats/inference/dependence.hpp"
#include "stats/inference/design_effect.hpp"

namespace bestlin {

struct CovarianceRequest {
  Errors errors = Errors::classical;
  Sampling sampling{};
  Indices blocks{};             // Subsets that divide the rows, so that only one is copied at a time.
  bool separates_some = false;  // Whether the fit is near a limit in which some rows, not all, are exact.
  Dependence dependence{};
  const FixedEffects* effects = nullptr;  // Those that were taken out of the rows.
  bool leaves_out = false;                // Whether robust errors are HC3, or CR3, under every loss.
};

// The matrices have a row for each column, and a last one for the intercept.
struct CovarianceFactors {
  Mat root;        // Times its transpose, it is the covariance.
  Mat subtracted;  // The root of what comes off that, for two-way clusters.
  Mat unknown;     // The directions of which the data say nothing. An entry that is only rounding is 0.
  Vec errors;      // NaN where the data cannot give one.
  Vec effective_clusters;  // Empty without clusters.
  double freedom = 0;
  double dispersion = 1;  // For least squares, the variance of the noise at weight 1.
  bool is_robust = false;
  bool is_exact = false;  // Whether the model leaves only rounding errors.
  bool is_limit = false;  // Whether the directions in which such a fit runs off are among the unknown ones.
};

bool needs_robust_errors(const Objective& objective, const Model& model, const Loss* loss,
                         const CovarianceRequest& request);

// `columns` rise, and hold the model's. It is their unshrunk fit.
CovarianceFactors covariance_of(const Objective& objective, const Indices& columns, const Model& model,
                                const Loss* loss, const CovarianceRequest& request);

}  // namespace bestlin
