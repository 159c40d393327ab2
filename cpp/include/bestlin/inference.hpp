// Standard errors, p-values and intervals, for one target or two classes.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "bestlin/stability.hpp"

namespace bestlin {

enum class Errors {
  automatic,  ///< Robust for unequal weights that are not counts, and for counts that vary too much.
  classical,  ///< The variance is the one that the loss implies.
  robust,  ///< HC3 for least squares, and otherwise the sandwich. A model that chooses features needs `keep`.
};

struct InferenceOptions : ResamplingOptions {
  Errors errors = Errors::automatic;
  double level = 0.95;  ///< The probability that an interval holds its coefficient.
  /// Whether a weight is that many rows. If not, the weights' scale does not matter, but those of Chunks must
  /// have the mean 1 over the rows that have any.
  bool weights_are_counts = false;
  /// For a local X whose gaps were filled: the rows in which any of these features was. No figure uses them.
  std::function<std::vector<Index>(const std::vector<Index>& features)> filled_rows;
  /// One list of a label for each row, or two for two-way clusters. Rows of one label may depend on each
  /// other.
  std::vector<std::vector<Index>> clusters;
  /// For Newey and West's errors: how many rows apart in time, which is their order, two may still do so.
  std::optional<Index> lags;
  /// Fixed effects: for each, a label for each row of a local X. They take the place of the intercept. For
  /// the squared, logistic and Poisson losses.
  std::vector<std::vector<Index>> absorb;
};

/// Here and below, a "run" has a value for each feature, and a last one for the intercept.
struct Covariance {
  std::vector<double> standard_errors;  ///< One run, with NaN for what the data cannot determine.
  std::vector<double> root;             ///< Runs whose outer products add up to the covariance.
  std::vector<double> subtracted;    ///< For two-way clusters: runs whose outer products come off that sum.
  std::vector<double> undetermined;  ///< Runs that span the directions of which the data say nothing.
  double freedom = 0;                ///< Of the residuals.
  double test_freedom = 0;           ///< Of the t distribution for tests. It is infinite for the normal one.
  double dispersion = 1;             ///< For least squares, the variance of the noise at weight 1.
  bool is_robust = false;
  bool is_exact = false;  ///< Whether the model leaves only rounding errors.
  /// Whether columns separate the outcomes of some rows, so that the figures are those of the other rows.
  bool is_limit = false;
};

struct Inference {
  enum class Method {
    wald,    ///< With no constraint and no ridge: the usual figures, each for one term alone.
    splits,  ///< After selection: p-values and intervals for all the terms at once; but see `kept`.
    none,
  };
  /// Why there are no figures.
  enum class Obstacle {
    none,
    gaps,        ///< Too few rows are complete. There are no coefficients either.
    few_rows,    ///< There are no more rows than coefficients.
    separation,  ///< The coefficients have no finite estimate.
    stopped,     ///< The solver stopped short of the minimum.
    exact_fit,
    activation,
    shrinkage,     ///< The model shrinks or bounds its coefficients, and does not choose among them.
    loss,          ///< Tests after selection are for the squared, logistic and count losses.
    few_outcomes,  ///< Folds cannot choose the controls: there are too few rows, or too few of one outcome.
    few_clusters,  ///< The rows that are left lie in one.
    small_levels,  ///< Fixed effects of few rows each bias a logistic fit.
  };

  Method method = Method::none;
  Obstacle obstacle = Obstacle::none;
  /// A run each. A figure that would not be valid is NaN.
  std::vector<double> coef, std_error, p_value, lower, upper;
  Result fit;                            ///< The model, with its report.
  std::optional<Index> complete_rows;    ///< Those behind `coef`, if gaps have left out any.
  bool counts_rows = true;               ///< Whether the weights are counts, or all equal.
  std::optional<Covariance> covariance;  ///< For Wald's tests.
  /// Left out because the fixed effects fit them exactly, as where a level's counts are all 0.
  Index dropped_rows = 0;
  std::vector<Index> cluster_counts;  ///< For each way.
  /// A run: how many equal clusters would spread a term's information as evenly. Few make its error too
  /// small.
  std::vector<double> effective_clusters;

  /// In a model that chooses features, the kept ones have the figures of double selection, each for itself
  /// alone. Their errors leave out each row or cluster in turn (HC3 or CR3), whatever `errors` is.
  struct Kept {
    std::vector<Index> terms;     ///< All but those of a categorical column of more than 20 levels.
    std::vector<Index> controls;  ///< The other features of the refit.
    Obstacle obstacle = Obstacle::none;
    std::optional<Index> complete_rows;
    double freedom = 0;  ///< Of the t distribution.
  };
  std::optional<Kept> kept;

  struct Splits {
    Index count = 0;
    Index robust = 0;        ///< Those that took robust errors.
    Index separated = 0;     ///< Those in which some columns separate the outcomes, and so cannot be found.
    bool too_small = false;  ///< Whether most have too few rows to test so many features.
  } splits;

  /// For ordinary least squares with no fixed effects, unless Errors::robust was asked for.
  struct Noise {
    double variance;        ///< Of a row like those of the fit.
    double critical_value;  ///< An interval's half width, in standard errors.
  };
  std::optional<Noise> noise;
};

/// Fits the model, and gives the figures that are valid for it. If it chooses features, they come from 50
/// splits of the rows (Meinshausen, Meier and Bühlmann, 2009), and hold if it misses at most one true
/// feature. Kept features have those of double selection.
BESTLIN_API Inference inference(const Dataset& data, const Constraint& constraint = Unconstrained(),
                                const InferenceOptions& options = {});

/// The covariance alone, of the fit with no constraint, no ridge and no fixed effects.
BESTLIN_API Covariance covariance(const Dataset& data, const InferenceOptions& options = {});

/// Limits that hold a new y with probability `level`: all the lower ones, then all the upper. They are NaN
/// for a row that the data do not determine. Give `weights` only if they are precisions, on the scale of the
/// fit's.
BESTLIN_API std::vector<double> predict_interval(const MatrixView& X, const Inference& found,
                                                 Span weights = {}, Span offset = {},
                                                 const CommonOptions& options = {});

}  // namespace bestlin
