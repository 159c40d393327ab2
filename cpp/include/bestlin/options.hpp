#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "bestlin/data.hpp"

namespace bestlin {

enum class Activation { identity, relu, leaky_relu, softplus, sigmoid, tanh };

/// With η = x·θ + μ + offset.
enum class LossKind {
  squared,
  logistic,     ///< y is 0 or 1, and η the log of its odds.
  multinomial,  ///< A target for each class, with a single 1 in each row. The classes share one support.
  poisson,      ///< η is the log of y's mean.
  gamma,        ///< Likewise.
  huber,        ///< With a threshold of 1.345 σ, and σ estimated jointly.
  cox,          ///< y holds times; see Data::events. Ties follow Efron.
  negative_binomial,  ///< Counts of mean m = exp η and variance m + α m², with α estimated jointly.
  tweedie,            ///< Amounts that may be 0, of mean exp η; see CommonOptions::power.
  quantile,           ///< η is a quantile of y; see CommonOptions::quantile.
};

/// The effort spent on a Sparse fit.
enum class Search {
  fast,       ///< Exchanges inside the working set.
  automatic,  ///< Ends swap-optimal, with restarts when an exchange comes close to improving.
  deep,       ///< The automatic search, then many more restarts.
  exact,      ///< The automatic search, then a proof; for the squared loss. See Options::time_limit.
};

/// What fit(), pgd() and predict() all need to know.
struct CommonOptions {
  bool fit_intercept = true;
  int degree = 1;  ///< Fit all monomials up to this degree.
  Activation activation = Activation::identity;
  std::uint64_t seed = 0;
  int threads = 0;  ///< 0 takes OpenMP's current limit. The result does not depend on it.
  /// Called on the calling thread about every 100 ms. Throw from it to stop the work.
  std::function<void()> poll;
  LossKind loss = LossKind::squared;
  bool interaction_only = false;  ///< Whether the monomials leave out powers.
  double power = 1.5;     ///< For the Tweedie loss: y's variance goes as this power of its mean. In (1, 2).
  double quantile = 0.5;  ///< For the quantile loss. In (0, 1).
};

struct Options : CommonOptions {
  bool standardize = false;  ///< Whether the constraint reads standardised coefficients.
  double ridge = 0.0;        ///< Multiplies the Gram diagonal by 1 + ridge.
  std::vector<Index> keep;   ///< Columns outside the constraint, and unshrunk.
  Search search = Search::automatic;
  double tol = 1e-8;   ///< The duality gap, relative to the loss that is left.
  Index max_iter = 0;  ///< 0 lets the solver set its limit.
  /// Called on the calling thread with the number of passes over X made so far.
  std::function<void(Index passes)> progress;
  double time_limit = 60;  ///< In seconds, for the whole of a call with Search::exact.
  /// Called on the calling thread, now and then during a proof.
  std::function<void(double loss, double lower_bound)> on_bound;
};

}  // namespace bestlin
