// Student's t distribution, for any positive degrees of freedom. With infinitely many it is the normal.
#pragma once

namespace bestlin {

// The probability of a statistic at least this far from 0. It keeps its relative precision in the far tail.
double two_sided_p_value(double statistic, double freedom);

// The statistic whose p-value is `error`.
double critical_value(double error, double freedom);

}  // namespace bestlin
