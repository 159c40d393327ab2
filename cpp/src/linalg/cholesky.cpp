#include "linalg/cholesky.hpp"

#include <cmath>

#include "linalg/householder.hpp"
#include "linalg/products.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {
namespace {

constexpr Index kAppendBlock = 48;
constexpr Index kSolveBlock = 16;
constexpr Index kSolveColumns = 24;
constexpr Index kFewColumns = 3;  // Too few to fill a vector.

}  // namespace

Cholesky::Cholesky(const ConstMatRef& matrix, const Vec& extra, double floor) {
  append(matrix, extra, sequence(0, matrix.rows()), floor);
}

void Cholesky::append(const ConstMatRef& matrix, const Vec& extra, const Indices& indices, double floor,
                      double least_share) {
  const Index before = size();
  const Index needed = before + count(indices);
  if (needed > factor_.cols()) {
    const Index room = std::max<Index>(needed, std::min<Index>(size() * 3 / 2, matrix.rows()));
    Mat larger(room, room);
    for (Index j = 0; j < size(); ++j) larger.col(j).head(j + 1) = factor_.col(j).head(j + 1);
    factor_.swap(larger);
  }
  for (Index first = 0; first < count(indices); first += kAppendBlock) {
    const Index last = std::min(first + kAppendBlock, count(indices));
    append_block(matrix, extra, slice(indices, {first, last}), floor, least_share, before);
  }
}

void Cholesky::append_block(const ConstMatRef& matrix, const Vec& extra, const Indices& block, double floor,
                            double least_share, Index before) {
  const Index old = size();
  const Mat cross = forward(pick_block(matrix, members_, block));
  Mat rest = pick_block(matrix, block, block);
  if (old > 0) rest -= transposed_times(cross, cross);
  Indices accepted;
  for (Index j = 0; j < count(block); ++j) {
    auto column = factor_.col(size());
    double pivot = rest(j, j) + (extra.size() > 0 ? extra[block[j]] : 0.0);
    const double alone = pivot + cross.col(j).tail(old - before).squaredNorm();
    for (Index i = 0; i < count(accepted); ++i) {
      const auto earlier = factor_.col(old + i);
      const double entry =
          (rest(accepted[i], j) - earlier.segment(old, i).dot(column.segment(old, i))) / earlier[old + i];
      column[old + i] = entry;
      pivot -= entry * entry;
    }
    if (!(pivot > floor && pivot >= least_share * alone)) continue;
    column.head(old) = cross.col(j);
    column[size()] = std::sqrt(pivot);
    accepted.push_back(j);
    members_.push_back(block[j]);
  }
}

void Cholesky::remove(Index position) {
  // Closing the gap leaves one entry below the diagonal in each later column; rotations clear them.
  const Index last = size() - 1;
  Vec cosine(last);
  Vec sine(last);
  const auto rotate = [&](Index i, const double* from, double* to, double& carried) {
    const double below = from[i + 1];
    to[i] = cosine[i] * carried + sine[i] * below;
    carried = cosine[i] * below - sine[i] * carried;
  };
  // Each rotation waits for the one before, so several columns go down side by side.
  constexpr Index kAbreast = 4;
  const Index stride = factor_.outerStride();
  for (Index first = position; first < last; first += kAbreast) {
    const Index width = std::min(kAbreast, last - first);
    double* columns = factor_.col(first).data();
    double carried[kAbreast];
    for (Index c = 0; c < width; ++c) {
      std::copy_n(columns + (c + 1) * stride, position, columns + c * stride);
      carried[c] = columns[(c + 1) * stride + position];
    }
    const Index shared = width == kAbreast ? first : position;
    for (Index i = position; i < shared; ++i) {
      for (Index c = 0; c < kAbreast; ++c) {
        // Column c + 1 is read one row lower, which it has not yet overwritten.
        rotate(i, columns + (c + 1) * stride, columns + c * stride, carried[c]);
      }
    }
    for (Index c = 0, j = first; c < width; ++c, ++j) {
      double* to = columns + c * stride;
      for (Index i = shared; i < j; ++i) rotate(i, to + stride, to, carried[c]);
      const double below = to[stride + j + 1];
      to[j] = std::sqrt(carried[c] * carried[c] + below * below);
      cosine[j] = carried[c] / to[j];
      sine[j] = below / to[j];
    }
  }
  members_.erase(members_.begin() + position);
}

void Cholesky::remove(const ConstMatRef& matrix, const Vec& extra, const Indices& positions, double floor) {
  if (positions.empty()) return;
  // A rotation costs about as much as this many multiply-adds of a matrix product.
  constexpr double kRotation = 12;
  double rotating = 0;
  for (const Index position : positions)
    rotating += kRotation * size_product(size() - position, size() - position) / 2;
  const Index first = positions[0];
  const Index left = size() - count(positions);
  if (rotating < (size_product(left, left, left) - size_product(first, first, first)) / 6 +
                     size_product(64, left, left - first)) {
    for (auto position = positions.rbegin(); position != positions.rend(); ++position) remove(*position);
    return;
  }
  const Indices staying = pick(members_, complement(positions, size()));
  members_.resize(first);
  append(matrix, extra, {staying.begin() + first, staying.end()}, floor);
}

Mat Cholesky::forward(Mat right) const {
  const Index n = size();
  if (right.cols() <= kFewColumns) {
    for (Index first = 0; first < n; first += kSolveBlock) {
      const Index end = std::min(first + kSolveBlock, n);
      auto block = right.middleRows(first, end - first);
      if (first > 0)
        block -= transposed_times(factor_.block(0, first, first, end - first), right.topRows(first));
      for (Index c = 0; c < right.cols(); ++c) {
        double* x = right.col(c).data();
        for (Index i = first; i < end; ++i)
          x[i] = (x[i] - std::inner_product(x + first, x + i, &factor_(first, i), 0.0)) / factor_(i, i);
      }
    }
    return right;
  }
  parallel_ranges({0, right.cols()}, kSolveColumns, size_product(n, n, right.cols()), [&](Range part) {
    auto x = right.middleCols(part.begin, part.size());
    Index start = 0;  // Leading zeros stay zero, which saves two thirds of the work of an inverse.
    while (start < n && x.row(start).isZero(0)) ++start;
    // Transposed, so that the substitution inside a block runs along contiguous memory.
    Mat block(part.size(), kSolveBlock);
    for (Index first = start; first < n; first += kSolveBlock) {
      const Index height = std::min(kSolveBlock, n - first);
      block.leftCols(height) = x.middleRows(first, height).transpose();
      if (first > start) {
        block.leftCols(height) -= transposed_times(factor_.block(start, first, first - start, height),
                                                   x.middleRows(start, first - start))
                                      .transpose();
      }
      for (Index i = 0; i < height; ++i) {
        for (Index j = 0; j < i; ++j) block.col(i) -= factor_(first + j, first + i) * block.col(j);
        block.col(i) /= factor_(first + i, first + i);
      }
      x.middleRows(first, height) = block.leftCols(height).transpose();
    }
  });
  return right;
}

Mat Cholesky::backward(Mat right) const { return solve_upper(factor_, std::move(right)); }

}  // namespace bestlin
