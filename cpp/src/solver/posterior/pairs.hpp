// Columns that help only together. Neither would be drawn alone, so a chain has to start with both.
#pragma once

#include "solver/posterior/walk.hpp"

namespace bestlin {

// Adds to the anchor the pairs that make it likelier. Returns it with a few more that plainly help.
Indices anchor_with_pairs(Landscape& land, std::uint64_t seed);

}  // namespace bestlin
