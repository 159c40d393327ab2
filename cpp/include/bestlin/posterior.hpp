// Which columns are real: the posterior over sparse linear models with Gaussian noise.
#pragma once

#include <vector>

#include "bestlin/dataset.hpp"
#include "bestlin/result.hpp"

namespace bestlin {

/// The loss must be the squared one, with no activation.
struct PosteriorOptions : CommonOptions {
  std::vector<Index> keep;  ///< Features that are in every model.
  double level = 0.95;      ///< The probability that a credible set must reach.
  /// Whether a weight is that many rows. If not, the weights' scale does not matter.
  bool weights_are_counts = false;
  /// Whether the model may also hold many small effects of all the features, if the data support them.
  bool background = true;
  /// Rows × rows, symmetric: how related the rows are, for small effects that lie outside X. It may be empty.
  Span kinship{};
  std::function<void(Index passes)> progress{};  ///< Told of each pass over X.
};

/// Features that are too alike to tell apart.
struct CredibleSet {
  std::vector<Index> columns;    ///< Rising.
  double probability = 0;        ///< That the model holds one of them.
  double least_correlation = 1;  ///< Between any two, net of the kept ones. For thousands, a lower bound.
};

struct Posterior {
  std::vector<double> inclusion;           ///< The probability that each feature is in the model.
  std::vector<double> category_inclusion;  ///< For each of the data's categories, that any indicator is.
  std::vector<CredibleSet> sets;
  Result average;  ///< The coefficients averaged over the models, with the features' small effects.
  /// The largest standard error of an inclusion. Above 0.05 the chains disagree.
  double sampling_error = 0;
  /// Of the samples, those at the largest size allowed. Above 0.05, y may not be sparse in X.
  double share_at_limit = 0;
  Index sweeps = 0;
  double background = 0;  ///< The share of y's variance that is in small effects, with those of the kinship.
};

/// For one target, under the prior of Rule::evidence. Each indicator of a category counts as a column.
BESTLIN_API Posterior posterior(const Dataset& data, const PosteriorOptions& options = {});

}  // namespace bestlin
