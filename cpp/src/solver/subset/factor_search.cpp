#include "solver/subset/factor_search.hpp"

#include "linalg/groups.hpp"
#include "linalg/householder.hpp"
#include "linalg/products.hpp"
#include "linalg/ranking.hpp"

namespace bestlin {

FactorSearch::FactorSearch(Factor factor, Vec errors, Indices labels, Rounding rounding)
    : factor_(std::move(factor)),
      errors_(std::move(errors)),
      labels_(std::move(labels)),
      groups_(labels_),
      rounding_(rounding) {}

double FactorSearch::noise() const {
  return 1e-14 * rounding_.length + rounding_.target + 8 * kEpsilon * beta().norm();
}

double FactorSearch::least_fall() const {
  return 2e-7 * value() + noise() * (noise() + std::sqrt(value()) / 4);
}

// In order of first appearance, as number_groups() has them.
Indices FactorSearch::groups_in(const RankSplit& fit) const {
  Indices groups;
  for (const Index group : pick(labels_, fit.independent)) {
    if (!holds(groups, group)) groups.push_back(group);
  }
  return groups;
}

RankSplit FactorSearch::refit(const Indices& groups) const {
  for (Indices columns = groups_.of(groups);;) {
    RankSplit fit = split_by_rank(pick_columns(factor_.x, columns), pick_rows(errors_, columns), factor_.y);
    fit.independent = pick(columns, fit.independent);
    Index worst = 0;
    if (!goal_.positive || fit.independent.empty() || fit.solution.col(0).minCoeff(&worst) > 0) return fit;
    columns.erase(std::find(columns.begin(), columns.end(), fit.independent[worst]));
  }
}

Departures FactorSearch::departures() const {
  return {fit_.inverse, fit_.whitened, Groups(number_groups(pick(labels_, support())))};
}

// Where y is fitted exactly, members that are not needed have coefficients of rounding noise.
void FactorSearch::drop_idle_groups() {
  while (is_perfect()) {
    const Departures leaving = departures();
    const Indices groups = groups_in(fit_);
    const Indices idle =
        where(count(groups), [&](Index g) { return leaving.cost(g) <= std::pow(noise(), 2); });
    if (idle.empty()) return;
    // Two that can each stand in for the other both look idle.
    RankSplit fewer = refit(pick(groups, complement(idle, count(groups))));
    const bool is_as_good = std::sqrt(value_of(fewer)) <= 2 * noise();
    fit_ = is_as_good ? std::move(fewer) : refit(pick(groups, complement({idle[0]}, count(groups))));
  }
}

Rivals FactorSearch::rivals(const Departures& departures) const {
  const Index k = count(support());
  const Index m = factor_.x.cols();
  Mat all(factor_.x.rows(), k + m + factor_.y.cols());
  all << pick_columns(factor_.x, support()), factor_.x, factor_.y;
  const Householder qr = Householder::in_order(std::move(all), k);
  const Mat upper = qr.upper();
  const Mat projections = upper.middleCols(k, m);
  Mat left = qr.remainder().leftCols(m);
  const Mat weights = solve_upper(upper, projections);
  Rivals found;
  found.floor =
      errors_.cwiseAbs2() + transposed_times(weights.cwiseAbs2(), pick_rows(errors_, support()).cwiseAbs2());
  for (Index j = 0; j < m; ++j) left.col(j) *= left.col(j).squaredNorm() > found.floor[j] ? 1.0 : 0.0;
  for (const Index column : groups_.of(groups_in(fit_))) found.floor[column] = kInfinity;
  found.correlation = transposed_times(left, qr.remainder().rightCols(factor_.y.cols()));
  found.blocks.resize(groups_.packed_size());
  for (Index g = 0; g < groups_.count(); ++g)
    groups_.block(found.blocks, g) = gram_of(pick_columns(left, groups_.of(g)));
  // This basis and the fit's are the same but for signs.
  const Vec signs = upper.diagonal().cwiseProduct(fit_.inverse.diagonal()).cwiseSign();
  found.leverage = transposed_times(projections, signs.asDiagonal() * departures.directions);
  return found;
}

bool FactorSearch::descend(const Indices& start, SubsetGoal goal) {
  goal_ = goal;
  Indices first = pick(labels_, start);
  sort_unique(first);
  fit_ = refit(first);
  drop_idle_groups();
  constexpr Index kTried = 32;  // Of the moves that promise a gain, before rounding or the signs are blamed.
  for (Index moves = 100 + 20 * std::min(goal_.k, groups_.count()); moves > 0 && !is_perfect(); --moves) {
    const Indices chosen = groups_in(fit_);
    const Departures leaving = departures();
    Rivals others = rivals(leaving);
    Mat falls = Mat::Zero(groups_.count(), count(chosen) + 1);
    falls.leftCols(count(chosen)) = exchange_falls(groups_, others, leaving);
    if (count(chosen) < goal_.k) falls.rightCols(1) = addition_gains(groups_, others);
    if (goal_.positive) {
      // A column must enter with a positive coefficient.
      Mat pulls = others.correlation.replicate(1, falls.cols());
      pulls.leftCols(count(chosen)) += others.leverage * leaving.lost.col(0).asDiagonal();
      falls = (pulls.array() > 0).select(falls, 0.0);
    }
    const Indices promising = ranked(falls.reshaped(), kTried, 2 * least_fall());
    if (promising.empty()) return true;
    const auto helps = [&](Index move) {
      Indices groups = joined(chosen, {move % falls.rows()});
      if (move / falls.rows() < count(chosen)) groups.erase(groups.begin() + move / falls.rows());
      RankSplit trial = refit(groups);
      if (!(value_of(trial) < value() - least_fall())) return false;
      fit_ = std::move(trial);
      return true;
    };
    if (std::none_of(promising.begin(), promising.end(), helps))
      return !goal_.positive && count(promising) < kTried;
    drop_idle_groups();
  }
  return is_perfect();
}

}  // namespace bestlin
