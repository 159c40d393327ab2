#include "solver/subset/qr_model.hpp"

#include "linalg/householder.hpp"
#include "linalg/products.hpp"
#include "solver/subset/local_search.hpp"

namespace bestlin {

QrModel::QrModel(Factor factor, Vec errors, Indices labels, Rounding rounding)
    : factor_(std::move(factor)),
      errors_(std::move(errors)),
      labels_(std::move(labels)),
      groups_(labels_),
      rounding_(rounding) {}

bool QrModel::search_from(const Indices& start, SubsetGoal goal) {
  constexpr Index kTried = 32;  // Of the moves that promise a gain, before rounding or the signs are blamed.
  positive_ = goal.positive;
  Indices first = pick(labels_, start);
  sort_unique(first);
  adopt(refit(first));
  return local_search(*this, {goal.k}, {kNoLimit, kTried}).is_proved || is_exact();
}

double QrModel::noise() const {
  return 1e-14 * rounding_.length + rounding_.target + 8 * kEpsilon * beta().norm();
}

double QrModel::least_gain() const { return 2e-7 * value() + noise() * (noise() + std::sqrt(value()) / 4); }

RankSplit QrModel::refit(const Indices& groups) const {
  for (Indices columns = groups_.of(groups);;) {
    RankSplit fit = split_by_rank(pick_columns(factor_.x, columns), pick_rows(errors_, columns), factor_.y);
    fit.independent = pick(columns, fit.independent);
    Index worst = 0;
    if (!positive_ || fit.independent.empty() || fit.solution.col(0).minCoeff(&worst) > 0) return fit;
    columns.erase(std::find(columns.begin(), columns.end(), fit.independent[worst]));
  }
}

void QrModel::adopt(RankSplit fit) {
  fit_ = std::move(fit);
  chosen_.clear();
  for (const Index group : pick(labels_, support())) {
    if (!holds(chosen_, group)) chosen_.push_back(group);
  }
}

Removals QrModel::removals() const {
  return {inverse().transpose(), beta(), Groups(number_groups(pick(labels_, support())))};
}

CandidateColumns QrModel::candidates(const Removals& removals) const {
  const Index k = count(support());
  const Index m = factor_.x.cols();
  Mat all(factor_.x.rows(), k + m + factor_.y.cols());
  all << pick_columns(factor_.x, support()), factor_.x, factor_.y;
  const Householder qr = Householder::in_order(std::move(all), k);
  const Mat upper = qr.upper();
  const Mat projections = upper.middleCols(k, m);
  Mat left = qr.remainder().leftCols(m);
  const Mat weights = solve_upper(upper, projections);
  CandidateColumns found{&groups_};
  found.positive = positive_;
  found.floor =
      errors_.cwiseAbs2() + transposed_times(weights.cwiseAbs2(), pick_rows(errors_, support()).cwiseAbs2());
  for (Index j = 0; j < m; ++j) left.col(j) *= left.col(j).squaredNorm() > found.floor[j] ? 1.0 : 0.0;
  for (const Index column : groups_.of(chosen_)) found.floor[column] = kInfinity;
  found.correlation = transposed_times(left, qr.remainder().rightCols(factor_.y.cols()));
  found.blocks.resize(groups_.packed_size());
  for (Index g = 0; g < groups_.count(); ++g)
    groups_.block(found.blocks, g) = gram_of(pick_columns(left, groups_.of(g)));
  // This basis and the fit's are the same but for signs.
  const Vec signs = upper.diagonal().cwiseProduct(inverse().diagonal()).cwiseSign();
  if (removals.count() > 0)
    found.leverage = transposed_times(projections, signs.asDiagonal() * removals.directions);
  return found;
}

Scan QrModel::scan(const MoveRule& rule, const SearchBudget& budget) {
  if (is_exact()) return {};
  const Removals leaving = budget.members > 0 ? removals() : Removals();
  Scan found = MoveGains(candidates(leaving), leaving, budget.members > 0 ? chosen_ : Indices())
                   .best_moves(chosen_, rule, budget.refits, 2 * least_gain());
  // Under positivity refit() only drops the worst sign, so its failure proves nothing.
  found.is_complete &= !positive_ || found.moves.empty();
  return found;
}

bool QrModel::try_move(const Move& move, const MoveRule& /*rule*/) {
  RankSplit trial = refit(after_move(chosen_, move));
  if (!(trial.left.squaredNorm() < value() - least_gain())) return false;
  adopt(std::move(trial));
  return true;
}

// Where y is fitted exactly, members that are not needed have coefficients of rounding noise.
void QrModel::finish() {
  while (is_exact()) {
    const Vec costs = removals().costs();
    const Indices idle = where(size(), [&](Index g) { return costs[g] <= std::pow(noise(), 2); });
    if (idle.empty()) return;
    // Two that can each stand in for the other both look idle.
    RankSplit fewer = refit(pick(chosen_, complement(idle, size())));
    const bool is_as_good = fewer.left.norm() <= 2 * noise();
    adopt(is_as_good ? std::move(fewer) : refit(pick(chosen_, complement({idle[0]}, size()))));
  }
}

}  // namespace bestlin
