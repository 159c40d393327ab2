// Fits under a Loss: sends each family to the steps that suit it.
#pragma once

#include "solver/linear.hpp"

namespace bestlin {

void solve_newton(const std::vector<const Objective*>& objectives, const Candidates& candidates,
                  const Options& options, const Settings& settings, const Sink& sink);

}  // namespace bestlin
