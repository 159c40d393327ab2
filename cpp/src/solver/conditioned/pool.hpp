// A quadratic loss on some whole units, with the side conditions in its own numbering.
#pragma once

#include "linalg/quadratic_program.hpp"
#include "solver/conditioned/rules.hpp"

namespace bestlin {

// Some units of a Pool, and the best coefficients for them.
struct Choice {
  Indices units;
  Indices coordinates;
  Vec beta;
  double value = kInfinity;  // It stays so if their bounds do not allow the total.
  double multiplier = 0;     // Of the total.
};

struct Pool {
  // A ridge that keeps dependent columns solvable. It is just above the errors of a Gram matrix.
  static constexpr double kProximal = 2e-13;

  // Each of the columns has `width` coordinates, which lie together.
  Pool(const SupportRules& rules, Indices on, const Quadratic& loss, double ridge, Index width = 1);

  Indices units_at(const Indices& positions) const;
  Indices positions_of(const Indices& some_units) const;    // Among the columns.
  bool has_room(const Indices& support, Index unit) const;  // In its group.

  QuadraticProgram program(const Indices& coordinates) const;
  // Units that come to rest at zero leave.
  Choice refit(Indices some_units) const;
  // The same for units whose bounds allow the total. It throws if rounding says otherwise.
  Choice start_from(Indices some_units) const;
  Vec descent(const Choice& choice) const;  // On its coordinates.
  // The least fall in value that is worth a move.
  double least_gain(const Choice& choice) const;

  const Quadratic& quadratic;
  const SideConditions& side;
  Indices columns;
  Vec extra;
  Vec lower;
  Vec upper;
  Vec normal;                  // The total is normal·β. All zero if there is none.
  Groups units;                // Of the coordinates.
  Indices labels;              // Each unit's group; empty if there are none.
  std::vector<Indices> needs;  // Each unit's divisors, with −1 for one that is not here.

 private:
  Indices unit_at_;
  Index width_;
};

}  // namespace bestlin
