// Data as sums: all that least squares needs to know of some rows, or of a study that gives only z-scores.
#pragma once

#include <vector>

#include "bestlin/dataset.hpp"

namespace bestlin {

/// A Dataset made from these serves fit(), fit_path(), best_subsets(), the rules without folds, posterior()
/// and inference(), under the squared loss. What needs rows throws. Their weights count as frequencies.
struct SufficientStatistics {
  Index rows = 0;  ///< Of positive weight.
  Index columns = 0;
  Index targets = 0;
  double weight = 0;
  double least_weight = 1;  ///< Of a row that has any.
  double largest_weight = 1;
  std::vector<double> means;  ///< Of the columns, and then of the targets.
  /// Column-major, with a column for each mean. Its Gram matrix holds the products of their deviations.
  std::vector<double> factor;
  std::vector<double> precision;  ///< For each column, the relative rounding error that its type left in it.
  /// The columns whose z-score had the wrong sign for its neighbours', the worst first. It is reversed here.
  std::vector<Index> conflicts;
};

/// Of local rows or chunks. Any offset comes off y.
BESTLIN_API SufficientStatistics statistics_of(const Dataset& data, const CommonOptions& options = {});

/// Those of the rows of both.
BESTLIN_API SufficientStatistics join(const SufficientStatistics& first, const SufficientStatistics& second,
                                      const CommonOptions& options = {});

/// With the weights divided by their mean, for those that are not frequencies.
BESTLIN_API SufficientStatistics with_relative_weights(SufficientStatistics statistics);

/// A study's z-scores, which are t statistics of one column at a time.
struct ZScores {
  Span z;
  Span correlations;  ///< Columns × columns, from the study's samples or from others of the same population.
  double samples = 0;
  double reference_samples = 0;  ///< Those behind the correlations, if they are not the study's. Else 0.
};

/// In standardised units. Where the correlations are not the study's own, the sums allow for their errors.
BESTLIN_API SufficientStatistics statistics_of(const ZScores& study, const CommonOptions& options = {});

}  // namespace bestlin
