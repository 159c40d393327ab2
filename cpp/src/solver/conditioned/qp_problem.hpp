// A quadratic loss on some whole groups, with the side conditions in its own numbering.
#pragma once

#include "linalg/quadratic_program.hpp"
#include "solver/subset/move_rule.hpp"
#include "solver/subset/support_rules.hpp"

namespace bestlin {

// Some groups of a QpProblem, and the best coefficients for them.
struct QpFit {
  Indices column_groups;
  Indices coordinates;
  Vec beta;
  double value = kInfinity;  // It stays so if their bounds do not allow the total.
  double multiplier = 0;     // Of the total.
};

struct QpProblem {
  // A ridge that keeps dependent columns solvable. It is just above the errors of a Gram matrix.
  static constexpr double kProximal = 2e-13;

  // Each of the columns has `width` coordinates, which lie together.
  QpProblem(const SupportRules& rules, Indices on, const Quadratic& loss, double ridge, Index width = 1);

  Indices column_groups_at(const Indices& positions) const;
  Indices positions_of(const Indices& some_column_groups) const;  // Among the columns.
  MoveRule rule(Index k) const { return {k, side.hierarchy || !side.groups.empty() ? &relations_ : nullptr}; }

  QuadraticProgram program(const Indices& coordinates) const;
  // Groups that come to rest at zero leave.
  QpFit refit(Indices some_column_groups) const;
  // The same for groups whose bounds allow the total. It throws if rounding says otherwise.
  QpFit start_from(Indices some_column_groups) const;
  Vec neg_gradient(const QpFit& fit) const;  // On its coordinates.
  // The least fall in value that is worth a move.
  double least_gain(const QpFit& fit) const;

  const Quadratic& quadratic;
  const SideConditions& side;
  Indices columns;
  Vec extra;
  Vec lower;
  Vec upper;
  Vec normal;            // The total is normal·β. All zero if there is none.
  Groups column_groups;  // Of the coordinates.
  Indices originals;     // Each group's number in the SupportRules.

 private:
  GroupRelations relations_;
  Indices column_group_at_;
  Index width_;
};

}  // namespace bestlin
