// Regressions on the indicators of some categorical columns, whose Gram matrix may be too large to form.
#pragma once

#include "linalg/cholesky.hpp"
#include "objective/objective.hpp"

namespace bestlin {

class Absorber {
 public:
  static constexpr double kError = 1e-10;  // In what a regression leaves of a unit column's variance.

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
  // No row has two levels, so a column's block is a diagonal less a part of low rank. Woodbury inverts it.
  struct Block {
    Index first;
    Vec inverse_diagonal;
    Mat scaled;  // The low-rank part's factor, over the diagonal.
    Cholesky capacitance;
  };

  Mat solve_blocks(const Mat& right) const;

  const Objective& objective_;
  Indices columns_;
  Vec extra_;
  std::optional<Cholesky> factor_;  // Of a small Gram matrix, in place of the blocks.
  std::vector<Block> blocks_;
};

}  // namespace bestlin
