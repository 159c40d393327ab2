#pragma once

#include "constraints/traits.hpp"

namespace bestlin {

// Sparse, where several coefficients count once: those of a column for all the classes, or for all its
// levels.
class SparseUnits final : public Constraint {
 public:
  struct Units {
    Indices of_features;
    bool are_levels = false;  // Whether no row has a nonzero in two features of one unit.
    bool are_shared = false;  // By the targets.
  };

  SparseUnits(Index k, Units units, SideConditions conditions);
  void project(Coefficients point) const override;
  void state_traits(Traits& traits) const override;
  bool couples_targets() const override { return units_.are_shared; }

 private:
  bool is_plain() const;

  Index k_;
  Units units_;
  SideConditions conditions_;
  Index unit_count_;
  Index largest_ = 0;
};

// The set that counts these units, if the constraint is a Sparse for which they matter; otherwise null.
std::unique_ptr<Constraint> in_units(const Constraint& constraint, SparseUnits::Units units,
                                     const Indices& kept);

}  // namespace bestlin
