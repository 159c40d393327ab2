#include "linalg/decompositions.hpp"

#include "linalg/householder.hpp"

namespace bestlin {
namespace {

// Householder QR is accurate row by row only if the large rows come first.
Indices rows_by_falling_size(const Mat& matrix) {
  const Vec sizes = matrix.cwiseAbs().rowwise().maxCoeff();
  Indices order = sequence(0, matrix.rows());
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return sizes[a] > sizes[b]; });
  return order;
}

// Q times `top` padded with zero rows, with the rows back in the order they had before sorting.
Mat unfold(const Householder& qr, const Mat& top, const Indices& order) {
  return spread_rows(qr.times(spread_rows(top, sequence(0, top.rows()), count(order))), order, count(order));
}

}  // namespace

Mat compress_rows(Mat matrix) {
  const Index columns = matrix.cols();
  return matrix.rows() <= columns ? std::move(matrix)
                                  : Householder::in_order(std::move(matrix), columns).upper();
}

Mat merge_factors(const Mat& upper, const Mat& lower) {
  Mat stacked(upper.rows() + lower.rows(), upper.cols());
  stacked.topRows(upper.rows()) = upper;
  stacked.bottomRows(lower.rows()) = lower;
  return compress_rows(std::move(stacked));
}

RankSplit split_by_rank(const Mat& matrix, const Vec& errors, const Mat& right) {
  // In units of each column's own error. Pivoting keeps the weights near 1 or below, so that a dependent
  // column collects about one unit from each of the others.
  // Among hundreds of like columns, such as indicators, the reflections' own errors add up and exceed those.
  const Vec units = errors.cwiseMax(kEpsilon * size_product(std::min(matrix.rows(), matrix.cols())));
  const Vec to_units = units.cwiseInverse();
  const Householder qr = Householder::pivoted(matrix * to_units.asDiagonal(),
                                              std::min(std::sqrt(size_product(matrix.cols())), 16.0));
  const Index rank = qr.rank();
  const Mat upper = qr.upper();
  const Mat rotated = qr.transposed_times(right);
  RankSplit split{{qr.order().begin(), qr.order().begin() + rank},
                  {qr.order().begin() + rank, qr.order().end()},
                  solve_upper(upper, upper.rightCols(matrix.cols() - rank)),
                  solve_upper(upper, Mat::Identity(rank, rank)),
                  rotated.topRows(rank),
                  solve_upper(upper, rotated.topRows(rank)),
                  rotated.bottomRows(rotated.rows() - rank)};
  // Left in, noise would let a column on a large scale stand in for an unrelated one on a small scale.
  const Vec noise = split.inverse.rowwise().norm().cwiseMin(1e-3);
  for (Index j = 0; j < split.weights.cols(); ++j)
    split.weights.col(j) =
        (split.weights.col(j).array().abs() > noise.array()).select(split.weights.col(j), 0.0);
  const Vec undo = pick_rows(to_units, split.independent);
  split.weights = undo.asDiagonal() * split.weights * pick_rows(units, split.dependent).col(0).asDiagonal();
  split.inverse = undo.asDiagonal() * split.inverse;
  split.solution = undo.asDiagonal() * split.solution;
  return split;
}

Mat orthonormal_basis(Mat matrix, double floor) {
  if (matrix.size() == 0) return Mat(matrix.rows(), 0);
  for (Index j = 0; j < matrix.cols(); ++j) {
    const double length = matrix.col(j).stableNorm();
    if (length > 0) matrix.col(j) /= length;
  }
  const Indices order = rows_by_falling_size(matrix);
  const Householder qr = Householder::pivoted(pick_rows(matrix, order), floor);
  return unfold(qr, Mat::Identity(qr.rank(), qr.rank()), order);
}

Mat least_norm_solution(const Mat& matrix, const Mat& right) {
  const Indices order = rows_by_falling_size(matrix);
  const Householder qr = Householder::pivoted(pick_rows(matrix, order), 0);
  // Reversing its rows and columns makes the transposed factor upper triangular again.
  const Mat reversed = qr.upper().leftCols(qr.rank()).transpose().reverse();
  const Mat top = pick_rows(right, qr.order()).topRows(qr.rank()).colwise().reverse();
  return unfold(qr, solve_upper(reversed, top).colwise().reverse(), order);
}

}  // namespace bestlin
