#include "solver/subset/support_rules.hpp"

#include "constraints/side_conditions.hpp"
#include "linalg/groups.hpp"
#include "solver/subset/chains.hpp"

namespace bestlin {

SupportRules::SupportRules(const Objective& objective, const Traits& traits, Monomials monomials)
    : objective_(objective),
      traits_(traits),
      bounds_(traits.bounds.value_or(Faces())),
      members_(traits.groups != nullptr ? free_groups(objective, *traits.groups) : Groups()),
      terms_(Terms::numbering(column_groups(), side().hierarchy ? monomials : Monomials())) {}

Indices SupportRules::columns_of(Index column_group) const {
  if (traits_.groups != nullptr) return members_.of(column_group);
  return objective_.is_kept(column_group) ? Indices() : Indices{column_group};
}

Indices SupportRules::divisors(Index column_group) const {
  if (!side().hierarchy) return {};
  return filtered(terms_.divisors(column_group), [&](Index divisor) { return !columns_of(divisor).empty(); });
}

Indices SupportRules::completed(const Indices& columns) const {
  Indices column_groups;
  for (const Index column : columns) {
    if (!objective_.is_kept(column)) column_groups.push_back(column_group_of(column));
  }
  sort_unique(column_groups);
  for (Index i = 0, given = count(column_groups); i < given; ++i) {
    const Indices needed = divisors(column_groups[i]);
    column_groups.insert(column_groups.end(), needed.begin(), needed.end());
  }
  sort_unique(column_groups);
  Indices all = traits_.groups != nullptr ? members_.of(column_groups) : column_groups;
  sort_unique(all);
  return all;
}

Indices SupportRules::first_columns(Index k) const {
  return side().total ? first_support(side(), k, objective_.free_columns()).columns : Indices();
}

Vec SupportRules::scores(const Mat& neg_gradient, const Indices& support) const {
  const Eigen::ArrayXd variance = objective_.variance();
  const Vec inverse_norms = (variance > kLeastVariance).select(variance.rsqrt(), 0.0);
  if (neg_gradient.cols() > 1) return group_norms(inverse_norms.asDiagonal() * neg_gradient, *traits_.groups);
  Vec reduced = neg_gradient;
  Indices members = filtered(support, [&](Index j) { return !objective_.is_kept(j); });
  if (side().total && !members.empty()) {
    // Under a total, a newcomer gains only what it offers over a typical member.
    Vec offers = pick_rows(neg_gradient, members).cwiseProduct(objective_.scales(members));
    std::sort(offers.begin(), offers.end());
    reduced -= offers[offers.size() / 2] * objective_.scales().cwiseInverse();
  }
  const Vec slopes = bounds_.slopes(reduced).cwiseMax(-1e150).cwiseProduct(inverse_norms);
  return traits_.groups != nullptr ? group_norms(slopes.cwiseMax(0.0), *traits_.groups) : slopes;
}

}  // namespace bestlin
