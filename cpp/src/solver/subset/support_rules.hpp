#pragma once

#include "objective/objective.hpp"
#include "solver/task.hpp"

namespace bestlin {

// Sparse's side conditions, as they apply to one objective. A group is what counts once towards k: a column,
// unless the traits group them.
class SupportRules {
 public:
  SupportRules(const Objective& objective, const Traits& traits, Monomials monomials);

  const Objective& objective() const { return objective_; }
  const SideConditions& side() const { return traits_.side != nullptr ? *traits_.side : none_; }
  const Faces& bounds() const { return bounds_; }

  const Groups& groups() const { return members_; }  // Of the free columns; none unless the traits have them.
  Index column_groups() const { return traits_.groups != nullptr ? members_.count() : objective_.features(); }
  Index column_group_of(Index column) const {
    return traits_.groups != nullptr ? (*traits_.groups)[column] : column;
  }
  Indices columns_of(Index column_group) const;  // Never a kept one.
  Indices divisors(Index column_group) const;    // The groups that it needs.

  // With the rest of their groups, and those that they need. Rising, and less any that are kept.
  Indices completed(const Indices& columns) const;
  // The support to start from with no better one in hand.
  Indices first_columns(Index k) const;

  // A rough ranking of the groups, by the negative gradient at a fit that uses the `support`.
  Vec scores(const Mat& neg_gradient, const Indices& support) const;

 private:
  const Objective& objective_;
  const Traits& traits_;
  SideConditions none_;
  Faces bounds_;
  Groups members_;
  Terms terms_;
};

}  // namespace bestlin
