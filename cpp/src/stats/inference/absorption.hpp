// Fixed effects, taken out of a copy of the rows so that an ordinary fit can stand in for the one with them.
#pragma once

#include <optional>

#include "objective/fixed_effects.hpp"
#include "objective/row_sums.hpp"

namespace bestlin {

struct Absorption {
  Indices rows;  // The places of those that are left. The others are fitted exactly, in a limit.
  std::optional<FixedEffects> effects;  // Unless none are.
  bool converged = true;
};

// For least squares it regresses the effects out of x and y. Under the logistic or Poisson loss it first fits
// them together with the columns at the places `fitted`. They then become an offset, and are regressed out of
// x at that fit's curvature. So those columns have the same estimates and information as beside indicators.
Absorption absorb_effects(const Labels& labels, const Indices& fitted, const Loss* loss, Gathered& copy);

}  // namespace bestlin
