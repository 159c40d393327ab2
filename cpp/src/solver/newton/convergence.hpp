// How exact a fit under a Loss must be, and what its Newton steps have established.
#pragma once

#include "linalg/newton.hpp"
#include "solver/newton/path.hpp"

namespace bestlin {

constexpr Index kNewtonSteps = 500;  // Only a guard: quasi-Newton steps end in tens.

// For a fit that is to be returned, or scored in a fold.
Tolerance tolerance_for(const NewtonPath& path, Index i, const Settings& settings);
// For telling supports apart.
Tolerance ranking_tolerance(const NewtonPath& path, const Settings& settings);

// Sets the proposed status, for a search that has dealt with the whole set if `is_convex`.
void record(Ending ending, bool is_convex, Fit& fit);

// With few unknowns, rescue() is quicker than steps that crawl, or whose own problems run to their limit.
inline bool has_last_resort(const Settings& settings, Index unknowns) {
  return settings.effort != Effort::fold && settings.loss->is_convex() && unknowns <= 1000;
}
constexpr Index kMostUnsolvedSteps = 2;  // Where it has one.

// A loss with a scale has sharp corners once the fit passes through many rows, and Newton's steps pass them
// one at a time. After so many steps, sharpen() is the quicker.
constexpr Index kStepsAmongCorners = 50;

// Continuation: it rounds the corners, and then sharpens them by degrees. `solve_at` fits at a fixed scale,
// and returns the scale that its fit would choose.
void sharpen(const NewtonPath& path, const Loss& loss,
             const std::function<double(double scale, const Tolerance&)>& solve_at);

}  // namespace bestlin
