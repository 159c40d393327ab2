#pragma once

#include "solver/gathered_set.hpp"
#include "solver/newton/convergence.hpp"

namespace bestlin {

// The inner solver of the working-set method under a Loss: it improves a path's fits within some columns.
class InnerSolver {
 public:
  virtual ~InnerSolver() = default;

  // Improves fit i in place, from itself or from fit `smaller`, which is a start for it. That is −1 if none
  // is.
  virtual void refine(Index i, Index smaller) = 0;
  // Looks harder at a refined fit that new columns have ceased to change.
  virtual void persist(Index /*i*/) {}
  // After its set has grown. Returns false if a new solver is needed instead.
  virtual bool take_new_columns() { return false; }
};

// Iteratively reweighted least squares, for any set. Without `set`, on all of X.
std::unique_ptr<InnerSolver> make_irls(NewtonPath& path, GatheredSet* set, const Options& options,
                                       const Settings& settings);

// For Method::subset and Method::groups.
std::unique_ptr<InnerSolver> make_subset_refiner(NewtonPath& path, GatheredSet& set,
                                                 const Settings& settings);

// For Method::conditioned.
std::unique_ptr<InnerSolver> make_conditioned_refiner(NewtonPath& path, GatheredSet& set,
                                                      const Settings& settings);

// For Method::sparse_convex, under a convex loss.
std::unique_ptr<InnerSolver> make_proximal_newton(NewtonPath& path, GatheredSet& set,
                                                  const Settings& settings);

// For no constraint, under a convex loss. It marks the path solved unless the columns are too many for an
// exact second derivative, or are dependent; its fits are then no more than starts.
void solve_unconstrained(NewtonPath& path, const Settings& settings);
// The same under a ridge, where a second derivative would cost more than many passes. It does nothing
// elsewhere.
void solve_by_limited_memory(NewtonPath& path, const Settings& settings);

}  // namespace bestlin
