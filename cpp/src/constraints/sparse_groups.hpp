#pragma once

#include "constraints/traits.hpp"

namespace bestlin {

// Sparse, where several coefficients count once: those of a column for all the classes, or for all its
// levels.
class SparseGroups final : public Constraint {
 public:
  struct ColumnGroups {
    Indices of_features;
    bool are_levels = false;  // Whether no row has a nonzero in two features of one group.
    bool are_shared = false;  // By the targets.
  };

  SparseGroups(Index k, ColumnGroups column_groups, SideConditions conditions);
  void project(Coefficients point) const override;
  void state_traits(Traits& traits) const override;
  bool couples_targets() const override { return column_groups_.are_shared; }

 private:
  bool is_plain() const;

  Index k_;
  ColumnGroups column_groups_;
  SideConditions conditions_;
  Index column_group_count_;
  Index largest_ = 0;
};

// The set that counts these groups, if the constraint is a Sparse for which they matter; otherwise null.
std::unique_ptr<Constraint> in_column_groups(const Constraint& constraint,
                                             SparseGroups::ColumnGroups column_groups, const Indices& kept);

}  // namespace bestlin
