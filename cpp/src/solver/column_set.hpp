#pragma once

#include <unordered_map>

#include "objective/objective.hpp"

namespace bestlin {

// The columns on which a search solves; never a kept one. It only grows, so positions stay valid.
class ColumnSet {
 public:
  explicit ColumnSet(const Objective& objective) : objective_(&objective) {}

  const Objective& objective() const { return *objective_; }
  const Indices& columns() const { return columns_; }
  Index size() const { return count(columns_); }
  bool is_whole() const { return size() + count(objective_->kept()) == objective_->features(); }
  bool contains(Index column) const { return positions_.count(column) > 0; }
  Indices positions_of(const Indices& columns) const;

  void add(const Indices& columns);
  // Adds up to `quota` outside columns that score highest, above `floor`. Returns how many.
  Index add_best(Vec scores, Index quota, double floor);
  // The same for whole groups.
  Index add_best_groups(Vec scores, const Indices& groups, Index quota, double floor);
  // Either, as `groups` is null or not, with the quota and the result counted in columns.
  Index add_best_column_groups(Vec scores, const Indices* groups, Index columns, double floor);

 private:
  const Objective* objective_;
  Indices columns_;
  std::unordered_map<Index, Index> positions_;
};

}  // namespace bestlin
