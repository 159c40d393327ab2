// Reads the loss and its gradient off the rows.
#pragma once

#include "verify/problem.hpp"

namespace bestlin {

struct SlopeRequest {
  const Problem* problem;
  const Mat* coef;
};

// Those that are not on record share one pass, so the problems have one Objective.
std::vector<Slope> slopes_on_rows(const std::vector<SlopeRequest>& requests);

inline Slope slope_on_rows(const Problem& problem, const Mat& coef) {
  return std::move(slopes_on_rows({{&problem, &coef}})[0]);
}

}  // namespace bestlin
