// Sets that limit the number of nonzeros.
#include "constraints/checks.hpp"
#include "constraints/projections.hpp"
#include "constraints/side_conditions.hpp"
#include "constraints/sparse_groups.hpp"
#include "constraints/views.hpp"
#include "linalg/groups.hpp"
#include "runtime/require.hpp"

namespace bestlin {

Sparse::Sparse(Index k, bool positive, ColumnMatrix dictionary)
    : k_(k), positive_(positive), dictionary_(std::move(dictionary)) {
  require(k >= 0, "Sparse has k=", k, "; k must be 0 or more.");
  if (dictionary_.rows != 0 || dictionary_.columns != 0) check_matrix(dictionary_, "dictionary");
}

Sparse::Sparse(Index k, SideConditions conditions) : Sparse(k) {
  check_conditions(conditions);
  conditions.groups = number_groups(conditions.groups);
  if (!are_equal(conditions, {})) conditions_ = std::move(conditions);
}

void Sparse::state_traits(Traits& traits) const {
  traits.method = dictionary_.columns > 0 ? Method::dictionary : Method::subset;
  traits.size_kind = Size::count;
  traits.size = std::min(size_product(k_), kLargestCount);
  traits.largest_count = [atoms = dictionary_.columns](Index features, Index) {
    return atoms > 0 ? std::min(features, atoms) : features;
  };
  traits.resized = [this](double k) {
    auto other = std::make_unique<Sparse>(*this);
    other->k_ = static_cast<Index>(k);
    return other;
  };
  traits.positive = positive_;
  traits.restricted = [this](const Indices& columns) {
    if (conditions_) return std::make_unique<Sparse>(k_, conditions_on(*conditions_, columns));
    return std::make_unique<Sparse>(k_, positive_,
                                    dictionary_.columns > 0 ? rows_of(dictionary_, columns) : ColumnMatrix());
  };
  traits.across_classes = [this](Index features) -> std::unique_ptr<Constraint> {
    if (conditions_)
      return std::make_unique<SparseGroups>(
          k_, SparseGroups::ColumnGroups{sequence(0, features), false, true}, *conditions_);
    require(!positive_, kNoSignForClasses);
    require(dictionary_.columns == 0,
            "Sparse with a dictionary cannot fit three or more classes; fit X times the dictionary with "
            "Sparse(k).");
    return std::make_unique<GroupSparse>(k_, sequence(0, features));
  };
  if (conditions_) state_conditions(*conditions_, k_, traits);
  if (dictionary_.columns == 0) return;
  traits.selects = traits.projects = false;
  traits.directions = &dictionary_;
}

void Sparse::project(Coefficients point) const {
  require(dictionary_.columns == 0,
          "Sparse with a dictionary has no cheap projection; "
          "project the atoms' weights with Sparse(k), or fit the model.");
  auto values = as_matrix(point);
  if (positive_) values = values.cwiseMax(0.0);
  check(point.features, point.targets);
  for (Index t = 0; t < point.targets; ++t) {
    if (conditions_) {
      project_with_conditions(*conditions_, k_, values.col(t));
    } else {
      keep_largest(values.col(t), k_);
    }
  }
}

void Sparse::check(Index features, Index /*targets*/) const {
  if (conditions_) check_conditions(*conditions_, features);
  require_feature_count(dictionary_.columns == 0 || dictionary_.rows == features, "The dictionary has ",
                        dictionary_.rows, " rows but there are ", features,
                        " features; give it a row for each feature and a column for each atom.");
}

GroupSparse::GroupSparse(Index k, const std::vector<Index>& groups) : k_(k), groups_(number_groups(groups)) {
  require(k >= 0, "GroupSparse has k=", k, "; k must be 0 or more.");
}

void GroupSparse::state_traits(Traits& traits) const {
  traits.method = Method::groups;
  traits.size_kind = Size::count;
  traits.size = std::min(size_product(k_), kLargestCount);
  traits.largest_count = [this](Index, Index) { return Groups(groups_).count(); };
  traits.resized = [this](double k) { return std::make_unique<GroupSparse>(static_cast<Index>(k), groups_); };
  traits.groups = &groups_;
  traits.restricted = [this](const Indices& columns) {
    return std::make_unique<GroupSparse>(k_, pick(groups_, columns));
  };
}

void GroupSparse::project(Coefficients point) const {
  check(point.features, point.targets);
  auto values = as_matrix(point);
  Vec norms = group_norms(values, groups_);
  keep_largest(norms, k_);
  for (Index j = 0; j < point.features; ++j) {
    if (norms[groups_[j]] == 0) values.row(j).setZero();
  }
}

void GroupSparse::check(Index features, Index /*targets*/) const { check_groups(groups_, features); }

}  // namespace bestlin
