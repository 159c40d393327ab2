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

// The share of the loss that is left at this size which columns outside the fit could explain, where they
// plainly matter and only their small units or large weights hold them back.
double share_held_back(const Objective& objective, const Constraint& sized, const Options& options,
                       Settings settings);

}  // namespace bestlin
