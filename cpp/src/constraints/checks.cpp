#include "constraints/checks.hpp"

#include "constraints/views.hpp"
#include "runtime/require.hpp"

namespace bestlin {

FeatureCountError::~FeatureCountError() = default;

void check_matrix(const ColumnMatrix& matrix, const char* name) {
  require(matrix.rows > 0 && matrix.columns > 0 && count(matrix.values) == matrix.rows * matrix.columns,
          "The ", name, " is ", matrix.rows, " × ", matrix.columns, " with ", matrix.values.size(),
          " values; it needs a row for each feature, at least one column, and a value for each entry.");
  require(as_matrix(matrix).allFinite(), "The ", name, " contains NaN or infinity; give finite values.");
}

void check_weights(const std::vector<double>& weights) {
  for (const double weight : weights)
    require(weight >= 0 && weight <= 1e100, "A column has the weight ", weight,
            "; weights must be finite and 0 or more, up to 1e100.");
}

void check_weight_count(const std::vector<double>& weights, Index features) {
  require_feature_count(weights.empty() || count(weights) == features, "The norm has ", weights.size(),
                        " weights but there are ", features, " features; give one for each.");
}

void check_bounds(const std::vector<double>& lower, const std::vector<double>& upper, const char* owner) {
  require(lower.size() == upper.size() || lower.size() <= 1 || upper.size() <= 1, owner, " has ",
          lower.size(), " lower and ", upper.size(), " upper bounds; give one, or one for each feature.");
  const Faces bounds = bounds_of(lower, upper);
  for (Index j = 0; j < std::max(count(lower), count(upper)); ++j) {
    const double low = bounds.lower[j];
    const double high = bounds.upper[j];
    require(low <= high && low < kInfinity && high > -kInfinity, owner, " has lower=", low,
            " and upper=", high, "; some finite value must lie between them.");
  }
}

void check_bound_count(const std::vector<double>& lower, const std::vector<double>& upper, Index features,
                       const char* owner) {
  const Index bounds = std::max(count(lower), count(upper));
  require_feature_count(bounds <= 1 || bounds == features, owner, " has ", bounds, " bounds but there are ",
                        features, " features; give one, or one for each feature.");
}

void check_groups(const Indices& groups, Index features) {
  require_feature_count(count(groups) == features, "groups has ", groups.size(), " labels but there are ",
                        features, " features; give one label for each.");
}

}  // namespace bestlin
