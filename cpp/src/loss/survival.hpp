// What describes a survival model, beside its coefficients. The rows are in risk_order().
#pragma once

#include "bestlin/result.hpp"
#include "loss/outcomes.hpp"

namespace bestlin {

// Gives times that differ only by rounding the least of their values. They are finite, and in any order.
void tie_times(VecRef times);

// Ties the times and the entry times together, and checks that each row that counts enters before it leaves.
void prepare_times(Outcomes& outcomes);

// With Efron's treatment of ties, like the loss.
std::vector<Hazard> baseline_hazard(Outcomes outcomes, const Mat& u);

// Harrell's: of the pairs within a stratum whose order is known, the weighted share that the risks get right.
double concordance(const Outcomes& outcomes, const Vec& risks);

}  // namespace bestlin
