#include "objective/unseen_levels.hpp"

#include <map>

namespace bestlin {
namespace {

constexpr double kLeastBaseShare = 1e-11;  // Less is the rounding in the sum of the other levels' shares.

double share_of_level(const Objective& objective, Index j) {
  const double share = objective.centred() ? objective.mean(j) : objective.sum(j) / objective.weight();
  return objective.is_constant(j) ? std::round(share) : share;
}

}  // namespace

UnseenLevels::UnseenLevels(const Objective& objective, const std::vector<Category>& categories,
                           Monomials monomials)
    : objective_(&objective), terms_(Terms::numbering(objective.features(), monomials)) {
  for (const Category& category : categories) {
    const Range own = category.indicators;
    Vec shares =
        Vec::NullaryExpr(own.size(), [&](Index l) { return share_of_level(objective, own.begin + l); });
    const bool lacks_base = category.has_base && shares.sum() > 1 - kLeastBaseShare;
    if (lacks_base || (shares.array() == 0).any())
      incomplete_.push_back({own, std::move(shares), lacks_base});
  }
}

Model UnseenLevels::averaged(Model model) const {
  for (const Incomplete& category : incomplete_) model = averaged_over(category, model);
  return model;
}

Model UnseenLevels::averaged_over(const Incomplete& category, const Model& model) const {
  const Range own = category.indicators;
  const auto is_level = [&](Index factor) { return factor >= own.begin && factor < own.end; };
  const Vec& shifts = objective_->rows().shifts().x;
  std::map<Index, Vec> coefs;
  Vec offset = model.offset;
  const auto add = [&](const Indices& factors, const Vec& change) {
    if (factors.empty()) {
      offset += change;
      return;
    }
    const Index term = terms_.number(factors);
    coefs.try_emplace(term, Vec::Zero(change.size())).first->second += change;
    offset += shifts[term] * change;
  };
  for (Index i = 0; i < count(model.columns); ++i) coefs[model.columns[i]] = model.coef.row(i).transpose();

  std::map<Indices, Vec> averages;  // By the other factors of the levels' terms.
  for (Index i = 0; i < count(model.columns); ++i) {
    const Indices factors = terms_.factors(model.columns[i]);
    const Indices levels = filtered(factors, is_level);
    if (levels.empty() || levels.front() != levels.back()) continue;  // No row has two levels.
    const Vec coef = model.coef.row(i).transpose();
    const double share = category.shares[levels[0] - own.begin];
    if (share == 0) add(factors, -coef);  // A constraint may have kept it from zero.
    const Indices others = filtered(factors, [&](Index factor) { return !is_level(factor); });
    averages.try_emplace(others, Vec::Zero(coef.size())).first->second += share * coef;
  }
  if (averages.empty()) return model;

  for (const auto& [others, average] : averages) {
    // A base has no term to change, so every level moves, and those that were seen move back.
    if (category.lacks_base) add(others, average);
    for (Index l = 0; l < own.size(); ++l) {
      const bool is_seen = category.shares[l] > 0;
      if (is_seen == category.lacks_base)
        add(joined(others, {own.begin + l}), (is_seen ? -1.0 : 1.0) * average);
    }
  }
  Model whole{{}, Mat(static_cast<Index>(coefs.size()), offset.size()), offset};
  for (const auto& [term, coef] : coefs) {
    whole.coef.row(count(whole.columns)) = coef.transpose();
    whole.columns.push_back(term);
  }
  return whole;
}

}  // namespace bestlin
