// The public types' matrices and lists, as the solvers read them.
#pragma once

#include "constraints/traits.hpp"

namespace bestlin {

inline Eigen::Map<Mat> as_matrix(Coefficients point) { return {point.data, point.features, point.targets}; }
inline Eigen::Map<const Mat> as_matrix(const ColumnMatrix& matrix) {
  return {matrix.values.data(), matrix.rows, matrix.columns};
}
inline Coefficients as_coefficients(Mat& matrix) { return {matrix.data(), matrix.rows(), matrix.cols()}; }
inline ColumnMatrix as_column_matrix(const Mat& matrix) {
  return {{matrix.data(), matrix.data() + matrix.size()}, matrix.rows(), matrix.cols()};
}

inline Faces bounds_of(const std::vector<double>& lower, const std::vector<double>& upper) {
  return {{lower, -kInfinity}, {upper, kInfinity}};
}

// The rows of a matrix that belong to some of the columns of X.
inline ColumnMatrix rows_of(const ColumnMatrix& matrix, const Indices& columns) {
  return as_column_matrix(pick_rows(as_matrix(matrix), columns));
}

// The values of some columns, from a list that has none, one for all, or one for each.
inline std::vector<double> values_of(const std::vector<double>& values, const Indices& columns) {
  if (values.size() <= 1) return values;
  std::vector<double> picked;
  for (const Index j : columns) picked.push_back(values[j]);
  return picked;
}

}  // namespace bestlin
