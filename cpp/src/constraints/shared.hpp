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
// Shrinks values that are 0 or more until their weighted sum is at most the radius.
void shrink_to_radius(VecRef sizes, const Vec& weights, double radius);
// The most that a unit of a weighted norm can gain, where each column or group pulls this hard.
double strongest_pull(const Vec& pulls, const Vec& weights);

// A norm's weights: none, or one for each feature.
void check_weights(const std::vector<double>& weights);
void check_weight_count(const std::vector<double>& weights, Index features);

// Bounds: none, one for all features, or one for each. `owner` names the set.
void check_bounds(const std::vector<double>& lower, const std::vector<double>& upper, const char* owner);
void check_bound_count(const std::vector<double>& lower, const std::vector<double>& upper, Index features,
                       const char* owner);
inline Faces bounds_of(const std::vector<double>& lower, const std::vector<double>& upper) {
  return {{lower, -kInfinity}, {upper, kInfinity}};
}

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
