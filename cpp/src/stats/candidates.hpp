// The sizes at which a family is tried, and those to add around the best of them.
#pragma once

#include <vector>

#include "bestlin/choose.hpp"
#include "linalg/types.hpp"

namespace bestlin {

struct GridPoint {
  double size = 0;
  bool ends_grid = false;          // Whether it is the last of a grid that could have gone on.
  std::vector<double> skipped{};   // The counts between it and its neighbours.
  std::vector<double> refining{};  // The radii or alphas to try as well if it is chosen.
};

// Each runs from small models to large.
std::vector<GridPoint> grid_of_counts(Index smallest, Index largest, bool could_go_on);
std::vector<GridPoint> grid_of_radii(const std::vector<double>& radii);
std::vector<GridPoint> grid_of_alphas(const std::vector<double>& alphas, LossKind loss);

// With the counts that one of its points skipped.
std::vector<GridPoint> with_skipped_counts(std::vector<GridPoint> grid, Index point);

// With the rule's own families, if none were given.
ChoiceOptions with_families(ChoiceOptions options);

// The ridges that go with a family.
std::vector<double> ridges_for(const ModelFamily& family, const ChoiceOptions& options);

}  // namespace bestlin
