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
      terms_(Terms::numbering(units(), side().hierarchy ? monomials : Monomials())) {}

Indices SupportRules::columns_of(Index unit) const {
  if (traits_.groups != nullptr) return members_.of(unit);
  return objective_.is_kept(unit) ? Indices() : Indices{unit};
}

Indices SupportRules::divisors(Index unit) const {
  if (!side().hierarchy) return {};
  return filtered(terms_.divisors(unit), [&](Index divisor) { return !columns_of(divisor).empty(); });
}

Indices SupportRules::completed(const Indices& columns) const {
  Indices units;
  for (const Index column : columns) {
    if (!objective_.is_kept(column)) units.push_back(unit_of(column));
  }
  sort_unique(units);
  for (Index i = 0, given = count(units); i < given; ++i) {
    const Indices needed = divisors(units[i]);
    units.insert(units.end(), needed.begin(), needed.end());
  }
  sort_unique(units);
  Indices all = traits_.groups != nullptr ? members_.of(units) : units;
  sort_unique(all);
  return all;
}

Indices SupportRules::first_columns(Index k) const {
  return side().total ? first_support(side(), k, objective_.free_columns()).columns : Indices();
}

Vec SupportRules::scores(const Mat& descent, const Indices& support) const {
  const Eigen::ArrayXd variance = objective_.variance();
  const Vec unit = (variance > kLeastVariance).select(variance.rsqrt(), 0.0);
  if (descent.cols() > 1) return group_norms(unit.asDiagonal() * descent, *traits_.groups);
  Vec reduced = descent;
  Indices members = filtered(support, [&](Index j) { return !objective_.is_kept(j); });
  if (side().total && !members.empty()) {
    // Under a total, a newcomer gains only what it offers over a typical member.
    Vec offers = pick_rows(descent, members).cwiseProduct(objective_.scales(members));
    std::sort(offers.begin(), offers.end());
    reduced -= offers[offers.size() / 2] * objective_.scales().cwiseInverse();
  }
  const Vec slopes = bounds_.slopes(reduced).cwiseMax(-1e150).cwiseProduct(unit);
  return traits_.groups != nullptr ? group_norms(slopes.cwiseMax(0.0), *traits_.groups) : slopes;
}

}  // namespace bestlin
