// Test data, and slow, plain answers that share no numerical code with the library.
#pragma once

#include "bestlin/bestlin.hpp"
#include "linalg/types.hpp"

namespace bestlin::test {

// Uniform on (−1, 1).
Mat noise(Index rows, Index columns, std::uint64_t seed);

Mat product(const Mat& a, const Mat& b);
Mat transposed(const Mat& matrix);
Mat part(const Mat& matrix, const Indices& rows, const Indices& columns);
Mat scaled_rows(Mat matrix, const Mat& factors);
double inner(const Mat& a, const Mat& b);
Mat eliminate(Mat square, Mat right);  // square⁻¹ right
Mat from_values(const std::vector<double>& values, Index rows, Index columns = 1);
ColumnMatrix owned(const Mat& matrix);
Mat projected(const Constraint& constraint, Mat point);

// All lists of k of the numbers below `size`.
std::vector<Indices> choices(Index size, Index k);

// The lists of factors of all monomials, by degree and then as words are ordered; and their values.
std::vector<Indices> monomials(Index columns, int degree);
Mat expanded(const Mat& X, int degree);

MatrixView view_of(const Mat& X);
Mat coef_of(const Result& result);

// A weighted regression with an intercept, on correlated columns of different means and scales.
struct Problem {
  Problem(Index rows, Index columns, Index targets = 1, std::uint64_t seed = 1);

  Data data() const { return {view_of(X), y, weights, y.cols()}; }
  Mat centred(Mat values) const;
  Mat residual(const Mat& coef) const;  // With the best intercept.
  double loss(const Mat& coef, double ridge = 0) const;
  Mat neg_gradient(const Mat& coef, double ridge = 0) const;
  Mat hessian(double ridge = 0) const;
  Mat refit(const Indices& support, double ridge = 0) const;  // Zero outside the support.

  Mat X;
  Mat y;
  Mat weights;
};

// A CSR or CSC copy of a matrix.
template <class T, class I>
struct SparseCopy {
  SparseCopy(const Mat& X, Order layout) : rows(X.rows()), columns(X.cols()), order(layout) {
    const Mat lines = order == Order::row_major ? transposed(X) : X;
    for (Index line = 0; line < lines.cols(); ++line) {
      for (Index i = 0; i < lines.rows(); ++i) {
        if (lines(i, line) == 0) continue;
        values.push_back(static_cast<T>(lines(i, line)));
        indices.push_back(static_cast<I>(i));
      }
      starts.push_back(static_cast<I>(values.size()));
    }
  }

  MatrixView view() const {
    const auto make = order == Order::row_major ? MatrixView::csr<T, I> : MatrixView::csc<T, I>;
    return make(values.data(), indices.data(), starts.data(), rows, columns, count(values));
  }

  Index rows;
  Index columns;
  Order order;
  std::vector<T> values;
  std::vector<I> indices;
  std::vector<I> starts{0};
};

// A dense copy with `gap` unused entries between its lines and none after the last, where ASan is watching.
template <class T>
struct DenseCopy {
  DenseCopy(const Mat& X, Order order, Index gap) {
    const Mat lines = order == Order::row_major ? transposed(X) : X;
    const Index stride = lines.rows() + gap;
    values = std::vector<T>(stride * lines.cols() - gap, T{99});
    for (Index line = 0; line < lines.cols(); ++line)
      std::copy_n(&lines(0, line), lines.rows(), &values[line * stride]);
    view = MatrixView::dense(values.data(), X.rows(), X.cols(), order, stride);
  }
  DenseCopy(const DenseCopy&) = delete;

  std::vector<T> values;
  MatrixView view;
};

}  // namespace bestlin::test
