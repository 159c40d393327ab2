#include "solver/subset/regressions.hpp"

#include "linalg/products.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {
namespace {

constexpr Index kLargeUpdate = 100'000;

void add_outer(MatRef matrix, const double* left, const double* right) {
  const auto update = [&](Range columns) {
    kernels::active().rank_one(matrix.data() + columns.begin * matrix.outerStride(), matrix.outerStride(),
                               left, matrix.rows(), right + columns.begin, columns.size());
  };
  if (matrix.size() < kLargeUpdate) return update({0, matrix.cols()});
  parallel_ranges({0, matrix.cols()}, ceil_div(matrix.cols(), 4), size_product(4, matrix.size()), update);
}

}  // namespace

Regressions::Regressions(Mat correlation, Vec variance, double value)
    : weights_(variance.size(), 0),
      beta_(0, correlation.cols()),
      correlation_(std::move(correlation)),
      variance_(std::move(variance)),
      floor_(Vec::Constant(variance_.size(), kLeastVariance)),
      value_(value) {}

double Regressions::error_bound(Index column, const Vec& own) const {
  double sum = own[column] + kEpsilon * drift_;
  for (Index i = 0; i < size(); ++i) sum += std::pow(weights_(column, i), 2) * own[support_[i]];
  return sum;
}

kernels::Odds Regressions::weigh_place(Index position, const OddsLaw& law, Vec& odds, Vec& coefs) {
  const bool is_new = position < 0;
  const double one_over_h = is_new ? 0.0 : 1 / inverse_(position, position);
  // A member is a candidate for its own place, whatever the rounding.
  if (!is_new) floor_[support_[position]] = -kInfinity;
  const kernels::ExchangeScan place{is_new ? variance_.data() : weights_.col(position).data(),
                                    correlation_.data(),
                                    variance_.data(),
                                    floor_.data(),
                                    columns(),
                                    is_new ? 0.0 : beta_(position, 0) * one_over_h,
                                    one_over_h,
                                    false};
  const kernels::Odds found = kernels::active().odds(
      {place, 2 * kEpsilon * drift_, law.rss, law.least_rss, law.base, law.power, odds.data(), coefs.data()});
  if (!is_new) floor_[support_[position]] = kInfinity;
  return found;
}

void Regressions::reserve(Index capacity) {
  if (capacity <= weights_.cols()) return;
  capacity = std::min(std::max<Index>(capacity, weights_.cols() * 2), columns());
  weights_.conservativeResize(Eigen::NoChange, capacity);
  beta_.conservativeResize(capacity, Eigen::NoChange);
  inverse_.conservativeResize(capacity, capacity);
}

void Regressions::regress_on(Indices support, const Refit& refit, const ConstMatRef& cross) {
  for (const Index column : support_) floor_[column] = kLeastVariance;
  support_ = std::move(support);
  const Index k = size();
  reserve(k);
  weights_.leftCols(k) = refit.regress(cross, variance_, correlation_);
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

void Regressions::enter(Index column) {
  const Index k = size();
  reserve(k + 1);
  const double pivot = variance_[column];
  const Vec minus_a = -weights_.row(column).head(k).transpose();
  const Eigen::RowVectorXd entering = correlation_.row(column) / pivot;

  for (const Index member : support_) change_[member] = 0;
  change_[column] = pivot;
  change_scale_ = -1 / pivot;

  weights_.col(k) = change_ * (1 / pivot);
  weights_(column, k) = 1;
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

void Regressions::leave(Index position) {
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

  floor_[support_[position]] = kLeastVariance;
  support_[position] = support_.back();
  support_.pop_back();
  weights_.col(position) = weights_.col(k - 1);
  beta_.row(position) = beta_.row(k - 1);
  inverse_.col(position).head(k) = inverse_.col(k - 1).head(k);
  inverse_.row(position).head(k) = inverse_.row(k - 1).head(k);
  apply_change(leaving / h, h);
}

void Regressions::apply_change(const Eigen::RowVectorXd& to_correlation, double amplification) {
  add_outer(correlation_, change_.data(), to_correlation.data());
  variance_ += change_scale_ * change_.cwiseAbs2();
  drift_ += amplification;
  checkpoint();
}

}  // namespace bestlin
