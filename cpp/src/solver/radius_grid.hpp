#pragma once

#include "solver/solve.hpp"

namespace bestlin {

// Rising radii, from a ball that explains almost nothing to one that no longer binds.
std::vector<double> choose_radii(const Objective& objective, const NormBall& family, const Options& options,
                                 Settings settings);

}  // namespace bestlin
