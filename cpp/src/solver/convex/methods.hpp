// Ways to minimise a Smooth over a set. Each improves the feasible `beta` in place, takes at most `steps`
// from the budget, and returns whether it met the budget's tolerance or the limit that rounding sets.
#pragma once

#include "linalg/cholesky.hpp"
#include "solver/convex/region.hpp"

namespace bestlin {

// FISTA with backtracking (Beck and Teboulle 2009) and adaptive restarts (O'Donoghue and Candès 2015). For
// any set; the value never rises.
bool accelerated_gradient(const Smooth& loss, const Region& region, Mat& beta, Budget& budget, Index steps);

// Added to the curvature of a step, not to the loss. On a singular face the step then runs far along the
// flat directions, until some coefficient blocks it and the face shrinks.
constexpr double kProximal = 1e-12;

// A primal active-set method (Nocedal and Wright 2006, chapter 16), which no conditioning slows. For sets
// with faces; needs the Gram matrix.
// `face` is the factor that an earlier call left for the same Gram matrix and ridge, or is empty.
bool active_set(const Smooth& loss, const Region& region, Mat& beta, Budget& budget, Index steps,
                Cholesky& face);

// ADMM (Boyd and others 2011), which gets the curvature exactly. For convex sets; needs the Gram matrix.
bool alternate_directions(const Smooth& loss, const Region& region, Mat& beta, Budget& budget, Index steps);

// Runs whichever of them suit the set.
bool run_methods(const Smooth& loss, const Region& region, Mat& beta, Budget& budget, Cholesky& face);

// The same from any `beta`. It fills in the solution.
void minimise(const Smooth& loss, const Traits& constraint, Mat beta, Budget budget, Solution& solution,
              Cholesky* face = nullptr);

}  // namespace bestlin
