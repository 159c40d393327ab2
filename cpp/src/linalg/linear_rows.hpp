#pragma once

#include "linalg/types.hpp"

namespace bestlin {

// Constraints low ≤ aᵀx ≤ high, with the nonzeros of each a.
class LinearRows {
 public:
  struct Entry {
    Index column;
    double value;
  };
  struct Row {
    std::vector<Entry> entries;
    double low;
    double high;

    double times(const Vec& x) const {
      double sum = 0;
      for (const Entry& entry : entries) sum += entry.value * x[entry.column];
      return sum;
    }
    // Σ |a x|: what the rounding errors in times() are a share of.
    double magnitude(const Vec& x) const {
      double sum = 0;
      for (const Entry& entry : entries) sum += std::abs(entry.value * x[entry.column]);
      return sum;
    }
  };

  // The rows of matrix[:, columns] diag(factors).
  void add(const ConstMatRef& matrix, const Indices& columns, const Vec& factors, const Vec& low,
           const Vec& high) {
    const Index first = size();
    for (Index i = 0; i < matrix.rows(); ++i) rows_.push_back({{}, low[i], high[i]});
    for (Index j = 0; j < count(columns); ++j) {
      for (Index i = 0; i < matrix.rows(); ++i) {
        if (const double value = matrix(i, columns[j]); value != 0)
          rows_[first + i].entries.push_back({j, value * factors[j]});
      }
    }
  }
  void add_bound(Index column, double low, double high) {
    if (low > -kInfinity || high < kInfinity) rows_.push_back({{{column, 1.0}}, low, high});
  }

  Index size() const { return count(rows_); }
  const Row& operator[](Index row) const { return rows_[row]; }

  // Σ weight × a
  Vec combined(const Vec& weights, Index columns) const {
    Vec sum = Vec::Zero(columns);
    for (Index i = 0; i < size(); ++i) {
      for (const Entry& entry : rows_[i].entries) sum[entry.column] += weights[i] * entry.value;
    }
    return sum;
  }

 private:
  std::vector<Row> rows_;
};

}  // namespace bestlin
