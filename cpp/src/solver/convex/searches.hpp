// The solvers for convex sets whose solutions are sparse, for polytopes and for the ℓ2 ball.
#pragma once

#include "solver/convex/smooth.hpp"
#include "solver/lockstep.hpp"

namespace bestlin {

// For Method::sparse_convex. The tasks are of one family, in order of ridge and then of size.
std::unique_ptr<Searcher> make_face_search(const Objective& objective, Range targets,
                                           std::vector<Task*> tasks, const Settings& settings);

// For a run of lassos with one ridge. It leaves those that it cannot finish as stopped.
bool suits_homotopy(const Traits& traits, Index tasks, const Settings& settings);
bool takes_all_columns(Index rows, Index columns, Index tasks);  // From the start.
std::unique_ptr<Searcher> make_homotopy_search(const Objective& objective, Index target,
                                               std::vector<Task*> tasks, const Settings& settings);

// For Method::polytope. The tasks share one Polytope.
std::unique_ptr<Searcher> make_polytope_search(const Objective& objective, Range targets,
                                               std::vector<Task*> tasks, const Settings& settings);

// The tasks are L2Balls with the loss's ridge. One Krylov space serves all their radii.
void solve_l2_balls(const Smooth& loss, const std::vector<Task*>& tasks, const Settings& settings);

}  // namespace bestlin
