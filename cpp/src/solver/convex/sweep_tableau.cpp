#include "solver/convex/sweep_tableau.hpp"

#include "linalg/products.hpp"
#include "runtime/thresholds.hpp"

namespace bestlin {
namespace {

constexpr Index kPanel = 96;  // One tile of a product.

}  // namespace

Range SweepTableau::columns_of(Index panel) const {
  return {panel * kPanel, std::min((panel + 1) * kPanel, size())};
}

Vec SweepTableau::column(Index j) {
  Vec entries(size());
  entries.head(j + 1) = panels_[j / kPanel].values().col(j % kPanel).head(j + 1);
  for (Index panel = j / kPanel; panel < count(panels_); ++panel) {
    const Index first = std::max(panel * kPanel, j + 1);
    const Index many = columns_of(panel).end - first;
    entries.segment(first, many) = panels_[panel].values().row(j).segment(first - panel * kPanel, many);
  }
  const auto pending = pending_.values().leftCols(waiting_);
  add_columns(pending, sequence(0, waiting_),
              weights_.head(waiting_).cwiseProduct(pending.row(j).transpose()), entries);
  entries[j] = diagonal_[j];
  return entries;
}

void SweepTableau::sweep(Index j) {
  if (waiting_ == weights_.size()) apply_pending();
  const double inverse = 1 / diagonal_[j];
  auto update = pending_.values().col(waiting_);
  update = column(j);
  update[j] += is_swept_[j] > 0 ? 1 : -1;
  is_swept_[j] = 1 - is_swept_[j];
  weights_[waiting_++] = -inverse;
  diagonal_ -= inverse * update.cwiseAbs2();
  diagonal_[j] = -inverse;
  for (Index c = 0; c < sides_.cols(); ++c) {
    const double share = sides_(j, c) * inverse;
    sides_.col(c) -= share * update;
    sides_(j, c) = is_swept_[j] > 0 ? share : -share;
  }
}

void SweepTableau::apply_pending() {
  if (waiting_ == 0) return;
  const auto pending = pending_.values().leftCols(waiting_);
  parallel_for(count(panels_), size_product(size(), size(), waiting_) / 2, [&](Index turn) {
    const Index panel = count(panels_) - 1 - turn;  // The longest first.
    const Range own = columns_of(panel);
    add_times(pending.topRows(own.end),
              scaled_transpose(weights_.head(waiting_), pending.middleRows(own.begin, own.size())),
              panels_[panel].values().topLeftCorner(own.end, own.size()));
  });
  waiting_ = 0;
}

Mat SweepTableau::product(const Mat& right) {
  for (Index panel = 0; panel < count(panels_); ++panel) {
    const Range own = columns_of(panel);
    auto square = panels_[panel].values().block(own.begin, 0, own.size(), own.size());
    square.diagonal() = diagonal_.segment(own.begin, own.size());
    mirror_tail(square);
  }
  Mat out = Mat::Zero(size(), right.cols());
  parallel_for(count(panels_), size_product(size(), right.size()), [&](Index panel) {
    const Range own = columns_of(panel);
    auto rows = out.middleRows(own.begin, own.size());
    add_transposed_times(panels_[panel].values().topLeftCorner(own.end, own.size()), right.topRows(own.end),
                         rows);
    for (Index later = panel + 1; later < count(panels_); ++later) {
      const Range other = columns_of(later);
      add_times(panels_[later].values().block(own.begin, 0, own.size(), other.size()),
                right.middleRows(other.begin, other.size()), rows);
    }
  });
  return out;
}

void SweepTableau::extend(Mat block, const Mat& sides) {
  apply_pending();
  const Index old = size();
  const Index fresh = block.cols();
  Mat own_sides = sides;
  if (old > 0 && is_swept_.sum() > 0) {
    const Mat on_swept = is_swept_.matrix().asDiagonal() * block.topRows(old);
    block.topRows(old) -= on_swept + product(on_swept);
    block.bottomRows(fresh) -= transposed_times(on_swept, block.topRows(old));
    own_sides -= transposed_times(on_swept, sides_);
  }
  sides_ = (Mat(old + fresh, sides.cols()) << sides_, own_sides).finished();
  diagonal_ = (Vec(old + fresh) << diagonal_, block.bottomRows(fresh).diagonal()).finished();
  is_swept_.conservativeResizeLike(Eigen::ArrayXd::Zero(size()));
  while (count(panels_) * kPanel < size()) {
    const Index height = (count(panels_) + 1) * kPanel;
    panels_.emplace_back(height, kPanel).values().bottomRows(kPanel).setZero();
  }
  parallel_for(fresh, size_product(8, block.size()), [&](Index c) {
    const Index j = old + c;
    panels_[j / kPanel].values().col(j % kPanel).head(j + 1) = block.col(c).head(j + 1);
  });
  // Reading a column costs as much for each that waits, and a product needs about 64 to be bound by
  // arithmetic.
  weights_.resize(threshold(std::clamp<Index>(size() / 256 * 16, 32, 64), 3));
  pending_ = AlignedMat(size(), weights_.size());
}

}  // namespace bestlin
