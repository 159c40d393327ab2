// What can be asked of a constraint without data.
#pragma once

#include "bestlin/constraint.hpp"
#include "bestlin/options.hpp"

namespace bestlin {

struct ConstraintFacts {
  bool selects;          ///< Whether its fits have exact zeros, so that the nonzeros measure their size.
  bool has_atoms;        ///< Whether it chooses among the columns of a dictionary.
  bool has_substitutes;  ///< Whether any one column may take the place of any other; see substitutes().
  bool is_norm;          ///< Whether it is a ball or a penalty.
};

BESTLIN_API ConstraintFacts describe(const Constraint& constraint);

/// Constraint::project() for any number of targets, with the shape and the result checked. Of `options`, only
/// the threads and the poll count.
BESTLIN_API void project(const Constraint& constraint, Coefficients point, const CommonOptions& options = {});

}  // namespace bestlin
