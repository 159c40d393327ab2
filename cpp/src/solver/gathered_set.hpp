#pragma once

#include "runtime/thresholds.hpp"
#include "solver/column_set.hpp"

namespace bestlin {

// A set of columns with a copy of their values, for losses whose curvature changes with every step.
class GatheredSet : public ColumnSet {
 public:
  using ColumnSet::ColumnSet;

  // The columns of the copy: the kept ones, and then the set's.
  Indices layout() const { return joined(objective().kept(), columns()); }
  Gathered& rows() { return rows_; }

  // How many numbers the copies that are in use at one time may hold: 256 MB, or X's size up to 2 GB.
  static double room(const RowSums& rows) { return threshold(std::clamp(rows.stored(), 3.2e7, 2.5e8), 1500); }

 private:
  friend void gather_all(const std::vector<GatheredSet*>& sets);
  void append(Gathered fresh, const Indices& columns);

  Gathered rows_;
};

// Copies the sets' new columns, in one sweep over the rows that they share.
void gather_all(const std::vector<GatheredSet*>& sets);

}  // namespace bestlin
