#include "linalg/householder.hpp"

#include <cmath>
#include <tuple>

#include "kernels/kernels.hpp"
#include "linalg/products.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {
namespace {

constexpr Index kReflections = 32;   // Applied together, as matrix products.
constexpr Index kCachedColumns = 8;  // They stay in cache between their products and their update.

}  // namespace

Householder Householder::in_order(Mat matrix, Index leading) {
  Householder qr(std::move(matrix));
  Mat& packed = qr.packed_;
  qr.factors_.resize(std::min<Index>(leading, packed.rows()));
  for (Index first = 0; first < qr.rank(); first += kReflections) {
    const Index end = std::min(first + kReflections, qr.rank());
    for (Index column = first; column < end; ++column) qr.reflect(column, end, nullptr);
    qr.apply(first, end - first, true, packed.rightCols(packed.cols() - end));
  }
  return qr;
}

Householder Householder::pivoted(Mat matrix, double floor) {
  Householder qr(std::move(matrix));
  Mat& packed = qr.packed_;
  qr.factors_.resize(std::min(packed.rows(), packed.cols()));
  Vec lengths = packed.colwise().norm();
  Index rank = 0;
  for (; rank < qr.factors_.size(); ++rank) {
    Index longest = 0;
    if (!(lengths.tail(packed.cols() - rank).maxCoeff(&longest) > floor)) break;
    packed.col(rank).swap(packed.col(rank + longest));
    std::swap(qr.order_[rank], qr.order_[rank + longest]);
    qr.reflect(rank, packed.cols(), &lengths);
  }
  qr.factors_.conservativeResize(rank);
  return qr;
}

// Clears one column below the diagonal, and reflects the later ones up to `end`.
void Householder::reflect(Index column, Index end, Vec* lengths) {
  const Index height = packed_.rows() - column;
  auto mirror = packed_.col(column).tail(height);
  const double diagonal = -std::copysign(mirror.stableNorm(), mirror[0]);
  const double factor = factors_[column] = diagonal != 0 ? (diagonal - mirror[0]) / diagonal : 0.0;
  if (diagonal != 0) mirror /= mirror[0] - diagonal;
  mirror[0] = 1;
  parallel_ranges({column + 1, end}, kCachedColumns, size_product(3, height, end - column), [&](Range part) {
    auto block = packed_.block(column, part.begin, height, part.size());
    const Vec amounts = -factor * bestlin::transposed_times(block, mirror);
    kernels::active().rank_one(block.data(), block.outerStride(), mirror.data(), height, amounts.data(),
                               part.size());
    if (lengths != nullptr)
      lengths->segment(part.begin, part.size()) = block.bottomRows(height - 1).colwise().norm();
  });
  mirror[0] = diagonal;
}

// The reflections multiply out to I − V T Vᵀ, with T triangular.
std::pair<Mat, Mat> Householder::compact(Index first, Index width) const {
  Mat mirrors = packed_.block(first, first, packed_.rows() - first, width).triangularView<Eigen::UnitLower>();
  Mat mixing = gram_of(mirrors).triangularView<Eigen::Upper>();
  for (Index j = 0; j < width; ++j) {
    mixing.col(j).head(j) =
        -factors_[first + j] * bestlin::times(mixing.topLeftCorner(j, j), mixing.col(j).head(j));
    mixing(j, j) = factors_[first + j];
  }
  return {std::move(mirrors), std::move(mixing)};
}

void Householder::apply(Index first, Index width, bool transposed, MatRef right) const {
  if (right.cols() == 0) return;
  const Index height = packed_.rows() - first;
  Mat mirrors;
  Mat mixing;
  std::tie(mirrors, mixing) = compact(first, width);
  if (transposed) mixing.transposeInPlace();
  constexpr Index kColumns = 48;
  parallel_ranges({0, right.cols()}, kColumns, size_product(2, height, width, right.cols()), [&](Range part) {
    auto block = right.block(first, part.begin, height, part.size());
    add_times(mirrors, -bestlin::times(mixing, bestlin::transposed_times(mirrors, block)), block);
  });
}

Mat Householder::upper() const { return packed_.topRows(rank()).triangularView<Eigen::Upper>(); }

Mat Householder::times(Mat right) const {
  for (Index end = rank(); end > 0; end -= kReflections) {
    const Index first = std::max<Index>(end - kReflections, 0);
    apply(first, end - first, false, right);
  }
  return right;
}

Mat Householder::transposed_times(Mat right) const {
  for (Index first = 0; first < rank(); first += kReflections)
    apply(first, std::min(kReflections, rank() - first), true, right);
  return right;
}

void Householder::rotate_rows(MatRef left) const {
  const auto [mirrors, mixing] = compact(0, rank());
  add_times(bestlin::times(left, mirrors), -bestlin::times(mixing, mirrors.transpose()), left);
}

Mat solve_upper(const ConstMatRef& upper, Mat right) {
  constexpr Index kRows = 16;
  constexpr Index kColumns = 24;
  const Index n = right.rows();
  parallel_ranges({0, right.cols()}, kColumns, size_product(n, n, right.cols()), [&](Range part) {
    auto x = right.middleCols(part.begin, part.size());
    Index end = n;  // Trailing zeros stay zero, which saves two thirds of the work of an inverse.
    while (end > 0 && x.row(end - 1).isZero(0)) --end;
    for (; end > 0; end -= kRows) {
      const Index first = std::max<Index>(end - kRows, 0);
      for (Index c = 0; c < part.size(); ++c) {
        for (Index i = end - 1; i >= first; --i) {
          x(i, c) /= upper(i, i);
          for (Index j = first; j < i; ++j) x(j, c) -= upper(j, i) * x(i, c);
        }
      }
      if (first > 0)
        add_times(upper.block(0, first, first, end - first), -x.middleRows(first, end - first),
                  x.topRows(first));
    }
  });
  return right;
}

}  // namespace bestlin
