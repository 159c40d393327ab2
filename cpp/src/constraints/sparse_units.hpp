#pragma once

#include "constraints/traits.hpp"

namespace bestlin {

// Sparse, where several coefficients count once: those of a column for all the classes.
class SparseUnits final : public Constraint {
 public:
  SparseUnits(Index k, Indices units, SideConditions conditions);
  void project(Coefficients point) const override;
  void state_traits(Traits& traits) const override;
  bool couples_targets() const override { return true; }

 private:
  Index k_;
  Indices units_;
  SideConditions conditions_;
};

}  // namespace bestlin
