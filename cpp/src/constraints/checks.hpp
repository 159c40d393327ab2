// The refusals that several constraints share.
#pragma once

#include "bestlin/errors.hpp"
#include "constraints/traits.hpp"
#include "runtime/require.hpp"

namespace bestlin {

template <class... Parts>
void require_feature_count(bool holds, const Parts&... message) {
  if (!holds) throw FeatureCountError(sentence(message...));
}

constexpr const char* kNoSignForClasses =
    "positive=True cannot be used with three or more classes, where only the differences between their "
    "coefficients count; leave it out, or fit one class against the rest.";

void check_matrix(const ColumnMatrix& matrix, const char* name);
void check_groups(const Indices& groups, Index features);

// A norm's weights: none, or one for each feature.
void check_weights(const std::vector<double>& weights);
void check_weight_count(const std::vector<double>& weights, Index features);

// Bounds: none, one for all features, or one for each. `owner` names the set.
void check_bounds(const std::vector<double>& lower, const std::vector<double>& upper, const char* owner);
void check_bound_count(const std::vector<double>& lower, const std::vector<double>& upper, Index features,
                       const char* owner);

// As check_fit(), but where the set is only empty it returns the reason.
std::string why_empty(const Traits& traits, Index features, const Indices& kept, Index targets);

}  // namespace bestlin
