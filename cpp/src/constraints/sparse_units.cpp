#include "constraints/sparse_units.hpp"

#include "constraints/side_conditions.hpp"
#include "runtime/require.hpp"

namespace bestlin {

SparseUnits::SparseUnits(Index k, Indices units, SideConditions conditions)
    : k_(k), units_(std::move(units)), conditions_(std::move(conditions)) {
  require(conditions_.lower.empty() && conditions_.upper.empty() && !conditions_.total,
          "Sparse cannot take lower, upper, positive or total with three or more classes, where only the "
          "differences between their coefficients count; leave them out, or fit one class against the rest.");
}

void SparseUnits::state_traits(Traits& traits) const {
  traits.size_kind = Size::count;
  traits.size = std::min(volume(k_), kLargestCount);
  traits.groups = &units_;
  state_conditions(conditions_, k_, traits);
  traits.projects = false;
}

void SparseUnits::project(Coefficients /*point*/) const {
  require(false, "Sparse with side conditions has no projection for three or more classes; fit the model.");
}

}  // namespace bestlin
