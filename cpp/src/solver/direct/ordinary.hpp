// The methods among which LeastSquaresSolver chooses.
#pragma once

#include "solver/direct/direct.hpp"

namespace bestlin {

// Null if rounding would make it unsafe.
std::optional<LeastSquares> by_cholesky(const Objective& objective, const WorkingSet& whole, double ridge);
LeastSquares by_orthogonal_factor(const Objective& objective, double ridge);
LeastSquares by_conjugate_gradients(const Objective& objective, double ridge, double tol, Index limit);

Solution as_optimal(const Objective& objective, Indices columns, Mat beta);

}  // namespace bestlin
