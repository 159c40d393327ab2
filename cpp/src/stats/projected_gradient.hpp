#pragma once

#include "bestlin/pgd.hpp"
#include "objective/row_sums.hpp"

namespace bestlin {

// pgd() on any rows. They must have no shift.
Trace pgd_rows(RowSums& rows, const Constraint& constraint, const PgdOptions& options);

}  // namespace bestlin
