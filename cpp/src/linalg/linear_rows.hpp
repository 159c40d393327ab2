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

  void add(const Vec& values, double low, double high) {
    Row& row = rows_.emplace_back(Row{{}, low, high});
    for (Index j = 0; j < values.size(); ++j) {
      if (values[j] != 0) row.entries.push_back({j, values[j]});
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
