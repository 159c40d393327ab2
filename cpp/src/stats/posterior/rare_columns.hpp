// A rare column's evidence rests on a few rows, so the normal law overstates it where y is skewed, or 0 and
// 1. It is measured again by the leading term of the empirical saddlepoint test (Bi and others, 2020).
#pragma once

#include "bestlin/posterior.hpp"
#include "stats/posterior/subset_sampler.hpp"

namespace bestlin {

// What the chains found, with β in the coordinates of their density.
struct Findings {
  Vec inclusion;
  Vec beta;
  std::vector<CredibleSet> sets;
};

// Drops the sets that do not stand that test, and scales their columns down. So too for a notable column
// outside the sets. `plain` has the rows, which `density` may have whitened.
void discount_rare_columns(const Objective& plain, bool weights_are_counts, TargetDensity& density,
                           Findings& found);

}  // namespace bestlin
