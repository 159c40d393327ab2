// Columns that help only together. Neither would be drawn alone, so a chain has to start with both.
#pragma once

#include "stats/posterior/subset_sampler.hpp"

namespace bestlin {

// Adds to the reference the pairs that make it likelier. Returns it with a few more that plainly help.
Indices reference_with_pairs(TargetDensity& density, std::uint64_t seed);

}  // namespace bestlin
