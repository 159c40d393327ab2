// Where columns separate the outcomes of some rows, those are fitted exactly in the limit, and the other rows
// still determine the rest of the coefficients (Albert and Anderson, 1984; Geyer, 2009).
#pragma once

#include <functional>
#include <optional>

#include "linalg/types.hpp"

namespace bestlin {

// A loss to second order, in coordinates in which the columns are orthonormal.
struct SecondOrder {
  double value = 0;
  Vec neg_gradient;
  Mat information;
};

// An orthonormal basis of the directions that lose their curvature in the limit, unless that is out of reach.
// `at` expands the loss at a move from the fit. A move as short as `negligible` changes no row by much.
std::optional<Mat> recession_directions(const std::function<SecondOrder(const Vec&)>& at, Index size,
                                        double negligible);

}  // namespace bestlin
