#pragma once

#include "bestlin/sufficient_statistics.hpp"
#include "objective/factor_sums.hpp"

namespace bestlin {

// As open_dataset().
std::unique_ptr<RowSums> open_sums(const SufficientStatistics& sums, const CommonOptions& options,
                                   bool shifted);

}  // namespace bestlin
