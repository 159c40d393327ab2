#pragma once

#include "runtime/parallel.hpp"
#include "solver/candidates.hpp"
#include "solver/task.hpp"

namespace bestlin {

// Candidates that differ only in size and ridge, so that one run of a solver can take them all.
struct Family {
  Indices members;  // In order of ridge, and then of size.
  Candidates candidates;

  const Traits& traits(Index m) const { return candidates.traits(m); }
  Index last() const { return candidates.size() - 1; }
  Method method() const { return traits(0).method; }
  bool uses_working_set() const { return has_sparse_solutions(method()) || method() == Method::polytope; }
  bool couples_targets() const { return traits(0).set->couples_targets(); }
  std::vector<Task> tasks(const Solution& start) const;
};

std::vector<Family> form_families(const Candidates& candidates);

// One family's tasks, for some targets of one objective.
struct Job {
  Index objective;
  Range targets;
  const Family* family;
  std::vector<Task> tasks;

  std::vector<Task*> pointers();
};

}  // namespace bestlin
