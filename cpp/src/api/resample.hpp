// Fitting one model to all the rows and to subsets of them, for stability() and the tests after selection.
#pragma once

#include "bestlin/stability.hpp"
#include "linalg/types.hpp"

namespace bestlin {

// It speaks of the features that are reported, whatever Recoding the fits use.
class Resampler {
 public:
  Resampler(const Dataset& data, const Constraint& constraint, const ResamplingOptions& options);

  Result fit_all_rows() const;
  // For each subset, the features, or atoms, that any target uses. The fits share their passes over X.
  std::vector<Indices> chosen_on(const std::vector<Indices>& subsets);
  bool has_converged() const { return has_converged_; }  // On every subset so far.

 private:
  const Dataset& data_;
  const Constraint& constraint_;
  const std::optional<Recoding>& recoding_;
  Options options_;
  bool has_converged_ = true;
};

std::vector<RowSet> as_row_sets(const std::vector<Indices>& subsets);

}  // namespace bestlin
