// A convex Loss with no constraint, on tall and sparse X, such as a table with categories. A sample of the
// rows would hold too few of a rare level to show its curvature, and the second derivative of all the rows
// costs only a few passes.
#pragma once

#include "solver/newton/path.hpp"

namespace bestlin {

// Leaves the path unsolved if this method does not suit it, or its columns are dependent.
void solve_on_sparse_rows(NewtonPath& path, const Settings& settings);

}  // namespace bestlin
