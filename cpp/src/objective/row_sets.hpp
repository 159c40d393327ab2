#pragma once

#include "bestlin/dataset.hpp"
#include "linalg/types.hpp"

namespace bestlin {

// How often the set holds each of so many rows.
inline Vec row_counts(const RowSet& set, Index rows) {
  Vec counts = Vec::Constant(rows, set.is_rest ? 1.0 : 0.0);
  for (const Index row : set.rows) counts[row] = set.is_rest ? 0.0 : counts[row] + 1;
  return counts;
}

}  // namespace bestlin
