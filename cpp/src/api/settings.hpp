// From the public Options to the solvers' Settings. Bad ones are refused here.
#pragma once

#include "objective/row_sums.hpp"
#include "solver/candidates.hpp"
#include "solver/task.hpp"

namespace bestlin {

// The kept columns, rising.
Indices checked_keep(const Options& options, Index features);

// For a call that takes no constraint.
Settings checked_settings(const RowSums& rows, const Options& options);

Settings checked_settings(const RowSums& rows, const Candidates& candidates, const Options& options);

}  // namespace bestlin
