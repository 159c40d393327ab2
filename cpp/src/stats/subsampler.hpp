// Random subsets of the rows, without replacement.
#pragma once

#include <functional>

#include "linalg/types.hpp"
#include "runtime/random.hpp"

namespace bestlin {

class Subsampler {
 public:
  // `count` distinct numbers below `size`.
  using Draw = std::function<Indices(Index size, Index count)>;

  // Each subset has its share of each stratum, and only rows of positive weight. If there are `groups`, those
  // are drawn whole and the strata are ignored. `draw` may be empty.
  Subsampler(const Vec& weights, const Indices& strata, const Indices& groups, double fraction,
             std::uint64_t seed, Draw draw);

  Indices next();  // Rising.

  // Rows, or groups.
  Index drawn() const { return std::accumulate(sizes_.begin(), sizes_.end(), Index{0}); }
  Index available() const { return available_; }

 private:
  Indices draw(Index size, Index wanted);

  Indices group_of_row_;
  std::vector<Indices> strata_;  // The groups in each.
  Indices sizes_;
  Index available_ = 0;
  Random random_;
  Draw given_draw_;
};

}  // namespace bestlin
