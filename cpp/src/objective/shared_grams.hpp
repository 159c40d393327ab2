#pragma once

#include <map>

#include "design/design.hpp"
#include "objective/row_sums.hpp"

namespace bestlin {

// Answers Gram requests, given each row set's row weights. Where it saves work, rows that belong to the
// same row sets are summed once for all of them. A fold is then a sum of parts, never the whole less a
// part, which would leave rounding noise as the variance of a column that is constant in the fold.
std::vector<Mat> shared_grams(const Design& design, const std::vector<GramRequest>& requests,
                              const std::map<Index, Vec>& weights);

}  // namespace bestlin
