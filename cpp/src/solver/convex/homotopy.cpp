#include "solver/convex/homotopy.hpp"

namespace bestlin {
namespace {

// A sweep leaves errors of ε over its pivot, which stay when it is undone.
constexpr double kLeastSweptPivot = 1e-6;

}  // namespace

Homotopy::Homotopy(const Objective& objective, Index target, double ridge, const Vec& prices, double slack)
    : GramSet(objective), target_(target), ridge_(ridge), all_prices_(prices), slack_(slack) {
  noise_ = 4 * objective.rounding({target, target + 1}).correlation(Vec());
}

void Homotopy::extend(Mat block) {
  objective().standardise_gram(columns(), block);
  const Indices fresh = slice(columns(), {known(), size()});
  block.bottomRows(count(fresh)).diagonal() += ridge_ * objective().shrinkages(fresh);
  Mat sides = Mat::Zero(count(fresh), 2);
  sides.col(0) = pick_rows(objective().correlation().col(target_), fresh);
  tableau_.extend(std::move(block), sides);
  prices_ = pick_rows(all_prices_, columns());
  signs_.conservativeResizeLike(Vec::Zero(size()));
}

// Of the conditions that fail at this level, the one that fails first on the way there.
Homotopy::Change Homotopy::first_change_above(double level) const {
  const auto first = tableau_.sides().col(0);
  const auto second = tableau_.sides().col(1);
  const double allowed = level * (1 + slack_);
  Change found;
  double highest = -kInfinity;
  for (Index i = 0; i < signs_.size(); ++i) {
    const double there = first[i] - level * second[i];
    const double inside = std::abs(signs_[i]);
    // Without a branch on the sign, which no processor could guess.
    const bool leaves = signs_[i] * there < 0;
    const bool enters = (inside == 0) & (std::abs(there) > allowed * prices_[i] + noise_);
    if (!(leaves | enters)) continue;
    const double side = std::copysign(1.0, there);
    const double rate = side * second[i] + (prices_[i] - inside);
    const double crossing = rate > 0 ? side * first[i] / rate : kInfinity;
    if (!(crossing > highest + 1e-12 * level)) continue;
    highest = crossing;
    found = {i, enters ? side * prices_[i] : 0.0};
  }
  return found;
}

bool Homotopy::make(Change change) {
  const Index i = change.position;
  if (change.sign != 0 && !(tableau_.pivot(i) > kLeastSweptPivot)) return false;
  checkpoint();
  tableau_.sides()(i, 1) += change.sign;
  tableau_.sweep(i);
  tableau_.sides()(i, 1) -= signs_[i];
  signs_[i] = change.sign;
  return true;
}

std::optional<double> Homotopy::follow(double level, double radius) {
  // Few columns change more than twice, so more than this is a cycle among ties.
  for (changes_ = 0; changes_ < 16 * (size() + 4); ++changes_) {
    const double growth = radius < kInfinity ? signs_.dot(tableau_.sides().col(1)) : 0.0;
    const double goal =
        growth > 0 ? std::max(level, (signs_.dot(tableau_.sides().col(0)) - radius) / growth) : level;
    const Change change = first_change_above(goal);
    if (change.position < 0) return goal;
    if (!make(change)) break;
  }
  return std::nullopt;
}

bool Homotopy::go_back_to(const Vec& signs) {
  const auto wanted = [&](Index i) { return i < signs.size() ? signs[i] : 0.0; };
  for (const Index i :
       where(signs_.size(), [&](Index at) { return signs_[at] != 0 && signs_[at] != wanted(at); }))
    make({i, 0.0});
  const Indices lacking = where(signs_.size(), [&](Index i) { return signs_[i] != wanted(i); });
  return std::all_of(lacking.begin(), lacking.end(), [&](Index i) { return make({i, wanted(i)}); });
}

Solution Homotopy::solution_at(double level) const {
  const Vec there = tableau_.sides().col(0) - level * tableau_.sides().col(1);
  Indices used = where(signs_.size(), [&](Index i) { return signs_[i] * there[i] > 0; });
  std::sort(used.begin(), used.end(), [&](Index a, Index b) { return columns()[a] < columns()[b]; });
  Solution solution;
  solution.columns = pick(columns(), used);
  solution.beta = pick_rows(there, used);
  const Mat slopes =
      pick_rows(objective().correlation().col(target_), solution.columns) + level * pick_rows(signs_, used);
  solution.value = objective().total()[target_] - solution.beta.cwiseProduct(slopes).sum();
  solution.multiplier = level;
  solution.iterations = changes_;
  return solution;
}

}  // namespace bestlin
