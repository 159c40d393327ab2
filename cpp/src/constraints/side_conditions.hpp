// What follows from Sparse's side conditions alone, before any data is seen.
#pragma once

#include "constraints/traits.hpp"

namespace bestlin {

void check_conditions(const SideConditions& side);
void check_conditions(const SideConditions& side, Index features);

bool are_equal(const SideConditions& a, const SideConditions& b);
SideConditions conditions_on(const SideConditions& side, const Indices& columns);

// Fills in what a set with these conditions and this k has to say.
void state_conditions(const SideConditions& side, Index k, Traits& traits);

struct FirstSupport {
  Indices columns;
  std::string why_none;  // Empty if the columns serve.
};

// As few as possible, and at most k, of the `free` columns whose bounds allow the total.
FirstSupport first_support(const SideConditions& side, Index k, const Indices& free);

// Throws unless the traits say that the set projects.
void project_with_conditions(const SideConditions& side, Index k, VecRef values);

}  // namespace bestlin
