// The sizes of a ball or a penalty that are worth trying.
#pragma once

#include "solver/solve.hpp"

namespace bestlin {

// Rising radii, from a nearly empty model to a nearly unconstrained one.
std::vector<double> choose_radii(const Objective& objective, const Constraint& family, const Options& options,
                                 Settings settings);

// Falling values of alpha, from the least that leaves the model empty.
std::vector<double> choose_alphas(const Objective& objective, const Constraint& family,
                                  const Options& options, Settings settings);

}  // namespace bestlin
