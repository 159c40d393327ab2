// The interface that a set of coefficients offers to the solvers. Subclass it to add a set.
#pragma once

#include <optional>

#include "bestlin/data.hpp"
#include "bestlin/export.hpp"

namespace bestlin {

/// A features × targets matrix, one target after another.
struct Coefficients {
  double* data;
  Index features;
  Index targets = 1;

  double& operator()(Index feature, Index target = 0) const { return data[feature + target * features]; }
};

struct Traits;

/// A subclass of your own is only ever called from the thread that called the solver.
class BESTLIN_API Constraint {
 public:
  virtual ~Constraint();

  /// Replaces `point` by a nearest point of the set.
  virtual void project(Coefficients point) const = 0;

  virtual bool convex() const { return false; }

  /// Whether the set ties the targets together. If not, solvers pass one target at a time.
  virtual bool couples_targets() const { return false; }

  /// Throws std::invalid_argument if the set does not fit coefficients of this shape.
  virtual void check(Index /*features*/, Index /*targets*/) const {}

  /// The largest inner product of `direction` with a point of the set. It gives the duality gap.
  virtual std::optional<double> support(Coefficients /*direction*/) const { return std::nullopt; }

  /// How the built-in sets tell the solvers of their structure. It is not for your subclasses.
  virtual void state_traits(Traits& /*traits*/) const {}
};

}  // namespace bestlin
