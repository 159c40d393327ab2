#pragma once

#include "bestlin/posterior.hpp"
#include "stats/posterior/gram_columns.hpp"

namespace bestlin {

// Disjoint sets of correlated columns, each of which has a member in the model with probability `level`. They
// mean what SuSiE's do (Wang, Sarkar, Carbonetto and Stephens, 2020), and are grown greedily from the
// samples.
std::vector<CredibleSet> credible_sets(const Vec& inclusion, const std::vector<Indices>& samples,
                                       GramColumns& grams, const Vec& variance, double level);

}  // namespace bestlin
