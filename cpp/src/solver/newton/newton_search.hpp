#pragma once

#include "solver/lockstep.hpp"
#include "solver/newton/path.hpp"

namespace bestlin {

// For a family that has_sparse_solutions(). It solves the path, unless the copy of its columns outgrows its
// room.
std::unique_ptr<Searcher> make_newton_search(NewtonPath& path, const Options& options,
                                             const Settings& settings);

// How many numbers that search is likely to copy.
double likely_copy(const NewtonPath& path);

}  // namespace bestlin
