// The solvers. Bad input throws std::invalid_argument; not converging is a Status.
#pragma once

#include <functional>
#include <vector>

#include "bestlin/constraints.hpp"
#include "bestlin/dataset.hpp"
#include "bestlin/options.hpp"
#include "bestlin/result.hpp"

namespace bestlin {

/// The best linear model under a constraint.
BESTLIN_API Result fit(const Dataset& data, const Constraint& constraint, const Options& options = {});

/// One model for each constraint. They share their passes over X, and each starts from a smaller one.
BESTLIN_API std::vector<Result> fit_path(const Dataset& data,
                                         const std::vector<std::reference_wrapper<const Constraint>>& path,
                                         const Options& options = {});

/// The `count` best subsets of k columns, the best first, for one target. It is a proof, whatever
/// `options.search`.
BESTLIN_API std::vector<Result> best_subsets(const Dataset& data, Index k, Index count = 10,
                                             const Options& options = {});

/// Predictions, one target after another. Pass the degree, activation and loss of the fit. They are
/// means of y, which for classes are probabilities; for the Cox loss they are log risks. The offset is laid
/// out like them, or is one number for all.
BESTLIN_API std::vector<double> predict(const MatrixView& X, Span coef, Span intercept,
                                        const CommonOptions& options = {}, Span offset = {});

/// The same for a result, which knows its degree, activation and loss. Of `options`, only the threads and
/// the poll count. A model that was fitted with an offset needs one; a single 0 gives the rate.
BESTLIN_API std::vector<double> predict(const MatrixView& X, const Result& result,
                                        const CommonOptions& options = {}, Span offset = {});

/// For each target in turn and each input column, of which a category is one: the standard deviation over the
/// rows of the terms that it is a factor of, times their coefficients. Without an intercept, it is taken
/// about 0.
BESTLIN_API std::vector<double> column_importance(const Dataset& data, const Result& result,
                                                  const CommonOptions& options = {});

/// The number of monomials of 1 to `degree` factors. Throws if it is above the library's limit.
BESTLIN_API Index term_count(Index columns, int degree, bool interaction_only = false);

/// The columns whose product is the given term, in rising order.
BESTLIN_API std::vector<Index> term_factors(Index term, Index columns, int degree,
                                            bool interaction_only = false);

/// The term that is the product of these columns.
BESTLIN_API Index term_number(const std::vector<Index>& factors, Index columns, int degree,
                              bool interaction_only = false);

/// Where each column belongs to a group, as a level's indicator does to its categorical column: each term's
/// number among the monomials of the groups. Those are numbered from 0, in the order of the columns.
BESTLIN_API std::vector<Index> term_groups(const std::vector<Index>& column_groups, int degree,
                                           bool interaction_only = false);

}  // namespace bestlin
