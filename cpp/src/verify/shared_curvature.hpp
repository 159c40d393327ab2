// One Hessian for several neighbours on a path. It gives each row the least curvature that the row has in any
// of them, so it is no more than any one's own, and the bounds that it gives hold for all.
#pragma once

#include "verify/column_copy.hpp"

namespace bestlin {

struct SharedCurvature {
  // The `points` solve problems that differ from this one only in the size of the set. Its loss ties nothing.
  SharedCurvature(const Problem& problem, Indices variables, const std::vector<const Mat*>& points);

  // The variables that any of them uses, and the unconstrained ones.
  static Indices variables_of(const Problem& problem, const std::vector<const Mat*>& points);

  ColumnCopy copy;
  ColumnCopy::Point flattest;
  Curvature curvature;
  Vec largest_entries;
};

}  // namespace bestlin
