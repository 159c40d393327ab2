#include "verify/hessian.hpp"

#include "linalg/block_sums.hpp"
#include "linalg/decompositions.hpp"
#include "linalg/householder.hpp"
#include "linalg/products.hpp"

namespace bestlin {
namespace {

constexpr double kSafePivot = 1e-7;    // Above it, a Gram matrix has digits to spare.
constexpr double kLeastPivot = 1e-13;  // On an orthonormal basis, less is rounding.
constexpr Index kRowsAtOnce = 2048;

Mat weighted_gram(const Mat& x, const Vec& weights) {
  const auto add = [&](Range part, MatRef sum) {
    const Vec roots = weights.segment(part.begin, part.size()).cwiseSqrt();
    add_gram_tail(roots.asDiagonal() * x.middleRows(part.begin, part.size()), sum);
  };
  Mat gram = sum_over_blocks(x.rows(), kRowsAtOnce, x.cols(), x.cols(),
                             size_product(x.size(), 8 + x.cols() / 2), add);
  mirror_tail(gram);
  return gram;
}

Vec inverse_roots(const Vec& values) { return (values.array() > 1e-290).select(values.array().rsqrt(), 0.0); }

}  // namespace

Hessian::Hessian(const Mat& x, const RowCurvature& curvature, const Vec& ridge, const Vec& errors)
    : classes_(curvature.classes),
      diagonal_(transposed_squares_times(x, curvature.weights) + ridge),
      units_(Vec::Ones(x.cols())) {
  factor(x, curvature, ridge.cwiseSqrt(), kSafePivot);
  // Adding one number to every class changes nothing, and nor does an intercept where risk sets tie the rows.
  const Index idle = classes_ > 1 ? (ridge.array() == 0).count() : curvature.ignores_intercept ? 1 : 0;
  if (rank() == x.cols() * classes_ - idle || errors.size() == 0) return;
  units_ = inverse_roots(diagonal_);
  const Indices shrunk = nonzero_rows(ridge);
  Mat rows = Mat::Zero(x.rows() + count(shrunk), x.cols());
  rows.topRows(x.rows()) = curvature.weights.cwiseSqrt().asDiagonal() * x;
  for (Index i = 0; i < count(shrunk); ++i) rows(x.rows() + i, shrunk[i]) = std::sqrt(ridge[shrunk[i]]);
  rows = compress_rows(rows * units_.cwiseQuotient(errors).asDiagonal());
  const Householder qr =
      Householder::pivoted(std::move(rows), std::min(std::sqrt(size_product(x.cols())), 16.0));
  independent_.assign(qr.order().begin(), qr.order().begin() + qr.rank());
  upper_ = spread_rows(qr.upper().transpose(), qr.order(), x.cols()).transpose() * errors.asDiagonal();
  inverse_ = solve_upper(pick_columns(upper_, independent_), Mat::Identity(qr.rank(), qr.rank()));
  is_whitened_ = true;
  if (classes_ == 1 && !curvature.ties) {
    matrix_.setIdentity(qr.rank(), qr.rank());
    scales_.setOnes(qr.rank());
    factor_ = Cholesky(matrix_, Vec(), 0);
    return;
  }
  const Mat basis = pick_rows(units_, independent_).col(0).asDiagonal() * inverse_;
  factor(times(pick_columns(x, independent_), basis), curvature,
         pick_rows(ridge, independent_).col(0).cwiseSqrt().asDiagonal() * basis, kLeastPivot);
}

// `ridge_rows` is a root of the ridge term, or the diagonal of one.
void Hessian::factor(const Mat& x, const RowCurvature& curvature, const Mat& ridge_rows, double least_pivot) {
  const Index size = x.cols();
  matrix_.setZero(size * classes_, size * classes_);
  const auto block = [&](Index c, Index d) { return matrix_.block(c * size, d * size, size, size); };
  const Mat shrinkage = is_whitened_ ? gram_of(ridge_rows) : Mat(ridge_rows.col(0).cwiseAbs2().asDiagonal());
  for (Index c = 0; c < classes_; ++c) {
    block(c, c) += shrinkage;
    for (Index d = 0; d < c; ++d) {
      const Mat gram = weighted_gram(x, curvature.between(c, d));
      block(c, c) += gram;
      block(d, d) += gram;
      block(c, d) = block(d, c) = -gram;
    }
  }
  if (classes_ == 1) matrix_ += weighted_gram(x, curvature.weights);
  scales_ = inverse_roots(matrix_.diagonal());
  if (curvature.ties) matrix_ -= gram_of(curvature.ties(x));
  matrix_ = scales_.asDiagonal() * matrix_ * scales_.asDiagonal();
  factor_ = Cholesky(matrix_, Vec(), least_pivot);
}

Mat Hessian::whiten(const Mat& neg_gradient) const {
  Mat on_basis = units_.asDiagonal() * neg_gradient;
  if (is_whitened_) {
    const Mat wanted = pick_rows(on_basis, independent_);
    const Mat square = pick_columns(upper_, independent_);
    on_basis = transposed_times(inverse_, wanted);
    // One refinement gives the accuracy of a triangular solve.
    on_basis += transposed_times(inverse_, wanted - transposed_times(square, on_basis));
  }
  const Mat stacked = on_basis.reshaped(scales_.size(), neg_gradient.cols() / classes_);
  return factor_.forward(pick_rows(scales_.asDiagonal() * stacked, factor_.members()));
}

NewtonStep Hessian::step(const Mat& neg_gradient) const {
  if (rank() == 0) {
    const Mat zero = Mat::Zero(neg_gradient.rows(), neg_gradient.cols());
    return {zero, zero};
  }
  const Mat whitened = whiten(neg_gradient);
  const Mat scaled = spread_rows(factor_.backward(whitened), factor_.members(), scales_.size());
  const Vec undo = (scales_.array() > 0).select(scales_.cwiseInverse(), 0.0);
  NewtonStep newton{
      Mat(scales_.asDiagonal() * scaled).reshaped(basis_size(), neg_gradient.cols()),
      Mat(undo.asDiagonal() * times(matrix_, scaled)).reshaped(basis_size(), neg_gradient.cols()),
      whitened.squaredNorm()};
  if (!is_whitened_) return newton;
  newton.step = units_.asDiagonal() * spread_rows(times(inverse_, newton.step), independent_, units_.size());
  newton.explained = diagonal_.cwiseSqrt().asDiagonal() * transposed_times(upper_, newton.explained);
  return newton;
}

NewtonStep Hessian::step_within(const Mat& directions, const Mat& neg_gradient) const {
  if (rank() == 0) return step(neg_gradient);
  const Mat whole = root();
  const Index size = directions.rows();
  const Index width = directions.cols();
  Mat along(rank(), classes_ * width);
  for (Index c = 0; c < classes_; ++c)
    along.middleCols(c * width, width) = times(whole.middleCols(c * size, size), directions);
  const Vec terms = transposed_times(directions.cwiseAbs(), diagonal_.cwiseSqrt()).replicate(classes_, 1);
  const RankSplit split =
      split_by_rank(along, (terms.array() > 0).select(4e-14 * terms, 1.0), whiten(neg_gradient));
  const Mat amounts = spread_rows(split.solution, split.independent, along.cols());
  return {times(directions, amounts.reshaped(width, neg_gradient.cols())),
          transposed_times(whole, times(along, amounts)).reshaped(size, neg_gradient.cols()),
          split.whitened.squaredNorm()};
}

Mat Hessian::root() const {
  const Vec undo = (scales_.array() > 0).select(scales_.cwiseInverse(), 0.0);
  Mat on_basis = factor_.forward(pick_rows(matrix_, factor_.members())) * undo.asDiagonal();
  if (!is_whitened_) return on_basis;
  const Mat to_columns = upper_ * diagonal_.cwiseSqrt().asDiagonal();
  Mat whole(rank(), classes_ * units_.size());
  for (Index c = 0; c < classes_; ++c) {
    whole.middleCols(c * units_.size(), units_.size()) =
        times(on_basis.middleCols(c * basis_size(), basis_size()), to_columns);
  }
  return whole;
}

}  // namespace bestlin
