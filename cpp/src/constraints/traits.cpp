#include "constraints/traits.hpp"

#include <typeinfo>

#include "constraints/checks.hpp"
#include "constraints/side_conditions.hpp"
#include "runtime/require.hpp"

namespace bestlin {

Constraint::~Constraint() = default;

Traits traits_of(const Constraint& constraint) { return traits_of(borrowed(constraint)); }

Traits traits_of(std::shared_ptr<const Constraint> constraint) {
  Traits traits;
  constraint->state_traits(traits);
  traits.set = std::move(constraint);
  return traits;
}

Traits Traits::on(const Indices& columns) const {
  if (columns.empty()) return traits_of(std::make_shared<Unconstrained>());
  return restricted ? traits_of(restricted(columns)) : *this;
}

Traits Traits::for_classes(Index features) const {
  return across_classes ? traits_of(across_classes(features)) : *this;
}

bool is_same_family(const Traits& a, const Traits& b) {
  const Constraint& first = *a.set;
  const Constraint& second = *b.set;
  if (&first == &second) return true;
  if (typeid(first) != typeid(second) || a.method != b.method || a.positive != b.positive ||
      first.couples_targets() != second.couples_targets()) {
    return false;
  }
  if (a.shape.rows != b.shape.rows || a.shape.columns != b.shape.columns) return false;
  // Where a set is not convex, a start from another's answer would change its own.
  if (a.size_kind == Size::none && !(first.convex() && second.convex())) return false;
  if (a.linear != nullptr || (a.side != nullptr && !are_equal(*a.side, *b.side))) return false;
  if (a.groups != nullptr && *a.groups != *b.groups) return false;
  if (a.weights != nullptr && *a.weights != *b.weights) return false;
  return a.directions == nullptr || a.directions->values == b.directions->values;
}

std::string why_empty(const Traits& traits, Index features, const Indices& kept, Index targets) {
  if (traits.needs_a_column != nullptr)
    require(count(kept) < features, "keep lists every column, which leaves none for the ",
            traits.needs_a_column, "; keep fewer.");
  traits.set->check(traits.restricted ? features : features - count(kept),
                    traits.set->couples_targets() ? targets : 1);
  return traits.why_empty ? traits.why_empty(features, kept) : "";
}

void check_fit(const Traits& traits, Index features, const Indices& kept, Index targets) {
  const std::string reason = why_empty(traits, features, kept, targets);
  require(reason.empty(), reason);
}

}  // namespace bestlin
