#include "solver/subset/tableau.hpp"

#include "kernels/kernels.hpp"
#include "linalg/products.hpp"

namespace bestlin {
namespace {

// Gains this close are equal, and the earlier column wins whatever the rounding.
constexpr double kTie = 1 - 1e-9;

Index first_at_least(const Vec& gains, double level) {
  return std::find_if(gains.begin(), gains.end(), [&](double gain) { return gain >= level; }) - gains.begin();
}

}  // namespace

Tableau::Tableau(const Quadratic& quadratic, double ridge)
    : Regressions(quadratic.correlation, quadratic.gram.diagonal() + ridge * quadratic.shrinkage,
                  quadratic.total),
      quadratic_(&quadratic),
      ridge_(ridge) {}

bool Tableau::hides_a_column() const {
  const double rounding = noise();
  for (Index j = 0; j < columns(); ++j) {
    if (variance_[j] < 1e-6 && floor_[j] < kInfinity && correlation_.row(j).norm() > rounding && !can_add(j))
      return true;
  }
  return false;
}

void Tableau::reset(const Indices& support) {
  const Refit refit(*quadratic_, ridge_, support);
  correlation_ = quadratic_->correlation;
  variance_ = quadratic_->gram.diagonal() + ridge_ * quadratic_->shrinkage;
  regress_on(refit.support(), refit, pick_columns(quadratic_->gram, refit.support()));
}

void Tableau::add(Index column) {
  change_ = quadratic_->gram.col(column);
  add_columns(quadratic_->gram, support_, -weights_.row(column).head(size()).transpose(), change_);
  enter(column);
  if (has_drifted()) reset(Indices(support_));
}

void Tableau::remove(Index position) {
  leave(position);
  if (has_drifted()) reset(Indices(support_));
}

void Tableau::lift_bans() {
  floor_.setConstant(kLeastVariance);
  for (const Index column : support_) floor_[column] = kInfinity;
}

Index Tableau::best_addition(bool positive) const {
  Vec gains(columns());
  const double* g = correlation_.data();
  // An exchange for a member of no weight is an addition.
  double best = kernels::active().exchange_gains(
      {g, g, variance_.data(), floor_.data(), columns(), 0, 0, positive}, gains.data());
  const double rounding = noise();
  for (; best > 0; best = gains.maxCoeff()) {
    // The last gains before a perfect fit are small, and all equal but for rounding.
    const Index column =
        first_at_least(gains, std::max(best * kTie - 2 * rounding * std::sqrt(best), best / 2));
    const double error = error_bound(column);
    const double spread = std::sqrt(error / quadratic_->error_bound[column]);
    if (variance_[column] > 2 * error && std::abs(g[column]) > rounding * std::min(spread, 100.0))
      return column;
    gains[column] = 0;
    gains = (correlation_.col(0).array().abs() > rounding).select(gains, 0.0);
  }
  return -1;
}

double Tableau::odds_for(Index position, double power, Vec& odds) {
  const double without = std::max(value_, 0.0) + cost(position);
  change_.resize(columns());  // It takes the coefficients, which are not wanted.
  return weigh_place(position, {without, 1e-12 * without + 1e-300, 0, power}, odds, change_).sum;
}

Tableau::Exchange Tableau::best_exchange(bool positive, Index enough, bool thorough) const {
  Exchange best;
  const double rounding = noise();
  Vec gains(columns());
  Indices order = sequence(0, size());
  if (size() > enough) {
    const Vec costs = Vec::NullaryExpr(size(), [&](Index i) { return cost(i); });
    std::partial_sort(order.begin(), thorough ? order.end() : order.begin() + enough, order.end(),
                      [&](Index a, Index b) { return std::pair(costs[a], a) < std::pair(costs[b], b); });
  }
  for (Index scanned = 0; scanned < size() && (scanned < enough || (thorough && best.out < 0)); ++scanned) {
    const Index i = order[scanned];
    const double one_over_h = 1 / inverse_(i, i);
    const double gain = kernels::active().exchange_gains(
        {weights_.col(i).data(), correlation_.data(), variance_.data(), floor_.data(), columns(),
         beta_(i, 0) * one_over_h, one_over_h, positive},
        gains.data());
    const double removal = cost(i);
    if (removal > 0) best.closeness = std::max(best.closeness, gain / removal);
    const double improvement = gain - removal;
    const double least = least_improvement(value_, removal, rounding);
    if (!(improvement > least && improvement * kTie > best.improvement)) continue;
    const Index column = first_at_least(gains, gain - (1 - kTie) * improvement);
    const double variance = variance_[column] + std::pow(weights_(column, i), 2) * one_over_h;
    if (improvement - least < (2 * gain * error_bound(column) + rounding * rounding) / variance) continue;
    best.improvement = improvement;
    best.out = i;
    best.in = column;
  }
  return best;
}

}  // namespace bestlin
