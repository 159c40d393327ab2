#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "bestlin/data.hpp"
#include "bestlin/export.hpp"
#include "bestlin/options.hpp"

namespace bestlin {

/// What the solver established, from the strongest claim to the weakest.
enum class Status {
  optimal,       ///< The minimum, to within the tolerance.
  swap_optimal,  ///< No exchange of one chosen column for another improves the fit.
  stationary,    ///< The solver's local steps no longer improve it. A better fit may exist.
  stopped,       ///< Feasible, but the solver stopped short of its tolerance.
  averaged,      ///< A blend of fits, by Rule::average. It minimises nothing, and may leave their sets.
};

struct Report {
  Status status = Status::optimal;
  double loss = 0;            ///< The objective, with the ridge term and any penalty, over all targets.
  double rss = 0;             ///< The weighted residual sum of squares; for another loss, the deviance.
  double null_loss = 0;       ///< The loss of the intercept-only model.
  double weight = 0;          ///< The sum of the weights: the number of rows, if there are none.
  std::optional<double> gap;  ///< A bound on (loss − minimum) / null_loss, for convex sets that give one.
  std::optional<Index> rank;  ///< Of [X 1], for ordinary least squares by a factorisation.
  Index iterations = 0;
  Index passes = 0;     ///< Over X, for the whole call.
  double null_rss = 0;  ///< Of the intercept-only model.
  /// For L1Ball and GroupBall, the alpha of the penalty that gives the same fit, if the targets share one.
  std::optional<double> alpha;
  /// False where the columns separate the outcomes, so that the loss falls for ever. The fit has then
  /// stopped.
  bool has_minimum = true;
  /// For Sparse: no subset has a lower loss. Search::exact gives one, and so does any search that has proved
  /// its answer.
  std::optional<double> lower_bound;
};

/// A step of a Cox model's baseline hazard.
struct Hazard {
  double stratum;
  double time;
  double log_cumulative;  ///< For a log risk of 0.
};

/// Arrays over features and targets hold one target after another.
struct Result {
  Index features = 0;
  Index targets = 0;
  std::vector<double> coef;
  std::vector<double> intercept;
  std::vector<double> atom_weights;  ///< For Sparse with a dictionary: atoms × targets.
  Report report;

  // Only fit() fills these.
  std::vector<double> feature_sd;
  std::vector<double> target_sd;
  /// For ordinary least squares of full rank: features + 1 for each target, the intercept's last.
  std::vector<double> standard_errors;
  /// With no intercept but a constant within X: the loss of y's mean, against which R² is then measured.
  std::optional<double> loss_about_mean;
  std::vector<double> scale;       ///< For the Huber loss: σ, for each target.
  std::vector<double> dispersion;  ///< For the negative binomial loss: α, for each target.
  std::vector<Hazard> hazards;     ///< For the Cox loss: each stratum's steps, in order of time.

  // What predict() needs to know of the fit.
  int degree = 1;
  bool interaction_only = false;
  Activation activation = Activation::identity;
  LossKind loss = LossKind::squared;
  bool has_offset = false;
};

/// Thrown when a column of X cannot be used, so that callers can name it their own way.
class BESTLIN_API ColumnError : public std::invalid_argument {
 public:
  ColumnError(Index column, const std::string& problem);
  ~ColumnError() override;
  Index column() const { return column_; }

 private:
  Index column_;
};

}  // namespace bestlin
