#pragma once

#include "solver/gathered_set.hpp"
#include "solver/newton/convergence.hpp"

namespace bestlin {

// Takes Newton steps on a track's fits, within some columns.
class Refiner {
 public:
  virtual ~Refiner() = default;

  // Improves fit i in place, from itself or from fit `smaller`, which is a start for it. That is −1 if none
  // is.
  virtual void refine(Index i, Index smaller) = 0;
  // Looks harder at a refined fit that new columns have ceased to change.
  virtual void persist(Index /*i*/) {}
  // After its set has grown. Returns false if a new refiner is needed instead.
  virtual bool take_new_columns() { return false; }
};

// For any set: each step is a weighted linear fit under the constraint. Without `set`, on all of X.
std::unique_ptr<Refiner> make_damped_refiner(Track& track, GatheredSet* set, const Options& options,
                                             const Settings& settings);

// For Method::subset and Method::groups.
std::unique_ptr<Refiner> make_subset_refiner(Track& track, GatheredSet& set, const Settings& settings);

// For Method::conditioned.
std::unique_ptr<Refiner> make_conditioned_refiner(Track& track, GatheredSet& set, const Settings& settings);

// For Method::sparse_convex, under a convex loss.
std::unique_ptr<Refiner> make_convex_refiner(Track& track, GatheredSet& set, const Settings& settings);

// For no constraint, under a convex loss. It marks the track solved unless the columns are too many for an
// exact second derivative, or are dependent; its fits are then no more than starts.
void solve_unconstrained(Track& track, const Settings& settings);

}  // namespace bestlin
