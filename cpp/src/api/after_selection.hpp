// The fit of a model with a constraint or a ridge, and the tests on splits of the rows if it chooses
// features.
#pragma once

#include "api/resample.hpp"
#include "api/study.hpp"

namespace bestlin {

bool chooses_features(const Constraint& constraint);

// A Resampler of the model, on the data with any absorbed effects taken out. Doing that once, on all the
// rows, shows the choice only the test rows' sums within levels, which the tests take out again.
class ModelFits {
 public:
  ModelFits(const WeightedData& weighted, const Constraint& constraint, const InferenceOptions& options);

  Inference::Obstacle obstacle() const { return within_ ? within_->obstacle() : Inference::Obstacle::none; }
  // These need there to be none.
  Resampler& resampler() { return *resampler_; }
  const WeightedData& weighted() const { return within_ ? within_->weighted() : given_; }

 private:
  const WeightedData& given_;
  ResamplingOptions options_;
  std::unique_ptr<Within> within_;
  Dataset data_;
  std::unique_ptr<Resampler> resampler_;
};

// `found` has the fit to all the rows.
void add_split_tests(const Study& study, ModelFits& fits, Inference& found);

}  // namespace bestlin
