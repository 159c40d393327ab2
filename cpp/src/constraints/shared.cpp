#include "constraints/shared.hpp"

#include <functional>
#include <iterator>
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

void shrink_to_radius(VecRef sizes, const Vec& weights, double radius) {
  if (sizes.dot(weights) <= radius) return;
  if ((weights.array() == 1).all()) return project_on_simplex(sizes, radius);
  Indices order = where(sizes.size(), [&](Index j) { return weights[j] > 0; });
  const Vec ratios = sizes.cwiseQuotient(weights);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return ratios[a] > ratios[b]; });
  // Lower the threshold from one ratio to the next. Sums of positive steps keep a tiny radius's digits.
  Index last = 0;
  double used = 0;
  double squares = std::pow(weights[order[0]], 2);
  for (; last + 1 < count(order); squares += std::pow(weights[order[++last]], 2)) {
    const double more = squares * (ratios[order[last]] - ratios[order[last + 1]]);
    if (used + more >= radius) break;
    used += more;
  }
  for (Index i = 0; i < count(order); ++i) {
    const Index j = order[i];
    sizes[j] = i <= last ? weights[j] * (ratios[j] - ratios[order[last]] + (radius - used) / squares) : 0.0;
  }
}

double strongest_pull(const Vec& pulls, const Vec& weights) {
  return (pulls.array() > 0).select(pulls.cwiseQuotient(weights), 0.0).maxCoeff();
}

void check_weights(const std::vector<double>& weights) {
  for (const double weight : weights)
    require(weight >= 0 && weight <= 1e100, "A column has the weight ", weight,
            "; weights must be finite and 0 or more.");
}

void check_weight_count(const std::vector<double>& weights, Index features) {
  require(weights.empty() || count(weights) == features, "The norm has ", weights.size(),
          " weights but there are ", features, " features; give one for each.");
}

void check_bounds(const std::vector<double>& lower, const std::vector<double>& upper, const char* owner) {
  require(lower.size() == upper.size() || lower.size() <= 1 || upper.size() <= 1, owner, " has ",
          lower.size(), " lower and ", upper.size(), " upper bounds; give one, or one for each feature.");
  const Faces bounds = bounds_of(lower, upper);
  for (Index j = 0; j < std::max(count(lower), count(upper)); ++j) {
    const double low = bounds.lower[j];
    const double high = bounds.upper[j];
    require(low <= high && low < kInfinity && high > -kInfinity, owner, " has lower=", low,
            " and upper=", high, "; some finite value must lie between them.");
  }
}

void check_bound_count(const std::vector<double>& lower, const std::vector<double>& upper, Index features,
                       const char* owner) {
  const Index bounds = std::max(count(lower), count(upper));
  require(bounds <= 1 || bounds == features, owner, " has ", bounds, " bounds but there are ", features,
          " features; give one, or one for each feature.");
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
