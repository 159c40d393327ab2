// The span of some columns, which is regressed out of the others (the Frisch-Waugh-Lovell theorem).
#pragma once

#include <memory>

#include "linalg/types.hpp"

namespace bestlin {

class Objective;

// Each form has its own W, with W Wᵀ the inverse of its columns' Gram matrix. So whiten(a)ᵀ whiten(b) is the
// inner product of what the columns explain of two vectors, where a and b are their products with the
// columns.
class Nuisance {
 public:
  virtual ~Nuisance() = default;

  const Indices& columns() const { return columns_; }
  virtual Index rank() const = 0;
  // About the largest factor by which whiten() lengthens an error.
  virtual double amplification() const = 0;

  virtual Mat whiten(const Mat& products) const = 0;        // Wᵀ products
  virtual Mat coefficients(const Mat& whitened) const = 0;  // W whitened
  Mat solve(const Mat& products) const { return coefficients(whiten(products)); }

 protected:
  explicit Nuisance(Indices columns) : columns_(std::move(columns)) {}

 private:
  Indices columns_;
};

// Any independent columns, from the inverse of a triangular factor of their rows.
std::shared_ptr<const Nuisance> dense_nuisance(Indices columns, Mat inverse_factor);

// The rest are in the objective's coordinates, and take its ridge term.
// Columns that are either far from dependent or exactly so, as indicators are: from their Gram matrix.
std::shared_ptr<const Nuisance> gram_nuisance(const Objective& objective, Indices columns, double ridge);
// The indicators of one categorical column. It needs no pass over X, and memory only for a few vectors.
std::shared_ptr<const Nuisance> one_hot_nuisance(const Objective& objective, Indices levels, double ridge);

// The long runs among these columns that are indicators of which no row has two, the longest first.
std::vector<Indices> find_one_hot_runs(const Objective& objective, const Indices& columns);

// In what a regression on indicators leaves of a unit column's variance.
constexpr double kIndicatorError = 1e-10;

}  // namespace bestlin
