#include "solver/subset/group_tableau.hpp"

#include <utility>

#include "linalg/ranking.hpp"

namespace bestlin {

GroupTableau::GroupTableau(const Quadratic& quadratic, double ridge, const Groups& groups)
    : tableau_(quadratic, ridge), groups_(&groups) {
  rivals_.blocks.resize(groups.packed_size());
  for (Index g = 0; g < groups.count(); ++g) {
    const Indices columns = groups.of(g);
    auto block = groups.block(rivals_.blocks, g);
    block = pick_block(quadratic.gram, columns, columns);
    block.diagonal() += ridge * pick_rows(quadratic.shrinkage, columns);
  }
}

void GroupTableau::follow_change() {
  const Vec change = pick_rows(tableau_.change(), groups_->members);
  double* entry = rivals_.blocks.data();
  for (Index g = 0; g < groups_->count(); ++g) {
    for (Index b = groups_->starts[g]; b < groups_->starts[g + 1]; ++b) {
      const double scaled = change[b] * tableau_.change_scale();
      for (Index a = groups_->starts[g]; a < groups_->starts[g + 1]; ++a) *entry++ += scaled * change[a];
    }
  }
}

void GroupTableau::add(Index group) {
  chosen_.push_back(group);
  for (const Index column : groups_->of(group)) {
    if (!tableau_.can_add(column)) continue;
    tableau_.add(column);
    follow_change();
  }
}

void GroupTableau::remove(Index group) {
  chosen_.erase(std::find(chosen_.begin(), chosen_.end(), group));
  for (const Index column : groups_->of(group)) {
    const Index position = place_of(tableau_.support(), column);
    if (position == tableau_.size()) continue;
    tableau_.remove(position);
    follow_change();
  }
  // Columns of the other groups that depended on the removed ones may now have something to add.
  for (const Index other : std::exchange(chosen_, {})) add(other);
}

void GroupTableau::refresh_rivals() {
  const double noise = tableau_.noise();
  rivals_.correlation = (tableau_.correlation().array().abs() > noise).select(tableau_.correlation(), 0.0);
  rivals_.floor = kLeastVariance / Rounding::kGram * tableau_.quadratic().blur;
  for (const Index column : groups_->of(chosen_)) rivals_.floor[column] = kInfinity;
}

void GroupTableau::fill(Index k) {
  while (count(chosen_) < k) {
    refresh_rivals();
    const Indices best = ranked(addition_gains(*groups_, rivals_), 1, 0);
    if (best.empty()) return;
    add(best[0]);
  }
}

// Returns the cheapest groups, in the order of the departures. With H's block = RᵀR for a group, R⁻ᵀ turns
// its coefficients into coordinates along orthonormal directions.
Indices GroupTableau::weigh_departures(Index limit, Departures& departures) {
  Indices place(tableau_.columns(), -1);
  for (Index i = 0; i < tableau_.size(); ++i) place[tableau_.support()[i]] = i;
  std::vector<Cholesky> factors(chosen_.size());
  std::vector<Mat> lost;
  Vec cheapness(count(chosen_));
  for (Index c = 0; c < count(chosen_); ++c) {
    const Indices rows = filtered(pick(place, groups_->of(chosen_[c])), [](Index i) { return i >= 0; });
    factors[c].append(tableau_.inverse(), Vec(), rows, 0);
    lost.push_back(factors[c].forward(pick_rows(tableau_.beta(), factors[c].members())));
    cheapness[c] = -lost[c].squaredNorm();
  }
  const Indices cheapest = ranked(cheapness, limit, -kInfinity);
  departures = {};
  for (const Index c : cheapest) departures.starts.push_back(departures.starts.back() + factors[c].size());
  departures.lost.resize(departures.starts.back(), tableau_.beta().cols());
  rivals_.leverage.resize(tableau_.columns(), departures.starts.back());
  for (Index i = 0; i < count(cheapest); ++i) {
    const Cholesky& factor = factors[cheapest[i]];
    departures.lost.middleRows(departures.starts[i], factor.size()) = lost[cheapest[i]];
    rivals_.leverage.middleCols(departures.starts[i], factor.size()) =
        factor.forward(pick_columns(tableau_.weights(), factor.members()).transpose()).transpose();
  }
  return pick(chosen_, cheapest);
}

void GroupTableau::descend(Index k, Index moves, Index tried) {
  fill(k);
  for (; moves > 0 && !chosen_.empty(); --moves) {
    refresh_rivals();
    Departures departures;
    const Indices leaving = weigh_departures(tried, departures);
    // Where y is fitted exactly, a group that is not needed has coefficients of rounding noise.
    if (departures.cost(0) <= volume(departures.starts[1] + 1) * std::pow(tableau_.noise(), 2)) {
      remove(leaving[0]);
      continue;
    }
    const Mat falls = exchange_falls(*groups_, rivals_, departures);
    const Indices best = ranked(falls.reshaped(), 1, tableau_.margin());
    if (best.empty()) return;
    const double before = tableau_.value();
    const Index out = leaving[best[0] / falls.rows()];
    const Index in = best[0] % falls.rows();
    remove(out);
    add(in);
    if (tableau_.value() < before) continue;
    remove(in);  // Rounding promised the gain.
    add(out);
    return;
  }
}

}  // namespace bestlin
