#pragma once

#include "solver/families.hpp"
#include "solver/fit.hpp"

namespace bestlin {

// One family's fits under a Loss, for some targets of one objective. They come in as the linear fits.
struct Track {
  const Objective* objective;
  Range targets;
  const Family* family;
  std::vector<Fit> fits;
  bool is_solved = false;

  const Candidate& candidate(Index i) const { return family->candidates[i]; }
  // Whether the set before this one lies inside it, so that its fit is a start and a loss to beat.
  bool follows(Index i) const {
    const Size kind = family->traits[i].size_kind;
    return i > 0 && candidate(i - 1).ridge == candidate(i).ridge &&
           (kind == Size::count || kind == Size::radius);
  }
};

inline double value_of(const Fit& fit) { return fit.rss + fit.penalty; }

// Ranking the candidates of a set that is not convex does not need all the digits.
inline double newton_tolerance(const Constraint& constraint, const Settings& settings) {
  return settings.effort == Effort::fold && !constraint.convex() ? std::max(settings.tol, 1e-4)
                                                                 : settings.tol;
}

}  // namespace bestlin
