#pragma once

#include <cstdint>

#include "linalg/types.hpp"

namespace bestlin {

// A matrix by compressed columns (CSC), which owns its entries.
struct SparseColumns {
  Indices starts;
  std::vector<std::int32_t> rows;
  std::vector<double> values;

  Index size(Index j) const { return starts[j + 1] - starts[j]; }

  // Calls visit(row, value).
  template <class Visit>
  void for_column(Index j, const Visit& visit) const {
    for (Index k = starts[j], end = starts[j + 1]; k < end; ++k) visit(rows[k], values[k]);
  }

  // Four sums, so that no addition waits for the last.
  double dot(Index j, const Vec& by_row) const {
    const double* right = by_row.data();
    double sums[4] = {};
    Index k = starts[j];
    const Index end = starts[j + 1];
    for (; k + 4 <= end; k += 4) {
      for (int lane = 0; lane < 4; ++lane) sums[lane] += values[k + lane] * right[rows[k + lane]];
    }
    for (; k < end; ++k) sums[0] += values[k] * right[rows[k]];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  void add_to(Index j, double amount, Vec& by_row) const {
    for_column(j, [to = by_row.data(), amount](Index i, double x) { to[i] += amount * x; });
  }
};

}  // namespace bestlin
