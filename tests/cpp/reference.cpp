// The inner loops use raw pointers, which stay quick in a sanitised build with no optimisation.
#include "reference.hpp"

#include "runtime/random.hpp"

namespace bestlin::test {

Mat noise(Index rows, Index columns, std::uint64_t seed) {
  constexpr Index kHalf = Index{1} << 40;
  Random random(seed);
  Mat values(rows, columns);
  std::generate_n(values.data(), values.size(),
                  [&] { return size_product(random.below(2 * kHalf)) / kHalf - 1; });
  return values;
}

Mat product(const Mat& a, const Mat& b) {
  const Index rows = a.rows();
  const Index depth = a.cols();
  Mat result = Mat::Zero(rows, b.cols());
  const double* left = a.data();
  for (Index j = 0; j < b.cols(); ++j) {
    const double* right = b.data() + j * depth;
    double* to = result.data() + j * rows;
    for (Index k = 0; k < depth; ++k) {
      for (Index i = 0; i < rows; ++i) to[i] += left[i + k * rows] * right[k];
    }
  }
  return result;
}

Mat transposed(const Mat& matrix) { return matrix.transpose(); }

Mat part(const Mat& matrix, const Indices& rows, const Indices& columns) {
  Mat result(count(rows), count(columns));
  double* to = result.data();
  for (const Index column : columns) {
    const double* from = matrix.data() + column * matrix.rows();
    for (const Index row : rows) *to++ = from[row];
  }
  return result;
}

Mat scaled_rows(Mat matrix, const Mat& factors) {
  const Index rows = matrix.rows();
  const double* by = factors.data();
  double* values = matrix.data();
  for (Index i = 0, size = matrix.size(); i < size; ++i) values[i] *= by[i % rows];
  return matrix;
}

double inner(const Mat& a, const Mat& b) {
  return std::inner_product(a.data(), a.data() + a.size(), b.data(), 0.0);
}

// Gauss-Jordan without pivoting, for positive definite matrices.
Mat eliminate(Mat square, Mat right) {
  const Index size = square.rows();
  double* a = square.data();
  for (Index k = 0; k < size; ++k) {
    const auto clear = [&](double* column) {
      column[k] /= a[k + k * size];
      for (Index i = 0; i < size; ++i) column[i] -= i == k ? 0 : a[i + k * size] * column[k];
    };
    for (Index j = 0; j < right.cols(); ++j) clear(right.data() + j * size);
    for (Index j = k + 1; j < size; ++j) clear(a + j * size);
  }
  return right;
}

Mat from_values(const std::vector<double>& values, Index rows, Index columns) {
  Mat matrix(rows, columns);
  if (count(values) != matrix.size()) throw std::length_error("the number of values does not fit the shape");
  std::copy(values.begin(), values.end(), matrix.data());
  return matrix;
}

ColumnMatrix owned(const Mat& matrix) {
  return {{matrix.data(), matrix.data() + matrix.size()}, matrix.rows(), matrix.cols()};
}

Mat projected(const Constraint& constraint, Mat point) {
  const Index together = constraint.couples_targets() ? point.cols() : 1;
  for (Index t = 0; t < point.cols(); t += together)
    constraint.project({&point(0, t), point.rows(), together});
  return point;
}

std::vector<Indices> choices(Index size, Index k) {
  if (k == 0) return {{}};
  std::vector<Indices> lists;
  for (Index last = k - 1; last < size; ++last) {
    for (Indices list : choices(last, k - 1)) {
      list.push_back(last);
      lists.push_back(list);
    }
  }
  return lists;
}

std::vector<Indices> monomials(Index columns, int degree) {
  std::vector<Indices> terms{{}};
  for (Index next = 0; count(terms[next]) < degree; ++next) {
    for (Index factor = next == 0 ? 0 : terms[next].back(); factor < columns; ++factor) {
      terms.push_back(Indices(terms[next]));
      terms.back().push_back(factor);
    }
  }
  return {terms.begin() + 1, terms.end()};
}

Mat expanded(const Mat& X, int degree) {
  const std::vector<Indices> terms = monomials(X.cols(), degree);
  Mat values = Mat::Constant(X.rows(), count(terms), 1);
  for (Index j = 0; j < count(terms); ++j) {
    for (const Index factor : terms[j]) {
      for (Index i = 0; i < X.rows(); ++i) values(i, j) *= X(i, factor);
    }
  }
  return values;
}

MatrixView view_of(const Mat& X) {
  return MatrixView::dense(X.data(), X.rows(), X.cols(), Order::column_major);
}

Mat coef_of(const Result& result) { return from_values(result.coef, result.features, result.targets); }

Problem::Problem(Index rows, Index columns, Index targets, std::uint64_t seed)
    : X(noise(rows, columns, seed)), weights(noise(rows, 1, seed + 100)) {
  double* x = X.data();
  for (Index i = rows; i < rows * columns; ++i) x[i] += 0.6 * x[i - rows];
  for (Index i = 0; i < rows * columns; ++i)
    x[i] = x[i] * size_product(2 + i / rows % 3) / 2 + size_product(i / rows % 2);
  y = product(X, noise(columns, targets, seed + 200)) + noise(rows, targets, seed + 300);
  for (Index i = 0; i < rows; ++i) weights(i) += 1.5;
}

Mat Problem::centred(Mat values) const {
  const Mat ones = Mat::Constant(X.rows(), 1, 1);
  return values - product(ones, product(transposed(weights), values)) * (1 / inner(weights, ones));
}

Mat Problem::residual(const Mat& coef) const { return centred(y - product(X, coef)); }

double Problem::loss(const Mat& coef, double ridge) const {
  const Mat r = residual(coef);
  const double penalty = ridge == 0 ? 0 : inner(coef, product(hessian(ridge) - hessian(), coef));
  return (inner(r, scaled_rows(r, weights)) + penalty) / 2;
}

Mat Problem::neg_gradient(const Mat& coef, double ridge) const {
  return product(transposed(X), scaled_rows(centred(y), weights)) - product(hessian(ridge), coef);
}

Mat Problem::hessian(double ridge) const {
  const Mat deviations = centred(X);
  Mat gram = product(transposed(deviations), scaled_rows(deviations, weights));
  for (Index j = 0; j < gram.rows(); ++j) gram(j, j) *= 1 + ridge;
  return gram;
}

Mat Problem::refit(const Indices& support, double ridge) const {
  Problem narrow = *this;
  narrow.X = part(X, sequence(0, X.rows()), support);
  const Mat values =
      eliminate(narrow.hessian(ridge), product(transposed(narrow.X), scaled_rows(centred(y), weights)));
  Mat coef = Mat::Zero(X.cols(), y.cols());
  for (Index t = 0; t < y.cols(); ++t) {
    for (Index i = 0; i < count(support); ++i) coef(support[i], t) = values(i, t);
  }
  return coef;
}

}  // namespace bestlin::test
