// Choosing between models, and seeing how firm the choice is.
#pragma once

#include <functional>
#include <vector>

#include "bestlin/constraints.hpp"
#include "bestlin/dataset.hpp"
#include "bestlin/options.hpp"

namespace bestlin {

/// Row numbers. The lists may overlap, and a row that is listed twice counts twice.
struct Fold {
  std::vector<Index> train;  ///< If it is empty, all the rows that `test` lacks.
  std::vector<Index> test;
};

struct Candidate {
  std::reference_wrapper<const Constraint> constraint;
  double ridge = 0.0;
};

/// How one candidate did, fold by fold.
struct Score {
  std::vector<double> mse;  ///< Weighted, and averaged over the targets. For any loss, twice its mean.
  bool converged = true;
};

/// Scores every candidate on every fold; `options.ridge` is not used. Sparse fits use a shorter search.
BESTLIN_API std::vector<Score> cross_validate(const Dataset& data, const std::vector<Candidate>& candidates,
                                              const std::vector<Fold>& folds, const Options& options = {});

/// Rising radii for balls of this family, from a nearly empty model to a nearly unconstrained one.
BESTLIN_API std::vector<double> radius_grid(const Dataset& data, const NormBall& family,
                                            const Options& options = {});

/// Falling values of alpha for penalties of this family, from the least that leaves the model empty.
BESTLIN_API std::vector<double> alpha_grid(const Dataset& data, const Penalty& family,
                                           const Options& options = {});

struct Substitute {
  Index column;
  double loss_increase;  ///< After the exchange and a refit.
};

/// For each column of `support`, the `count` others that would best take its place. For one target.
BESTLIN_API std::vector<std::vector<Substitute>> substitutes(const Dataset& data,
                                                             const std::vector<Index>& support, Index count,
                                                             const Options& options = {});

}  // namespace bestlin
