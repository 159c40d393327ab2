#pragma once

#include "solver/lockstep.hpp"
#include "solver/newton/track.hpp"

namespace bestlin {

// For a family that has_sparse_solutions(). It solves the track, unless the copy of its columns outgrows its
// room.
std::unique_ptr<Searcher> make_newton_search(Track& track, const Options& options, const Settings& settings);

// How many numbers that search is likely to copy.
double likely_copy(const Track& track);

}  // namespace bestlin
