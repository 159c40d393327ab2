// Choosing the constraint and the ridge from the data, as Python's CV estimators do.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "bestlin/constraints.hpp"
#include "bestlin/dataset.hpp"
#include "bestlin/result.hpp"
#include "bestlin/selection.hpp"

namespace bestlin {

enum class Rule {
  least_error,         ///< The least held-out loss.
  one_standard_error,  ///< The smallest model within one standard error of that.
  average,             ///< All the folds' models, weighted by their held-out likelihood, with no refit.
  evidence,            ///< The likeliest model. This and the rest use no folds and no ridge.
  bic,                 ///< Schwarz (1978).
  ebic,                ///< Chen and Chen (2008), which also charges for the number of subsets.
};

/// A constraint to try: at its own size, or at each of an automatic grid of k, ranks, radii or alphas.
struct ModelFamily {
  std::shared_ptr<const Constraint> constraint;
  bool has_grid = false;
  std::vector<double> ridges{};  ///< Rising. They take the place of the automatic ones.
};

template <class Set>
ModelFamily as_given(Set constraint) {
  return {std::make_shared<Set>(std::move(constraint)), false};
}

/// The constraint's own size is ignored.
template <class Set>
ModelFamily any_size(Set constraint) {
  return {std::make_shared<Set>(std::move(constraint)), true};
}

/// `Options::ridge` is not used.
struct ChoiceOptions : Options {
  /// If it is empty, any_size(Sparse). Rule::average adds any_size(L1Penalty) and as_given(Unconstrained),
  /// with the ridges that make them elastic nets and ridge regressions, and sets `standardize`.
  std::vector<ModelFamily> families;
  Rule rule = Rule::least_error;
  /// Each is tried with each constraint. If it is empty, subsets get an automatic list, and the rest none.
  std::vector<double> ridges;
  Index max_k = 128;  ///< Where an automatic grid of k ends. Without folds, by a third of the rows too.
  /// Whether a weight is that many rows. If not, the rules without folds ignore the weights' scale.
  bool weights_are_counts = false;

  std::vector<Fold> folds;  ///< If it is empty, random_folds() draws them.
  Index fold_count = 5;
  /// Empty, or a label for each row. Those of one label share a random fold, unless there is only one label.
  std::vector<Index> groups;
  /// A random order of the numbers below `size`, in place of the one that the seed gives.
  std::function<std::vector<Index>(Index size)> permutation;
  /// For an X that was prepared from its own rows, as when means fill its gaps: all the rows and the same
  /// columns, as this fold's training rows alone would prepare them. Nothing then leaks from its test rows.
  std::function<std::shared_ptr<const Dataset>(Index fold)> prepare_fold;
};

/// How one constraint did with one ridge. Losses are for each unit of weight: half a mean squared error.
struct CandidateScore {
  Index family = 0;  ///< Its place in ChoiceOptions::families.
  std::shared_ptr<const Constraint> constraint;
  double size = 0;  ///< k, the rank, the radius, the total or alpha; infinity for a set that has none.
  double ridge = 0;
  double mean_loss = 0;             ///< Held out; for a rule without folds, of the fit to all the rows.
  double sem_loss = 0;              ///< The standard error of that mean over the folds.
  std::vector<double> fold_losses;  ///< Empty for a rule without folds.
  double criterion = 0;             ///< For such a rule: the log of the evidence, BIC or EBIC.
  double weight = 0;                ///< For Rule::average: its share of the model.
  bool converged = true;
};

struct RefitHints;

struct Comparison {
  std::vector<CandidateScore> scores;  ///< By family, then from small models to large, then by ridge.
  Index best = 0;                      ///< For Rule::average, the heaviest.
  bool is_at_grid_end = false;         ///< Whether the best is the largest of a grid that could have gone on.
  /// The places, among the data's categories, of those that did not pay for their many levels.
  std::vector<Index> left_out;
  std::shared_ptr<const RefitHints> hints;
};

struct Selection : Comparison {
  Result result;  ///< The best candidate, fitted to all the rows; or the average.
};

/// Scores the candidates, refines the grids around the best, and fits that one to all the rows.
BESTLIN_API Selection choose(const Dataset& data, const ChoiceOptions& options = {});

/// The two halves of choose(). `winner` is the best score's constraint. Where it is an unshrunk subset that
/// folds chose, the data of the refit may indicate the same categories' levels in another way.
/// After Rule::average, refit() only measures the average on the same data.
BESTLIN_API Comparison compare(const Dataset& data, const ChoiceOptions& options = {});
BESTLIN_API Result refit(const Dataset& data, const Constraint& winner, const Comparison& comparison,
                         const Options& options = {});

/// `fold_count` folds, or one for each group if those are fewer. Each has its share of every class, or of the
/// events, and rows of no weight take no part.
BESTLIN_API std::vector<Fold> random_folds(const Dataset& data, const ChoiceOptions& options = {});

/// The automatic grid for a path of this family, from small models to large.
BESTLIN_API std::vector<double> size_grid(const Dataset& data, const Constraint& family, Index max_k = 128,
                                          const Options& options = {});

}  // namespace bestlin
