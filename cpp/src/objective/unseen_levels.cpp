#include "objective/unseen_levels.hpp"

#include <map>

namespace bestlin {
namespace {

constexpr double kLeastBaseShare = 1e-11;  // Less is the rounding in the sum of the other levels' shares.

double share_of_level(const Objective& objective, Index j) {
  return objective.is_constant(j) ? std::round(objective.average(j)) : objective.average(j);
}

}  // namespace

UnseenLevels::UnseenLevels(const Objective& objective, const std::vector<Category>& categories,
                           Monomials monomials)
    : objective_(&objective), terms_(Terms::numbering(objective.features(), monomials)) {
  for (const Category& category : categories) {
    const Range own{category.begin, category.end};
    Vec shares = Vec::Zero(count(category.parents));
    for (Index j = own.begin; j < own.end; ++j)
      shares[shares.size() - own.end + j] = share_of_level(objective, j);
    if (const double left = 1 - shares.sum(); category.has_base && left > kLeastBaseShare) shares[0] = left;
    if ((shares.array() > 0).all()) continue;
    Vec parent_shares = Vec::Zero(*std::max_element(category.parents.begin(), category.parents.end()) + 1);
    for (Index l = 0; l < shares.size(); ++l) parent_shares[category.parents[l]] += shares[l];
    incomplete_.push_back({&category, std::move(shares), std::move(parent_shares)});
  }
}

Model UnseenLevels::averaged(Model model) const {
  for (const Incomplete& column : incomplete_) model = averaged_over(column, model);
  return model;
}

Model UnseenLevels::averaged_over(const Incomplete& column, const Model& model) const {
  const Category& category = *column.category;
  const Range own{category.begin, category.end};
  const Index first = own.end - column.shares.size();  // Level l has the indicator first + l.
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

  // By the other factors of the levels' terms: for each parent, the sum of share × effect.
  std::map<Indices, Mat> sums;
  for (Index i = 0; i < count(model.columns); ++i) {
    const Indices factors = terms_.factors(model.columns[i]);
    const Indices levels = filtered(factors, is_level);
    if (levels.empty() || levels.front() != levels.back()) continue;  // No row has two levels.
    const Vec coef = model.coef.row(i).transpose();
    const Index l = levels[0] - first;
    if (column.shares[l] == 0) add(factors, -coef);  // A constraint may have kept it from zero.
    Mat& sum = sums[filtered(factors, [&](Index factor) { return !is_level(factor); })];
    if (sum.size() == 0) sum.setZero(coef.size(), column.parent_shares.size());
    sum.col(category.parents[l]) += column.shares[l] * coef;
  }
  if (sums.empty()) return model;

  for (const auto& [others, sum] : sums) {
    const Vec overall = sum.rowwise().sum();
    for (Index l = 0; l < column.shares.size(); ++l) {
      if (column.shares[l] > 0) continue;
      const Index parent = category.parents[l];
      const double share = column.parent_shares[parent];
      const Vec average = share > 0 ? Vec(sum.col(parent) / share) : overall;
      if (is_level(first + l)) {
        add(joined(others, {first + l}), average);
        continue;
      }
      // The base has no term to change, so every level moves, and the others move back.
      add(others, average);
      for (Index j = own.begin; j < own.end; ++j) add(joined(others, {j}), -average);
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
