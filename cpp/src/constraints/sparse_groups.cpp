#include "constraints/sparse_groups.hpp"

#include "constraints/side_conditions.hpp"
#include "linalg/groups.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

constexpr Index kLargestHeldGroup = 2000;
// Restarts refit a support many times, at the cube of its size.
constexpr Index kSmallGroup = 16;
constexpr Index kFewSpareFeatures = 256;

}  // namespace

SparseGroups::SparseGroups(Index k, ColumnGroups column_groups, SideConditions conditions)
    : k_(k), column_groups_(std::move(column_groups)), conditions_(std::move(conditions)) {
  require(!column_groups_.are_shared ||
              (conditions_.lower.empty() && conditions_.upper.empty() && !conditions_.total),
          "Sparse cannot take lower, upper, positive or total with three or more classes, where only the "
          "differences between their coefficients count; leave them out, or fit one class against the rest.");
  require(!conditions_.total,
          "Sparse cannot take total with a categorical column of several levels; drop that column, keep it, "
          "or encode it yourself.");
  const Groups groups(column_groups_.of_features);
  column_group_count_ = groups.count();
  for (Index column_group = 0; column_group < column_group_count_; ++column_group)
    largest_ = std::max(largest_, groups.size(column_group));
  require(largest_ <= kLargestHeldGroup || (column_groups_.are_levels && is_plain()),
          "A categorical column gives ", largest_,
          " terms that count as one, and with degree, positive or side conditions the limit is ",
          kLargestHeldGroup, "; merge its rare levels, or leave those options out.");
  for (Index j = 0; j < count(conditions_.groups); ++j) {
    require(conditions_.groups[j] ==
                conditions_.groups[groups.members[groups.starts[column_groups_.of_features[j]]]],
            "Sparse's groups split the levels of a categorical column, which enter together; give them one "
            "label.");
  }
}

bool SparseGroups::is_plain() const { return are_equal(conditions_, {}); }

void SparseGroups::state_traits(Traits& traits) const {
  traits.size_kind = Size::count;
  traits.size = std::min(size_product(k_), kLargestCount);
  traits.groups = &column_groups_.of_features;
  traits.largest_count = [this](Index features, Index) { return std::min(features, column_group_count_); };
  traits.across_classes = [this](Index) {
    return std::make_unique<SparseGroups>(
        k_, ColumnGroups{column_groups_.of_features, column_groups_.are_levels, true}, conditions_);
  };
  if (!is_plain()) {
    state_conditions(conditions_, k_, traits);
    traits.projects = false;
    return;
  }
  traits.method =
      column_groups_.are_levels && largest_ > kMostHeldLevels ? Method::absorbing : Method::groups;
  traits.repays_restarts =
      largest_ <= kSmallGroup || count(column_groups_.of_features) - column_group_count_ < kFewSpareFeatures;
  traits.restricted = [this](const Indices& columns) {
    return std::make_unique<SparseGroups>(k_,
                                          ColumnGroups{pick(column_groups_.of_features, columns),
                                                       column_groups_.are_levels, column_groups_.are_shared},
                                          conditions_);
  };
}

void SparseGroups::project(Coefficients point) const {
  require(is_plain(),
          "Sparse with positive or side conditions has no projection for three or more classes, or for "
          "categorical columns; fit the model.");
  GroupSparse(k_, column_groups_.of_features).project(point);
}

std::unique_ptr<Constraint> in_column_groups(const Constraint& constraint,
                                             SparseGroups::ColumnGroups column_groups, const Indices& kept) {
  const Traits traits = traits_of(constraint);
  if (traits.method != Method::subset && traits.method != Method::conditioned) return nullptr;
  const Index features = count(column_groups.of_features);
  Indices free = pick(column_groups.of_features, complement(kept, features));
  sort_unique(free);
  if (count(free) + count(kept) == features) return nullptr;
  constraint.check(features, 1);
  SideConditions conditions = traits.side != nullptr ? *traits.side : SideConditions();
  if (traits.positive) conditions.lower = {0.0};
  return std::make_unique<SparseGroups>(traits.count(), std::move(column_groups), std::move(conditions));
}

}  // namespace bestlin
