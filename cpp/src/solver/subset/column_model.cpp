#include "solver/subset/column_model.hpp"

#include "linalg/ranking.hpp"

namespace bestlin {

ColumnModel::ColumnModel(const Quadratic& quadratic, double ridge, bool positive, const Indices& support)
    : tableau_(quadratic, ridge, support), positive_(positive) {
  restore_positivity(feasible_point());
}

// Empty where signs are free.
Vec ColumnModel::feasible_point() const {
  return positive_ ? Vec(spread_rows(tableau_.beta(), members(), column_groups()).cwiseMax(0.0)) : Vec();
}

// The inner loop of Lawson and Hanson (1974): walk from the feasible `from` towards the unconstrained fit,
// and drop each member that reaches zero. The value never rises above that of `from`.
void ColumnModel::restore_positivity(Vec from) {
  while (positive_) {
    Index blocking = -1;
    double step = kInfinity;
    for (Index i = 0; i < size(); ++i) {
      const double to = tableau_.beta()(i, 0);
      if (to > 0) continue;
      const double here = from[members()[i]];
      const double reach = here > 0 ? here / (here - to) : 0.0;
      if (reach < step) {
        step = reach;
        blocking = i;
      }
    }
    if (blocking < 0) return;
    for (Index i = 0; i < size(); ++i) {
      double& here = from[members()[i]];
      here += step * (tableau_.beta()(i, 0) - here);
    }
    tableau_.remove(blocking);
  }
}

Vec ColumnModel::removal_costs() const {
  return Vec::NullaryExpr(size(), [&](Index i) { return tableau_.cost(i); });
}

Scan ColumnModel::scan(const MoveRule& /*rule*/, const SearchBudget& budget) {
  const Tableau::Exchange best = tableau_.best_exchange(
      positive_, std::min(budget.members, Tableau::kEnoughScanned), budget.is_thorough);
  Scan found;
  if (best.out >= 0 && best.improvement >= budget.least_share * value())
    found.moves = {{members()[best.out], best.in, best.improvement}};
  found.is_close = best.closeness >= kClose;
  return found;
}

void ColumnModel::force(const Indices& leaving, const Indices& entering) {
  Vec from = feasible_point();
  for (const Index column : leaving) {
    if (const Index position = place_of(members(), column); position < size()) tableau_.remove(position);
  }
  for (const Index column : entering) {
    if (tableau_.can_add(column)) tableau_.add(column);
  }
  restore_positivity(std::move(from));
}

// Under positivity a move may not pay after all. Then it is undone and its column is banned, which changes
// the next scan too.
bool ColumnModel::try_move(const Move& move, const MoveRule& /*rule*/) {
  const Indices before = positive_ ? members() : Indices();
  const Vec from = feasible_point();
  const double old_value = value();
  if (move.out >= 0) tableau_.remove(place_of(members(), move.out));
  if (tableau_.can_add(move.in)) tableau_.add(move.in);
  if (!positive_ || (tableau_.beta().array() > 0).all()) return true;
  restore_positivity(from);
  if (value() < old_value - least_improvement(old_value, 0, tableau_.noise())) return true;
  tableau_.reset(before);
  tableau_.ban(move.in);
  return true;
}

bool ColumnModel::grow(const MoveRule& rule, const SearchBudget& /*budget*/) {
  for (const Index column : rule.tabu) tableau_.ban(column);
  const Index column = tableau_.best_addition(positive_);
  for (const Index banned : rule.tabu) tableau_.lift_ban(banned);
  return column >= 0 && try_move({-1, column}, rule);
}

// Where y is fitted exactly, members that are not needed have coefficients of rounding noise.
void ColumnModel::finish() {
  for (Index i = size() - 1; i >= 0; --i) {
    if (i < size() && tableau_.cost(i) <= std::pow(tableau_.noise(), 2)) tableau_.remove(i);
  }
  tableau_.lift_bans();
}

bool ColumnModel::refresh() {
  tableau_.reset(Indices(members()));
  restore_positivity(feasible_point());
  return true;
}

void ColumnModel::redraw(Index position, double power, Random& random) {
  Vec odds(column_groups());
  const double sum = tableau_.odds_for(position, power, odds);
  const Index column = passing(odds, sum * random.uniform());
  if (column != members()[position]) force({members()[position]}, {column});
}

}  // namespace bestlin
