// What the tests after selection, and those of the kept terms, share.
#pragma once

#include "api/within.hpp"

namespace bestlin {

// Where a kept column has more levels than this, they are fixed effects and get no figures.
constexpr Index kMostTestedLevels = 20;

// The features that are tested or chosen, and the effects that stand beside them.
struct Study {
  Study(const WeightedData& data, const InferenceOptions& given);

  // Each way in which rows belong together: by clusters, by spans of time, or else by an effect's levels. No
  // split or fold divides those. The way of fewest groups comes first.
  Labels blocks() const;

  const WeightedData& weighted;
  const InferenceOptions& options;
  Labels effects;  // The absorbed ones, and those of the kept columns of many levels.
  Indices features;
  Indices kept;  // Those that are to have figures.
};

Indices without_filled(Indices rows, const Indices& features, const InferenceOptions& options);

// The rows that are complete in these features. It notes their number if some are not, and gives nothing if
// they are too few for a fit.
std::optional<WeightedData> complete_cases(const WeightedData& weighted, const Indices& features,
                                           const InferenceOptions& options,
                                           std::optional<Index>& complete_rows);

Result unshrunk_fit(const Dataset& data, const Indices& features, Options options);

}  // namespace bestlin
