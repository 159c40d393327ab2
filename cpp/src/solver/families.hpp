#pragma once

#include "bestlin/selection.hpp"
#include "runtime/parallel.hpp"
#include "solver/task.hpp"

namespace bestlin {

// Candidates that differ only in size and ridge, so that one run of a solver can take them all.
struct Family {
  Indices members;  // In order of ridge, and then of size.
  std::vector<Candidate> candidates;
  std::vector<Traits> traits;

  Method method() const { return traits[0].method; }
  bool uses_working_set() const { return has_sparse_solutions(method()) || method() == Method::polytope; }
  bool couples_targets() const { return candidates[0].constraint.get().couples_targets(); }
  std::vector<Task> tasks(const Solution& start) const;
};

std::vector<Family> form_families(const std::vector<Candidate>& candidates);

// One family's tasks, for some targets of one objective.
struct Job {
  Index objective;
  Range targets;
  const Family* family;
  std::vector<Task> tasks;

  std::vector<Task*> pointers();
};

}  // namespace bestlin
