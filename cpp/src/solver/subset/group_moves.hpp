// What adding a group of columns, or exchanging it for a chosen one, would gain. A lone column is a group
// too.
#pragma once

#include "linalg/groups.hpp"

namespace bestlin {

// The chosen groups. Without one of them the fit loses some directions of its span, and what y has along
// them.
struct Departures {
  Departures() = default;
  // `inverse` turns the support into an orthonormal basis, on which the targets are `whitened`. `members`
  // lists each chosen group's rows of `inverse`.
  Departures(const Mat& inverse, const Mat& whitened, const Groups& members);

  Index count() const { return bestlin::count(starts) - 1; }
  double cost(Index group) const {
    return lost.middleRows(starts[group], starts[group + 1] - starts[group]).squaredNorm();
  }

  Indices starts{0};  // Where each group's directions begin.
  Mat directions;     // On that basis, a column each.
  Mat lost;           // directions × targets
};

// Other columns, a row each, after regression on the support.
struct Rivals {
  Mat correlation;  // With the residual.
  Vec blocks;       // The covariances that are left within each group, packed.
  Vec floor;        // A column needs more variance than this to count.
  Mat leverage;     // Coordinates along the departures' directions.

  // Takes what the support explains out of `blocks`, given the columns' coordinates on its basis.
  void regress(const Groups& groups, const Mat& projections);
};

// The fall in the RSS from adding each group.
Vec addition_gains(const Groups& groups, const Rivals& rivals);

// groups × departures: the fall from each exchange, which is negative if it does harm.
Mat exchange_falls(const Groups& groups, const Rivals& rivals, const Departures& departures);

}  // namespace bestlin
