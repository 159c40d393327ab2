#pragma once

#include "solver/posterior/gram_columns.hpp"

namespace bestlin {

struct CredibleSet {
  Indices columns;         // Rising.
  double probability = 0;  // That a model holds one of them.
  double least_correlation = 1;
};

// Disjoint sets of correlated columns, each of which has a member in the model with probability `level`.
std::vector<CredibleSet> credible_sets(const Vec& inclusion, const std::vector<Indices>& samples,
                                       const GramColumns& grams, double level);

}  // namespace bestlin
