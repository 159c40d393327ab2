#pragma once

#include "constraints/traits.hpp"

namespace bestlin {

// A set with flat sides, of features × targets coefficients, as one that reads them as a single target's, one
// target after another. Null for any other set. The original must outlive it.
std::shared_ptr<const Constraint> stacked(const Constraint& set, Index features, Index targets);

}  // namespace bestlin
