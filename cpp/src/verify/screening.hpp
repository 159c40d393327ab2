// Safe screening (El Ghaoui, Viallon and Rabbani 2012; Fercoq, Gramfort and Salmon 2015), so that checking a
// lasso costs its nonzeros and not all the columns.
//
// Let a fit be within ε of the minimum on some columns, and no row's curvature above L. Then no column's
// gradient there differs from the fit's own by more than its length times √(2 L ε). If that leaves every
// other column short of the level, the minimum on those columns is the minimum on all.
#pragma once

#include "verify/problem.hpp"

namespace bestlin {

struct ScreenRequest {
  const Traits* traits;
  double ridge;  // Times the baseline's unit.
  Probe probe;   // The fit.
};

struct Screen {
  Indices columns;  // Rising. No other is needed, if the excess on these is at most `allowance`.
  double allowance = 0;
  // As RowSums::gradients() gives them. For a column that is not listed, it may be a bound on the size.
  Vec sums;

  Slope slope(const Problem& problem) const;
};

bool can_screen(const Objective& objective, const Traits& traits, const Loss* loss);

// Those that are not on record share one pass.
std::vector<Screen> screen_columns(const Objective& objective, const std::vector<ScreenRequest>& requests,
                                   double tol);

}  // namespace bestlin
