#pragma once

#include "linalg/types.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {

// All that a loss knows of some rows. Their weights are positive.
struct Outcomes {
  Mat y;
  Vec weights;
  // The rest may be empty.
  Mat offset;
  Vec events;
  Vec strata;
  Vec entry{};
  double parameter = 0;  // For a loss that estimates one. 0 leaves it to the loss.
  double shape = 0;      // As in Loss.

  Index rows() const { return y.rows(); }
  Outcomes on(const Indices& rows, Range targets) const;
  Outcomes of(Range targets) const {
    return targets.size() == y.cols() ? *this : on(sequence(0, rows()), targets);
  }
  Vec means() const { return y.transpose() * weights / weights.sum(); }
  // Less the mean offsets. A start far out on a loss's straight part gives Newton's method no curvature.
  Vec less_offsets(const Vec& constants) const {
    return offset.size() == 0 ? constants : Vec(constants - offset.transpose() * weights / weights.sum());
  }
};

// The order in which the rows join the risk sets: by stratum, the latest time first, and events last.
Indices risk_order(const Outcomes& outcomes);

}  // namespace bestlin
