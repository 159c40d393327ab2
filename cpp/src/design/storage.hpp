// The kinds of Design. Other layers go through make_design().
#pragma once

#include "design/design.hpp"

namespace bestlin {

// `owner` keeps the memory of a copy alive.
std::unique_ptr<Design> make_dense_design(const MatrixView& X, std::shared_ptr<const void> owner = {});
std::unique_ptr<Design> make_sparse_design(const MatrixView& X, std::shared_ptr<const void> owner = {});
std::unique_ptr<Design> make_monomial_design(std::unique_ptr<Design> base, Monomials monomials);
std::unique_ptr<Design> make_plink_design(const MatrixView& X);
// The columns of both, which have the same rows and no shift. A sketch of `left` must need no write().
std::unique_ptr<Design> make_joined_design(std::unique_ptr<Design> left, std::unique_ptr<Design> right);

// `design` reads the view. Unless that holds bytes, the sketch is blank.
std::unique_ptr<Sketch> make_dense_sketch(const MatrixView& X, const Design& design);

// out += X values, in time that follows the stored entries and not the columns. Refuses NaN and infinity.
void add_sparse_times(const MatrixView& X, const ConstMatRef& values, MatRef out);

inline double median_of_three(const double* values) {
  return std::max(std::min(values[0], values[1]), std::min(std::max(values[0], values[1]), values[2]));
}

}  // namespace bestlin
