// A copy of some features, with fixed effects taken out: the data on which the ordinary methods then run.
#pragma once

#include "api/weighted_data.hpp"
#include "bestlin/inference.hpp"
#include "stats/inference/absorption.hpp"

namespace bestlin {

// Those whose curvature is the information, and that have no parameter of their own.
bool can_absorb(LossKind loss);

// Whether a dense copy of so many features is within the limit of 4 GB.
bool fits_in_a_copy(const Dataset& data, Index features);

class Within {
 public:
  // With no effects it is a plain copy. Both lists rise, and `fitted` are among `features`: see
  // absorb_effects(). The rows keep their numbers, and one that is dropped gets the weight 0.
  Within(const WeightedData& given, const Labels& effects, const Indices& features, const Indices& fitted,
         const Options& options);
  Within(const Within&) = delete;
  Within& operator=(const Within&) = delete;

  // If there is one, there are no data.
  Inference::Obstacle obstacle() const { return obstacle_; }
  const WeightedData& weighted() const { return weighted_; }
  const FixedEffects* effects() const { return absorption_.effects ? &*absorption_.effects : nullptr; }
  Index dropped_rows() const { return dropped_rows_; }

  // The places of some of the features.
  Indices places_of(Indices features) const;

  // Options for the given data, as they apply to these.
  template <class Kind>
  Kind restated(Kind options) const {
    options.degree = 1;
    options.fit_intercept |= effects() != nullptr;
    options.keep = places_of(std::move(options.keep));
    return options;
  }

 private:
  Indices features_;
  Gathered copy_;
  Absorption absorption_;
  Inference::Obstacle obstacle_ = Inference::Obstacle::none;
  Index dropped_rows_ = 0;
  WeightedData weighted_;
};

}  // namespace bestlin
