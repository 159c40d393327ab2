#include "constraints/projections.hpp"

#include <functional>
#include <iterator>

#include "constraints/views.hpp"
#include "runtime/require.hpp"

namespace bestlin {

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
    if (through - *middle * size_product(middle - near.begin() + 1) <= total) {
      sum = through;
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  values = (values.array() - (sum - total) / size_product(low - near.begin())).cwiseMax(0.0);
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
