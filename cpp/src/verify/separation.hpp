// Tells a minimum from a tail of the loss, along which the gains are as small and the steps stay long.
#pragma once

#include "verify/column_copy.hpp"
#include "verify/verdict.hpp"

namespace bestlin {

constexpr double kFarMove = 0.25;  // Along an exponential tail, each of Newton's steps is about 1.

// Takes the rows that a step moves far out of `counts`, since they may lose their curvature on the way.
// Returns whether there were any that still counted.
bool leave_out_far_rows(const Mat& moves, Mat& counts);
constexpr int kMostLeavings = 8;  // Each shows the next step on the rows that are left.

// Records whether the loss falls for ever along some combination of the copy's variables at these positions.
void look_for_tails(const Problem& problem, const ColumnCopy& copy, const Indices& positions, const Mat& coef,
                    Verdict& verdict);

// For a fit that has come to no finding: settles whether there is a minimum, as far as that can be told.
void decide_tails(const Problem& problem, Verdict& verdict);

}  // namespace bestlin
