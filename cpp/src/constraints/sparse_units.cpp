#include "constraints/sparse_units.hpp"

#include "constraints/side_conditions.hpp"
#include "linalg/groups.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

constexpr Index kLargestHeldUnit = 2000;
// Restarts refit a support many times, at the cube of its size.
constexpr Index kSmallUnit = 16;
constexpr Index kFewSpareFeatures = 256;

}  // namespace

SparseUnits::SparseUnits(Index k, Units units, SideConditions conditions)
    : k_(k), units_(std::move(units)), conditions_(std::move(conditions)) {
  require(
      !units_.are_shared || (conditions_.lower.empty() && conditions_.upper.empty() && !conditions_.total),
      "Sparse cannot take lower, upper, positive or total with three or more classes, where only the "
      "differences between their coefficients count; leave them out, or fit one class against the rest.");
  require(!conditions_.total,
          "Sparse cannot take total with a categorical column of several levels; drop that column, keep it, "
          "or encode it yourself.");
  const Groups groups(units_.of_features);
  unit_count_ = groups.count();
  for (Index unit = 0; unit < unit_count_; ++unit) largest_ = std::max(largest_, groups.size(unit));
  require(largest_ <= kLargestHeldUnit || (units_.are_levels && is_plain()), "A categorical column gives ",
          largest_, " terms that count as one, and with degree, positive or side conditions the limit is ",
          kLargestHeldUnit, "; merge its rare levels, or leave those options out.");
  for (Index j = 0; j < count(conditions_.groups); ++j) {
    require(conditions_.groups[j] == conditions_.groups[groups.members[groups.starts[units_.of_features[j]]]],
            "Sparse's groups split the levels of a categorical column, which enter together; give them one "
            "label.");
  }
}

bool SparseUnits::is_plain() const { return are_equal(conditions_, {}); }

void SparseUnits::state_traits(Traits& traits) const {
  traits.size_kind = Size::count;
  traits.size = std::min(volume(k_), kLargestCount);
  traits.groups = &units_.of_features;
  traits.largest_count = [this](Index features, Index) { return std::min(features, unit_count_); };
  traits.across_classes = [this](Index) {
    return std::make_unique<SparseUnits>(k_, Units{units_.of_features, units_.are_levels, true}, conditions_);
  };
  if (!is_plain()) {
    state_conditions(conditions_, k_, traits);
    traits.projects = false;
    return;
  }
  traits.method = units_.are_levels && largest_ > kMostHeldLevels ? Method::absorbing : Method::groups;
  traits.repays_restarts =
      largest_ <= kSmallUnit || count(units_.of_features) - unit_count_ < kFewSpareFeatures;
  traits.restricted = [this](const Indices& columns) {
    return std::make_unique<SparseUnits>(
        k_, Units{pick(units_.of_features, columns), units_.are_levels, units_.are_shared}, conditions_);
  };
}

void SparseUnits::project(Coefficients point) const {
  require(is_plain(),
          "Sparse with positive or side conditions has no projection for three or more classes, or for "
          "categorical columns; fit the model.");
  GroupSparse(k_, units_.of_features).project(point);
}

std::unique_ptr<Constraint> in_units(const Constraint& constraint, SparseUnits::Units units,
                                     const Indices& kept) {
  const Traits traits = traits_of(constraint);
  if (traits.method != Method::subset && traits.method != Method::conditioned) return nullptr;
  const Index features = count(units.of_features);
  Indices free = pick(units.of_features, complement(kept, features));
  sort_unique(free);
  if (count(free) + count(kept) == features) return nullptr;
  constraint.check(features, 1);
  SideConditions conditions = traits.side != nullptr ? *traits.side : SideConditions();
  if (traits.positive) conditions.lower = {0.0};
  return std::make_unique<SparseUnits>(traits.count(), std::move(units), std::move(conditions));
}

}  // namespace bestlin
