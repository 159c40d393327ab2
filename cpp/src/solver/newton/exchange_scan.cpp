#include "solver/newton/exchange_scan.hpp"

#include "kernels/kernels.hpp"
#include "linalg/products.hpp"
#include "linalg/ranking.hpp"

namespace bestlin {

double block_gain(Eigen::Map<Mat> block, double* gradient, const double* floors) {
  double gain = 0;
  for (Index j = 0; j < block.rows(); ++j) {
    const double pivot = block(j, j);
    if (!(pivot > floors[j])) continue;
    gain += gradient[j] * gradient[j] / pivot;
    for (Index later = j + 1; later < block.rows(); ++later) {
      const double share = block(later, j) / pivot;
      gradient[later] -= share * gradient[j];
      for (Index i = later; i < block.rows(); ++i) block(i, later) -= share * block(i, j);
    }
  }
  return gain;
}

Removals::Removals(const InverseHessian& metric, const Vec& coef, std::vector<Range> members)
    : members_(std::move(members)),
      whitener_(metric.whitener()),
      directions_(whitener_),
      along_(coef),
      costs_(size()) {
  for (Index m = 0; m < size(); ++m) {
    const Range run = members_[m];
    for (Index j = run.begin; j < run.end; ++j) {
      for (Index i = run.begin; i < j; ++i) {
        const double overlap = directions_.col(i).dot(directions_.col(j));
        directions_.col(j) -= overlap * directions_.col(i);
        along_[j] -= overlap * along_[i];
      }
      const double length = directions_.col(j).norm();
      directions_.col(j) *= length > 0 ? 1 / length : 0.0;
      along_[j] *= length > 0 ? 1 / length : 0.0;
    }
    costs_[m] = along_.segment(run.begin, run.size()).squaredNorm();
  }
}

ExchangeScan::ExchangeScan(const Removals& removals, OutsideUnits outside, double least_pivot, bool positive)
    : removals_(removals),
      outside_(std::move(outside)),
      positive_(positive),
      diagonal_(outside_.descent.size()) {
  const Mat white = times(outside_.cross, removals.whitener_.transpose());
  shared_ = times(white, removals.directions_);
  // The entries at each distance from the diagonal, for all the units at once.
  const Index size = white.rows();
  Mat explained = Mat::Zero(size, outside_.own.rows());
  for (Index apart = 0; apart < explained.cols(); ++apart) {
    for (Index c = 0; c < white.cols(); ++c)
      explained.col(apart).head(size - apart) +=
          white.col(c).head(size - apart).cwiseProduct(white.col(c).tail(size - apart));
  }
  floors_.resize(size);
  for (Index unit = 0; unit < count(outside_.runs); ++unit) {
    const Range run = outside_.runs[unit];
    for (Index j = run.begin; j < run.end; ++j) {
      diagonal_[j] = outside_.own(j - run.begin, j);
      floors_[j] = outside_.is_barred[unit] ? kInfinity : std::max(10 * least_pivot * diagonal_[j], 1e-280);
      for (Index i = j; i < run.end; ++i) outside_.own(i - run.begin, j) -= explained(j, i - j);
    }
  }
  gains_.resize(count(outside_.runs));
}

ExchangeScan::Entry ExchangeScan::best_entry(Index member) {
  const bool are_columns = outside_.own.rows() == 1 && (member < 0 || removals_.members_[member].size() == 1);
  return are_columns ? best_column(member) : best_block(member);
}

ExchangeScan::Entry ExchangeScan::best_column(Index member) {
  const Index place = member < 0 ? 0 : removals_.members_[member].begin;
  const double largest = kernels::active().exchange_gains(
      {member < 0 ? outside_.descent.data() : shared_.col(place).data(), outside_.descent.data(),
       outside_.own.data(), floors_.data(), gains_.size(), member < 0 ? 0.0 : removals_.along_[place],
       member < 0 ? 0.0 : 1.0, positive_},
      gains_.data());
  const Indices best = ranked(gains_, 1, largest / 2);
  return best.empty() ? Entry{} : Entry{best[0], largest};
}

ExchangeScan::Entry ExchangeScan::best_block(Index member) {
  constexpr Index kWeighed = 24;  // The rest are ruled out as if they were orthogonal to the support.
  const Range freed = member < 0 ? Range{} : removals_.members_[member];
  const auto shared = shared_.middleCols(freed.begin, freed.size());
  Vec descent = outside_.descent;
  if (freed.size() > 0) add_times(shared, removals_.along_.segment(freed.begin, freed.size()), descent);
  const Vec scores =
      (diagonal_.array() > floors_.array()).select(descent.array().square() / diagonal_.array(), 0.0);
  for (Index unit = 0; unit < gains_.size(); ++unit)
    gains_[unit] = std::accumulate(&scores.data()[outside_.runs[unit].begin],
                                   &scores.data()[outside_.runs[unit].end], 0.0);
  Entry best;
  for (const Index unit : highest(gains_, kWeighed, 0)) {
    const Range run = outside_.runs[unit];
    const auto own = shared.middleRows(run.begin, run.size());
    Mat block = outside_.own.block(0, run.begin, run.size(), run.size()) + own.lazyProduct(own.transpose());
    const double gain =
        block_gain({block.data(), run.size(), run.size()}, &descent[run.begin], &floors_[run.begin]);
    if (gain > best.gain * (1 + 1e-7)) best = {unit, gain};
  }
  return best;
}

}  // namespace bestlin
