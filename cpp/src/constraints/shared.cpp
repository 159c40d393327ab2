#include "constraints/shared.hpp"

#include <functional>
#include <unordered_map>

#include "runtime/require.hpp"

namespace bestlin {

void check_matrix(const ColumnMatrix& matrix, const char* name) {
  require(matrix.rows > 0 && matrix.columns > 0 && count(matrix.values) == matrix.rows * matrix.columns,
          "The ", name, " is ", matrix.rows, " × ", matrix.columns, " with ", matrix.values.size(),
          " values; it needs a row for each feature, at least one column, and a value for each entry.");
  require(as_matrix(matrix).allFinite(), "The ", name, " contains NaN or infinity; give finite values.");
}

void keep_largest(VecRef values, Index k) {
  if (k >= values.size()) return;
  Vec magnitudes = values.cwiseAbs();
  double* first = magnitudes.data();
  std::nth_element(first, first + k, first + magnitudes.size(), std::greater<>());
  const double cut = first[k];
  Index ties = std::count(first, first + k, cut);
  for (double& value : values) {
    if (std::abs(value) < cut || (std::abs(value) == cut && ties-- <= 0)) value = 0;
  }
}

void project_on_simplex(VecRef values, double total) {
  // Measured from the largest value, so that a total far below the values is not lost to rounding.
  values.array() -= values.maxCoeff();
  std::vector<double> near;
  std::copy_if(values.begin(), values.end(), std::back_inserter(near), [&](double v) { return v >= -total; });
  // Bisect on the number of values above the threshold; each step halves the part that is in doubt.
  double sum = 0;
  auto low = near.begin();
  auto high = near.end();
  while (low < high) {
    const auto middle = low + (high - low) / 2;
    std::nth_element(low, middle, high, std::greater<>());
    const double through = std::accumulate(low, middle + 1, sum);
    if (through - *middle * volume(middle - near.begin() + 1) <= total) {
      sum = through;
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  values = (values.array() - (sum - total) / volume(low - near.begin())).cwiseMax(0.0);
}

void project_on_l1_ball(VecRef values, double radius) {
  if (values.lpNorm<1>() <= radius) return;
  Vec magnitudes = values.cwiseAbs();
  project_on_simplex(magnitudes, radius);
  values = (values.array() < 0 && magnitudes.array() > 0).select(-magnitudes, magnitudes);
}

Indices number_groups(const Indices& labels) {
  std::unordered_map<Index, Index> numbers;
  Indices groups;
  groups.reserve(labels.size());
  for (const Index label : labels) groups.push_back(numbers.try_emplace(label, numbers.size()).first->second);
  return groups;
}

void check_groups(const Indices& groups, Index features) {
  require(count(groups) == features, "groups has ", groups.size(), " labels but there are ", features,
          " features; give one label for each.");
}

Vec group_norms(const ConstMatRef& values, const Indices& groups) {
  if (groups.empty()) return {};
  Vec squares = Vec::Zero(*std::max_element(groups.begin(), groups.end()) + 1);
  const double unit = std::max(values.cwiseAbs().maxCoeff(), 1e-300);  // Keeps the squares in range.
  for (Index t = 0; t < values.cols(); ++t) {
    for (Index j = 0; j < values.rows(); ++j) squares[groups[j]] += std::pow(values(j, t) / unit, 2);
  }
  return unit * squares.cwiseSqrt();
}

Vec group_weights(const Indices& groups, const std::vector<double>& weights) {
  Vec each = Vec::Ones(groups.empty() ? 0 : *std::max_element(groups.begin(), groups.end()) + 1);
  for (Index j = 0; j < count(weights); ++j) each[groups[j]] = weights[j];
  return each;
}

void project_all(const Constraint& constraint, Mat& point, double step) {
  if (point.size() == 0) return;
  if (const auto* penalty = dynamic_cast<const Penalty*>(&constraint)) {
    penalty->shrink(as_coefficients(point), step * penalty->alpha());
  } else if (constraint.couples_targets()) {
    constraint.project(as_coefficients(point));
  } else {
    for (Index t = 0; t < point.cols(); ++t) constraint.project({point.col(t).data(), point.rows()});
  }
  require(point.allFinite(),
          "The projection returned NaN or infinity; it must return a finite point of the set.");
}

}  // namespace bestlin
