// Lassos with thousands of nonzeros on a sparse X, as on text. A Gram matrix of those would dwarf X.
#pragma once

#include "solver/linear.hpp"

namespace bestlin {

bool suits_coordinate_descent(const Objective& objective, const Family& family, const Settings& settings);

void solve_sparse_lassos(const std::vector<const Objective*>& objectives, const Family& family,
                         const Settings& settings, const Sink& sink);

}  // namespace bestlin
