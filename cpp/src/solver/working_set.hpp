#pragma once

#include <unordered_map>

#include "objective/objective.hpp"
#include "runtime/parallel.hpp"
#include "solver/task.hpp"

namespace bestlin {

// The columns on which a search solves, with their Gram matrix. It only grows, so positions stay valid.
class WorkingSet {
 public:
  WorkingSet(const Objective& objective, Range targets);

  const Objective& objective() const { return *objective_; }
  Range targets() const { return targets_; }
  const Quadratic& quadratic() const { return quadratic_; }
  const Indices& columns() const { return columns_; }
  Index size() const { return count(columns_); }
  bool is_whole() const { return size() + count(objective_->kept()) == objective_->features(); }
  bool contains(Index column) const { return positions_.count(column) > 0; }
  Indices positions_of(const Indices& columns) const;
  Vec blur_of(const Indices& columns) const;  // As in quadratic(), for any columns.

  // New columns count as members at once, but reach quadratic() only through extend().
  void add(const Indices& columns);
  // Adds up to `quota` outside columns that score highest, above `floor`. Returns how many.
  Index add_best(Vec scores, Index quota, double floor);
  // The same for whole groups.
  Index add_best_groups(Vec scores, const Indices& groups, Index quota, double floor);

  bool has_pending() const { return size() > quadratic_.gram.rows(); }
  GramRequest pending() const { return {objective_->subset(), columns_, size() - quadratic_.gram.rows()}; }
  void extend(Mat block);  // Takes the answer to pending().

 private:
  const Objective* objective_;
  Range targets_;
  Indices columns_;
  std::unordered_map<Index, Index> positions_;
  Quadratic quadratic_;
};

// Extends all the sets in one sweep over the rows.
void extend_all(const std::vector<WorkingSet*>& sets);

}  // namespace bestlin
