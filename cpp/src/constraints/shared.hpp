// Pieces that several constraints use.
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

constexpr const char* kNoSignForClasses =
    "positive=True cannot be used with three or more classes, where only the differences between their "
    "coefficients count; leave it out, or fit one class against the rest.";

void check_matrix(const ColumnMatrix& matrix, const char* name);

// Zeroes all but the k largest magnitudes. Ties go to the lower index.
void keep_largest(VecRef values, Index k);
void project_on_simplex(VecRef values, double total);
void project_on_l1_ball(VecRef values, double radius);

// Labels renumbered from 0, in order of first appearance.
Indices number_groups(const Indices& labels);
void check_groups(const Indices& groups, Index features);
Vec group_norms(const ConstMatRef& values, const Indices& groups);
// Each group's weight, from a list that is empty or has one for each column.
Vec group_weights(const Indices& groups, const std::vector<double>& weights);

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

// Projects, one target at a time unless the constraint couples them, and checks what comes back. A
// penalty shrinks the point by `step` × alpha instead.
void project_all(const Constraint& constraint, Mat& point, double step = 0);

}  // namespace bestlin
