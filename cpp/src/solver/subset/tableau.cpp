#include "solver/subset/tableau.hpp"

#include "kernels/kernels.hpp"
#include "linalg/products.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {
namespace {

constexpr double kMostDrift = 1e6;
constexpr Index kLargeUpdate = 100'000;
// Gains this close are equal, and the earlier column wins whatever the rounding.
constexpr double kTie = 1 - 1e-9;

void add_outer(MatRef matrix, const double* left, const double* right) {
  const auto update = [&](Range columns) {
    kernels::active().rank_one(matrix.data() + columns.begin * matrix.outerStride(), matrix.outerStride(),
                               left, matrix.rows(), right + columns.begin, columns.size());
  };
  if (matrix.size() < kLargeUpdate) return update({0, matrix.cols()});
  parallel_ranges({0, matrix.cols()}, ceil_div(matrix.cols(), 4), volume(4, matrix.size()), update);
}

Index first_at_least(const Vec& gains, double level) {
  return std::find_if(gains.begin(), gains.end(), [&](double gain) { return gain >= level; }) - gains.begin();
}

}  // namespace

Tableau::Tableau(const Quadratic& quadratic, double ridge)
    : quadratic_(&quadratic),
      ridge_(ridge),
      weights_(quadratic.gram.rows(), 0),
      beta_(0, quadratic.correlation.cols()),
      correlation_(quadratic.correlation),
      variance_(quadratic.gram.diagonal() + ridge * quadratic.shrinkage),
      floor_(Vec::Constant(quadratic.gram.rows(), kLeastVariance)),
      value_(quadratic.total) {}

double Tableau::blur(Index column) const {
  double sum = quadratic_->blur[column] + kEpsilon * drift_;
  for (Index i = 0; i < size(); ++i) sum += std::pow(weights_(column, i), 2) * quadratic_->blur[support_[i]];
  return sum;
}

bool Tableau::hides_a_column() const {
  const double rounding = noise();
  for (Index j = 0; j < columns(); ++j) {
    if (variance_[j] < 1e-6 && floor_[j] < kInfinity && correlation_.row(j).norm() > rounding && !can_add(j))
      return true;
  }
  return false;
}

void Tableau::reserve(Index capacity) {
  if (capacity <= weights_.cols()) return;
  capacity = std::min(std::max<Index>(capacity, weights_.cols() * 2), columns());
  weights_.conservativeResize(Eigen::NoChange, capacity);
  beta_.conservativeResize(capacity, Eigen::NoChange);
  inverse_.conservativeResize(capacity, capacity);
}

void Tableau::reset(const Indices& support) {
  const Refit refit(*quadratic_, ridge_, support);
  for (const Index column : support_) floor_[column] = kLeastVariance;
  support_ = refit.support();
  const Index k = size();
  reserve(k);
  correlation_ = quadratic_->correlation;
  variance_ = quadratic_->gram.diagonal() + ridge_ * quadratic_->shrinkage;
  weights_.leftCols(k) = refit.regress(pick_columns(quadratic_->gram, support_), variance_, correlation_);
  inverse_.topLeftCorner(k, k) = gram_of(refit.inverse_transposed);
  beta_.topRows(k) = refit.beta;
  for (Index i = 0; i < k; ++i) {
    const Index column = support_[i];
    weights_.row(column).head(k) = Eigen::RowVectorXd::Unit(k, i);
    correlation_.row(column).setZero();
    variance_[column] = 0;
    floor_[column] = kInfinity;
  }
  value_ = refit.value;
  drift_ = 0;
}

void Tableau::add(Index column) {
  const Index k = size();
  reserve(k + 1);
  const double pivot = variance_[column];
  const Vec minus_a = -weights_.row(column).head(k).transpose();
  const Eigen::RowVectorXd entering = correlation_.row(column) / pivot;

  // Each column's covariance with what is left of the new one.
  const Mat& gram = quadratic_->gram;
  change_ = gram.col(column);
  add_columns(gram, support_, minus_a, change_);
  for (const Index member : support_) change_[member] = 0;
  change_[column] = pivot;
  change_scale_ = -1 / pivot;

  weights_.col(k) = change_ / pivot;
  add_outer(weights_.leftCols(k), weights_.col(k).data(), minus_a.data());
  inverse_.col(k).head(k) = minus_a / pivot;
  inverse_.row(k).head(k) = inverse_.col(k).head(k).transpose();
  inverse_(k, k) = 1 / pivot;
  add_outer(inverse_.topLeftCorner(k, k), inverse_.col(k).data(), minus_a.data());
  add_outer(beta_.topRows(k), minus_a.data(), entering.data());
  beta_.row(k) = entering;
  value_ -= entering.squaredNorm() * pivot;
  support_.push_back(column);
  floor_[column] = kInfinity;
  apply_change(-entering, (1 + minus_a.squaredNorm()) / pivot);
}

void Tableau::remove(Index position) {
  const Index k = size();
  const double h = inverse_(position, position);
  const Vec h_column = inverse_.col(position).head(k);
  const Vec minus_share = -h_column / h;
  const Eigen::RowVectorXd leaving = beta_.row(position);
  change_ = weights_.col(position);
  change_scale_ = 1 / h;

  add_outer(weights_.leftCols(k), change_.data(), minus_share.data());
  add_outer(inverse_.topLeftCorner(k, k), h_column.data(), minus_share.data());
  add_outer(beta_.topRows(k), minus_share.data(), leaving.data());
  value_ += leaving.squaredNorm() / h;

  // The last member takes the free place.
  floor_[support_[position]] = kLeastVariance;
  support_[position] = support_.back();
  support_.pop_back();
  weights_.col(position) = weights_.col(k - 1);
  beta_.row(position) = beta_.row(k - 1);
  inverse_.col(position).head(k) = inverse_.col(k - 1).head(k);
  inverse_.row(position).head(k) = inverse_.row(k - 1).head(k);
  apply_change(leaving / h, h);
}

void Tableau::apply_change(const Eigen::RowVectorXd& to_correlation, double amplification) {
  add_outer(correlation_, change_.data(), to_correlation.data());
  variance_ += change_scale_ * change_.cwiseAbs2();
  drift_ += amplification;
  if (drift_ > kMostDrift) reset(Indices(support_));
  checkpoint();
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
    const Index column = first_at_least(gains, best * kTie);
    const double error = blur(column);
    const double spread = std::sqrt(error / quadratic_->blur[column]);
    if (variance_[column] > 2 * error && std::abs(g[column]) > rounding * std::min(spread, 100.0))
      return column;
    gains[column] = 0;
    gains = (correlation_.col(0).array().abs() > rounding).select(gains, 0.0);
  }
  return -1;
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
    if (improvement - least < (2 * gain * blur(column) + rounding * rounding) / variance) continue;
    best.improvement = improvement;
    best.out = i;
    best.in = column;
  }
  return best;
}

}  // namespace bestlin
