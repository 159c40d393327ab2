// The checks of what makes rows dependent.
#pragma once

#include "api/within.hpp"

namespace bestlin {

// Throws unless the clusters, lags and effects suit the data and each other. Returns the numbers of clusters.
Indices check_panel(const WeightedData& weighted, const InferenceOptions& options);

}  // namespace bestlin
