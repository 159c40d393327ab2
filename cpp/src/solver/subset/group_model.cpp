#include "solver/subset/group_model.hpp"

#include <utility>

#include "linalg/ranking.hpp"

namespace bestlin {

SearchBudget group_budget(Effort effort) {
  return effort == Effort::fold ? SearchBudget{2, 1, 2, false} : SearchBudget{kNoLimit, 1, 16, false};
}

GroupModel::GroupModel(const Quadratic& quadratic, double ridge, const Groups& groups, const Indices& start)
    : tableau_(quadratic, ridge), candidates_{&groups} {
  candidates_.set_blocks(quadratic.gram);
  candidates_.for_each_variance(
      [&](Index j, double& variance) { variance += ridge * quadratic.shrinkage[j]; });
  for (const Index group : start) add(group);
}

void GroupModel::add(Index group) {
  chosen_.push_back(group);
  for (const Index column : candidates_.column_groups->of(group)) {
    if (!tableau_.can_add(column)) continue;
    tableau_.add(column);
    candidates_.update_blocks(tableau_.change(), tableau_.change_scale());
  }
}

void GroupModel::remove(Index group) {
  chosen_.erase(std::find(chosen_.begin(), chosen_.end(), group));
  for (const Index column : candidates_.column_groups->of(group)) {
    const Index position = place_of(tableau_.support(), column);
    if (position == tableau_.size()) continue;
    tableau_.remove(position);
    candidates_.update_blocks(tableau_.change(), tableau_.change_scale());
  }
  // Columns of the other groups that depended on the removed ones may now have something to add.
  for (const Index other : std::exchange(chosen_, {})) add(other);
}

// Returns the cheapest groups, in the order of the removals. With H's block = RᵀR for a group, R⁻ᵀ turns its
// coefficients into coordinates along orthonormal directions.
Indices GroupModel::weigh_removals(Index limit, Removals& removals) {
  removals = {};
  if (limit == 0) return {};
  Indices place(tableau_.columns(), -1);
  for (Index i = 0; i < tableau_.size(); ++i) place[tableau_.support()[i]] = i;
  std::vector<Cholesky> factors(chosen_.size());
  std::vector<Mat> lost;
  Vec cheapness(size());
  for (Index c = 0; c < size(); ++c) {
    const Indices rows =
        filtered(pick(place, candidates_.column_groups->of(chosen_[c])), [](Index i) { return i >= 0; });
    factors[c].append(tableau_.inverse(), Vec(), rows, 0);
    lost.push_back(factors[c].forward(pick_rows(tableau_.beta(), factors[c].members())));
    cheapness[c] = -lost[c].squaredNorm();
  }
  const Indices cheapest = ranked(cheapness, limit, -kInfinity);
  for (const Index c : cheapest) removals.starts.push_back(removals.starts.back() + factors[c].size());
  removals.lost.resize(removals.starts.back(), tableau_.beta().cols());
  candidates_.leverage.resize(tableau_.columns(), removals.starts.back());
  for (Index i = 0; i < count(cheapest); ++i) {
    const Cholesky& factor = factors[cheapest[i]];
    removals.lost.middleRows(removals.starts[i], factor.size()) = lost[cheapest[i]];
    candidates_.leverage.middleCols(removals.starts[i], factor.size()) =
        factor.forward(pick_columns(tableau_.weights(), factor.members()).transpose()).transpose();
  }
  return pick(chosen_, cheapest);
}

Scan GroupModel::scan(const MoveRule& rule, const SearchBudget& budget) {
  const double noise = tableau_.noise();
  candidates_.correlation =
      (tableau_.correlation().array().abs() > noise).select(tableau_.correlation(), 0.0);
  candidates_.floor = kLeastVariance / Rounding::kGram * tableau_.quadratic().error_bound;
  for (const Index column : candidates_.column_groups->of(chosen_)) candidates_.floor[column] = kInfinity;
  const auto scan_cheapest = [&](Index limit) {
    Removals removals;
    const Indices leaving = weigh_removals(limit, removals);
    // A free place is filled for any gain at all.
    return MoveGains(candidates_, removals, leaving)
        .best_moves(chosen_, rule, 1, limit > 0 ? least_gain() : 0.0);
  };
  Scan found = scan_cheapest(budget.members);
  if (budget.is_thorough && found.moves.empty() && !found.is_complete) found = scan_cheapest(size());
  found.is_complete &= budget.is_thorough && found.moves.empty() && !candidates_.hides_a_gain(noise);
  return found;
}

bool GroupModel::try_move(const Move& move, const MoveRule& /*rule*/) {
  const double before = value();
  if (move.out >= 0) remove(move.out);
  add(move.in);
  if (move.out < 0 || value() < before) return true;
  remove(move.in);  // Rounding promised the gain.
  add(move.out);
  return false;
}

// Where y is fitted exactly, a group that is not needed has coefficients of rounding noise.
void GroupModel::finish() {
  for (Removals removals; is_exact() && size() > 0;) {
    const Index cheapest = weigh_removals(1, removals)[0];
    if (removals.costs()[0] > size_product(removals.starts[1] + 1) * std::pow(tableau_.noise(), 2)) return;
    remove(cheapest);
  }
}

}  // namespace bestlin
