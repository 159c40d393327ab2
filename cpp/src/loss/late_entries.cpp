#include "loss/late_entries.hpp"

#include "linalg/elementary.hpp"

namespace bestlin {

LateEntries::LateEntries(std::vector<Range> spans, Index times)
    : spans_(std::move(spans)), times_(times), starts_(spans_.size() + 1) {
  constexpr Index kMostPieces = 128;  // Two on each level.
  Index size = 0;
  for (Index i = 0; i < count(spans_); ++i) {
    if (size + kMostPieces > count(pieces_)) pieces_.resize(2 * size + kMostPieces);
    // Each end is written and then kept or not, since a branch on its last bit could not be predicted.
    for (Index low = times + spans_[i].begin + 1, high = times + spans_[i].end; low < high; high /= 2) {
      pieces_[size] = low;
      size += low % 2;
      pieces_[size] = high - 1;
      size += high % 2;
      low = (low + 1) / 2;
    }
    starts_[i + 1] = size;
  }
  pieces_.resize(size);
}

// The factors are one from each node's parent, and then one from each piece's row.
Vec LateEntries::levels(const ConstVecRef& u, const Vec& weights, Vec& factors) const {
  Vec levels = Vec::Constant(nodes(), -1e300);
  for (Index i = 0; i < u.size(); ++i) {
    const Index first = times_ + spans_[i].begin;
    if (spans_[i].size() > 0) levels[first] = std::max(levels[first], u[i]);
    for (Index k = starts_[i]; k < starts_[i + 1]; ++k)
      levels[pieces_[k]] = std::max(levels[pieces_[k]], u[i]);
  }
  factors.resize(nodes() + count(pieces_));
  for (Index node = 0; node < nodes(); ++node) {
    levels[node] = std::max(levels[node], levels[node / 2]);
    factors[node] = levels[node / 2] - levels[node];
  }
  auto own = factors.tail(count(pieces_));
  for (Index i = 0; i < u.size(); ++i) {
    for (Index k = starts_[i]; k < starts_[i + 1]; ++k) own[k] = u[i] - levels[pieces_[k]];
  }
  kernels::active().exponentials(factors.data(), factors.size());
  for (Index i = 0; i < u.size(); ++i) own.segment(starts_[i], starts_[i + 1] - starts_[i]) *= weights[i];
  return levels.tail(times_);
}

Mat LateEntries::over_rows(const Vec& factors, const ConstMatRef& x) const {
  const auto own = factors.tail(count(pieces_));
  Mat all(times_, x.cols());
  parallel_for(x.cols(), size_product(8, factors.size(), x.cols()), [&](Index j) {
    Vec sums = Vec::Zero(nodes());
    for (Index i = 0; i < x.rows(); ++i) {
      const double value = x(i, j);
      for (Index k = starts_[i]; k < starts_[i + 1]; ++k) sums[pieces_[k]] += own[k] * value;
    }
    for (Index node = 2; node < nodes(); ++node) sums[node] += factors[node] * sums[node / 2];
    all.col(j) = sums.tail(times_);
  });
  return all;
}

Mat LateEntries::over_times(const Vec& factors, const ConstMatRef& values) const {
  const auto own = factors.tail(count(pieces_));
  Mat all(count(spans_), values.cols());
  for (Index j = 0; j < values.cols(); ++j) {
    Vec sums = Vec::Zero(nodes());
    sums.tail(times_) = values.col(j);
    for (Index node = nodes() - 1; node > 1; --node) sums[node / 2] += factors[node] * sums[node];
    for (Index i = 0; i < all.rows(); ++i) {
      double sum = 0;
      for (Index k = starts_[i]; k < starts_[i + 1]; ++k) sum += own[k] * sums[pieces_[k]];
      all(i, j) = sum;
    }
  }
  return all;
}

}  // namespace bestlin
