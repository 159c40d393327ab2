#include "constraints/traits.hpp"

#include <typeinfo>

#include "constraints/side_conditions.hpp"
#include "runtime/require.hpp"

namespace bestlin {

Constraint::~Constraint() = default;

Traits traits_of(const Constraint& constraint) {
  Traits traits;
  constraint.state_traits(traits);
  return traits;
}

bool is_same_family(const Constraint& first, const Traits& a, const Constraint& second, const Traits& b) {
  if (&first == &second) return true;
  if (typeid(first) != typeid(second) || a.method != b.method || a.positive != b.positive ||
      first.couples_targets() != second.couples_targets()) {
    return false;
  }
  if (a.linear != nullptr || (a.side != nullptr && !are_equal(*a.side, *b.side))) return false;
  if (a.groups != nullptr && *a.groups != *b.groups) return false;
  if (a.weights != nullptr && *a.weights != *b.weights) return false;
  return a.directions == nullptr || a.directions->values == b.directions->values;
}

std::shared_ptr<const Constraint> restrict_to(const Constraint& constraint, const Indices& columns) {
  if (columns.empty()) return std::make_shared<Unconstrained>();
  const Traits traits = traits_of(constraint);
  if (traits.restricted) return traits.restricted(columns);
  return borrowed(constraint);
}

std::shared_ptr<const Constraint> across_classes(const Constraint& constraint, Index features) {
  const Traits traits = traits_of(constraint);
  if (traits.across_classes) return traits.across_classes(features);
  return borrowed(constraint);
}

std::string why_empty(const Constraint& constraint, Index features, const Indices& kept, Index targets) {
  const Traits traits = traits_of(constraint);
  if (traits.needs_a_column != nullptr)
    require(count(kept) < features, "keep lists every column, which leaves none for the ",
            traits.needs_a_column, "; keep fewer.");
  constraint.check(traits.restricted ? features : features - count(kept),
                   constraint.couples_targets() ? targets : 1);
  return traits.why_empty ? traits.why_empty(features, kept) : "";
}

void check_fit(const Constraint& constraint, Index features, const Indices& kept, Index targets) {
  const std::string reason = why_empty(constraint, features, kept, targets);
  require(reason.empty(), reason);
}

}  // namespace bestlin
