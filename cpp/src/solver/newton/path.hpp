#pragma once

#include "objective/baseline.hpp"
#include "solver/families.hpp"
#include "solver/fit.hpp"

namespace bestlin {

// One family's fits under a Loss, in order of ridge and then of size, for some targets of one objective.
struct NewtonPath {
  const Objective* objective;
  Range targets;
  const Family* family;
  Baseline baseline;
  std::vector<Fit> fits;  // One that has no offset yet has not been started.
  bool is_solved = false;

  const Constraint& constraint(Index i) const { return *traits(i).set; }
  const Traits& traits(Index i) const { return family->traits(i); }
  double ridge(Index i) const { return family->candidates[i].ridge * baseline.ridge_unit; }
  // Whether the fit before this one is a start for it, and a loss to beat.
  bool follows(Index i) const {
    const Size kind = traits(i).size_kind;
    return i > 0 && ridge(i - 1) == ridge(i) && kind != Size::none && kind != Size::total;
  }
  Model constant_model() const { return {{}, Mat(0, targets.size()), baseline.constants}; }
};

inline bool is_started(const Fit& fit) { return fit.model.offset.size() > 0; }
inline double value_of(const Fit& fit) { return is_started(fit) ? fit.rss + fit.penalty : kInfinity; }

}  // namespace bestlin
