// Regressions on the indicators of some categorical columns, whose Gram matrix may be too large to form.
#pragma once

#include "objective/objective.hpp"

namespace bestlin {

class Absorber {
 public:
  static constexpr double kError = kIndicatorError;

  // Each list holds the indicators of one column.
  Absorber(const Objective& objective, const std::vector<Indices>& lists, double ridge);

  const Indices& columns() const { return columns_; }

  struct Solved {
    Mat values;
    bool has_converged = true;
  };
  // Solves (G + the ridge term) values = right, on columns(). One list needs no pass over X.
  Solved solve(const Mat& right) const;

 private:
  Mat solve_blocks(const Mat& right) const;

  const Objective& objective_;
  Indices columns_;
  Vec extra_;
  std::vector<std::shared_ptr<const Nuisance>>
      blocks_;  // One for each list, or one for all if they are short.
};

}  // namespace bestlin
