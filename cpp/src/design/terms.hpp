// The order of the monomials: by degree, and then as words are. It is coded here and nowhere else.
#pragma once

#include "linalg/types.hpp"

namespace bestlin {

// The number of the term with these factors, in any order. term_factors() is its inverse.
Index term_of(Indices factors, Index columns);

}  // namespace bestlin
