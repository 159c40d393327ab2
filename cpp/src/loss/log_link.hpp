// What the losses with the log link share.
#pragma once

#include "loss/outcomes.hpp"

namespace bestlin {

void exponentiate(MatRef u);

// Throws unless y is never negative, and each target is somewhere positive.
void require_counts(const Outcomes& outcomes, const char* loss, const char* kind);

// The intercepts that make the means add up to y's sum.
Vec log_rates(const Outcomes& outcomes);

}  // namespace bestlin
