#include "stats/candidates.hpp"

#include <cmath>
#include <utility>

#include "constraints/traits.hpp"
#include "stats/rules.hpp"

namespace bestlin {
namespace {

constexpr double kCountGrowth = 1.12;  // Every count up to 17, then steps of about this factor.
// Radii then differ by about 0.5% near the top of the grid, where a narrow dip can lie.
constexpr int kFinerRadii = 8;
// As a share of the alpha that leaves the model empty. scikit-learn's LassoCV ends there too.
constexpr double kNearlyUnpenalised = 1e-3;
constexpr int kFurtherAlphas = 33;  // On wide X the grid ends ten times higher. These span that in its steps.
// Under a larger one an elastic net takes most of a wide X, at a great cost, and is much like a ridge alone.
constexpr double kElasticRidge = 0.1;

}  // namespace

std::vector<GridPoint> grid_of_counts(Index smallest, Index largest, bool could_go_on) {
  std::vector<GridPoint> grid{{size_product(smallest)}};
  for (Index k = smallest; k < largest;) {
    const Index next = std::min(std::max(k + 1, static_cast<Index>(size_product(k) * kCountGrowth)), largest);
    GridPoint point{size_product(next)};
    while (++k < next) point.skipped.push_back(size_product(k));
    grid.back().skipped.insert(grid.back().skipped.end(), point.skipped.begin(), point.skipped.end());
    grid.push_back(std::move(point));
  }
  grid.back().ends_grid = could_go_on;
  return grid;
}

std::vector<GridPoint> grid_of_radii(const std::vector<double>& radii) {
  std::vector<GridPoint> grid;
  for (Index i = 0; i < count(radii); ++i) {
    GridPoint& point = grid.emplace_back(GridPoint{radii[i], i > 0 && i + 1 == count(radii)});
    for (Index low = std::max<Index>(i - 1, 0); low <= i && low + 1 < count(radii) && radii[i] > 0; ++low) {
      for (int step = 1; step < kFinerRadii; ++step)
        point.refining.push_back(radii[low] + (radii[low + 1] - radii[low]) * step / kFinerRadii);
    }
  }
  return grid;
}

std::vector<GridPoint> grid_of_alphas(const std::vector<double>& alphas, LossKind loss) {
  std::vector<GridPoint> grid;
  grid.reserve(alphas.size());
  for (const double alpha : alphas) grid.push_back({alpha});
  GridPoint& last = grid.back();
  const double least = kNearlyUnpenalised * alphas[0];
  if (!(alphas[0] > last.size && last.size > least)) return grid;
  // Other losses may have no minimum without the penalty, and take very long near it.
  last.ends_grid = loss != LossKind::squared;
  for (int step = 1; step <= kFurtherAlphas && !last.ends_grid; ++step)
    last.refining.push_back(last.size * std::pow(least / last.size, size_product(step) / kFurtherAlphas));
  return grid;
}

std::vector<GridPoint> with_skipped_counts(std::vector<GridPoint> grid, Index point) {
  for (const double size : std::exchange(grid[point].skipped, {})) {
    const auto place = std::partition_point(grid.begin(), grid.end(),
                                            [&](const GridPoint& other) { return other.size < size; });
    // A neighbour that led earlier has filled the gap on its side.
    if (place->size != size) grid.insert(place, {size});
  }
  return grid;
}

ChoiceOptions with_families(ChoiceOptions options) {
  if (!options.families.empty()) return options;
  options.families = {any_size(Sparse(0))};
  if (options.rule != Rule::average) return options;
  options.standardize = true;
  options.families.emplace_back(any_size(L1Penalty(0))).ridges = {0, kElasticRidge};
  std::vector<double>& ridges = options.families.emplace_back(as_given(Unconstrained())).ridges;
  // Spectra want the least of these, and wide X of little signal the largest.
  for (int halves = -12; halves <= 6; ++halves) ridges.push_back(std::pow(10, halves / 2.0));
  return options;
}

std::vector<double> ridges_for(const ModelFamily& family, const ChoiceOptions& options) {
  if (!options.ridges.empty()) return options.ridges;
  if (!family.ridges.empty()) return family.ridges;
  const Method method = traits_of(*family.constraint).method;
  const bool is_unshrunk =
      exchanges_freely(method) || method == Method::conditioned || method == Method::dictionary;
  if (!is_unshrunk || !uses_folds(options.rule)) return {0.0};
  // Without any ridge, the columns of a fold may separate the classes.
  if (options.loss == LossKind::logistic || options.loss == LossKind::multinomial)
    return {1e-6, 1e-4, 0.001, 0.01, 0.1, 0.3, 1.0};
  return {0.0, 0.001, 0.01, 0.1, 0.3, 1.0, 3.0};
}

}  // namespace bestlin
