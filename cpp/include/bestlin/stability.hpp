// How firm a choice of features is, when the model is fitted to random subsets of the rows.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "bestlin/dataset.hpp"
#include "bestlin/result.hpp"
#include "bestlin/selection.hpp"

namespace bestlin {

/// For a model that is fitted on other features than it reports, as when a penalty is to see an indicator for
/// every level. The constraint is stated on those, and the two functions lead back.
struct Recoding {
  Dataset data;  ///< The same rows.
  std::vector<Index> keep;
  std::function<Result(const Result&)> reported_fit;
  std::function<std::vector<Index>(const std::vector<Index>& chosen)> reported_features;
};

/// For the calls that refit a model to subsets. Each subset has its share of every class, or of the events,
/// and no row of weight 0. Chunks need their copies of y and the weights.
struct ResamplingOptions : Options {
  std::uint64_t resampling_seed = 0;
  /// `count` distinct numbers below `size`, in place of those that the seed gives.
  std::function<std::vector<Index>(Index size, Index count)> draw;
  std::optional<Recoding> recoding;
};

struct StabilityOptions : ResamplingOptions {
  Index resamples = 100;
  double fraction = 0.5;      ///< Of the rows, or of the groups, that each draws without replacement.
  std::vector<Index> groups;  ///< Empty, or a label for each row. Those of one label are drawn together.
  Index substitutes = 3;      ///< How many to find for each chosen feature.
  /// Called on the calling thread, now and then, with the number of resamples that are done.
  std::function<void(Index done)> on_resamples;
};

/// With a dictionary, read "atom" for "feature".
struct Stability {
  std::vector<double> frequencies;  ///< The share of the resamples in which each feature is nonzero.
  /// The same for any feature of each input column, of which a category is one. It is empty for atoms.
  std::vector<double> column_frequencies;
  std::vector<Index> support;  ///< The features chosen on all the rows.
  /// For each of those, the cheapest first, with costs as shares of the intercept-only model's loss. A kept
  /// feature has none. There are no lists unless the model is Sparse or a lasso, by least squares on one
  /// target.
  std::vector<std::vector<Substitute>> substitutes;
  Index drawn = 0;  ///< Rows, or groups, in each resample.
  Index available = 0;
  bool converged = true;
};

/// The selection frequencies of Meinshausen and Bühlmann (2010). The constraint must choose among features.
BESTLIN_API Stability stability(const Dataset& data, const Constraint& constraint,
                                const StabilityOptions& options = {});

}  // namespace bestlin
