#pragma once

#include "solver/column_set.hpp"
#include "solver/task.hpp"

namespace bestlin {

// A set of columns with its Gram matrix. New ones count as members at once, but reach quadratic() only
// through extend().
class WorkingSet : public ColumnSet {
 public:
  WorkingSet(const Objective& objective, Range targets);

  Range targets() const { return targets_; }
  const Quadratic& quadratic() const { return quadratic_; }
  Vec error_bound_of(const Indices& columns) const;  // As in quadratic(), for any columns.
  // The Gram entries of any columns with the members at some positions. Only for rows in memory: it counts no
  // pass, and may be called from any thread.
  Mat cross_gram(const Indices& others, const Indices& positions) const;

  bool has_pending() const { return size() > quadratic_.gram.rows(); }
  GramRequest pending() const { return {objective().row_set(), columns(), size() - quadratic_.gram.rows()}; }
  void extend(Mat block);  // Takes the answer to pending().

 private:
  Range targets_;
  Quadratic quadratic_;
};

// Extends all the sets in one sweep over the rows.
void extend_all(const std::vector<WorkingSet*>& sets);

}  // namespace bestlin
