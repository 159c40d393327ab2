// Judging the sums of the first pass.
#pragma once

#include <optional>

#include "objective/row_sums.hpp"

namespace bestlin {

// Throws, naming the cause, if the sums show values that cannot be fitted.
void check_moments(const Moments& moments);

// Σ w (v − mean)², from the sums of v − shift; zero if the values differ only in their last digits.
double spread(double sum, double squares, double shift, double weight);

// Shifts nearer the means, if some are so far off that centring would cancel most digits. That happens where
// the rows that gave the shifts do not count in this row set.
std::optional<Shifts> better_shifts(const Moments& moments, const Shifts& shifts);

}  // namespace bestlin
