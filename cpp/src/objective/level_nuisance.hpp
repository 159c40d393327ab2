// The forms of Nuisance for indicators that are in no X, and are known by their rows' labels alone.
#pragma once

#include "objective/nuisance.hpp"

namespace bestlin {

// Of unit norm, from their Gram matrix.
std::shared_ptr<const Nuisance> gram_nuisance(const Mat& gram);
// Of one column, from the diagonal of that.
std::shared_ptr<const Nuisance> one_hot_nuisance(const Vec& diagonal);

}  // namespace bestlin
