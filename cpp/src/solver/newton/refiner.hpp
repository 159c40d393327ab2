#pragma once

#include "solver/gathered_set.hpp"
#include "solver/newton/track.hpp"

namespace bestlin {

// Takes Newton steps on a track's fits, within some columns.
class Refiner {
 public:
  virtual ~Refiner() = default;

  // Improves fit i in place, from itself or from fit `smaller`, which lies in its set. That is −1 if none
  // does.
  virtual void refine(Index i, Index smaller) = 0;
};

// For any set: each step is a weighted linear fit under the constraint. Without `set`, on all of X.
std::unique_ptr<Refiner> make_damped_refiner(Track& track, GatheredSet* set, const Options& options,
                                             const Settings& settings);

// For Method::subset.
std::unique_ptr<Refiner> make_subset_refiner(Track& track, GatheredSet& set, const Settings& settings);

}  // namespace bestlin
