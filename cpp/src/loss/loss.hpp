// A loss other than least squares, as a function of the rows' linear predictors u. It never sees X.
// Least squares is the null pointer: its solvers work on Gram matrices, and need no Loss.
#pragma once

#include <memory>

#include "bestlin/options.hpp"
#include "loss/outcomes.hpp"

namespace bestlin {

// A loss to second order. The matrices are rows × targets, and include the weights.
struct Expansion {
  Vec values;        // For each target, twice the loss above its least: a deviance, on the scale of an RSS.
  Mat neg_gradient;  // Minus the derivative of half the value.
  Mat curvature;     // Its second derivative, or a stand-in for weighted least squares. It is never negative.
  Vec parameters;    // For each target, from a loss that can estimate one.
  // What tolerances are shares of: the value, less any part that no model could explain.
  // A loss that sets none gets its value.
  double left = -1;
  double deviance = -1;  // What users are told, at this parameter. A loss that sets none gets its value.
  Mat by_row;            // These three are the loss's own.
  Mat by_event;
  Vec by_node;

  double value() const { return values.sum(); }
};

// A Loss on given rows.
class RowLoss {
 public:
  explicit RowLoss(Outcomes outcomes) : outcomes_(std::move(outcomes)) {}
  virtual ~RowLoss() = default;

  const Outcomes& outcomes() const { return outcomes_; }
  Expansion at(const Mat& u) const;  // It adds the offset.

  // Throws, naming the cause, unless a model can be fitted to these rows.
  virtual void check() const {}
  // The u of the intercept-only fit, or a start for finding it. It is finite.
  virtual Vec first_constants() const = 0;
  // The mean curvature of the intercept-only fit, which keeps ridge free of units.
  virtual double ridge_unit(const Expansion& /*constant_fit*/) const { return 1; }
  virtual double least() const { return 0; }  // What the values leave out.
  virtual double observations() const { return outcomes_.weights.sum(); }
  // Whether the loss ignores the coefficient of this column, though the column varies.
  virtual bool absorbs(const ConstVecRef& /*x*/) const { return false; }

  // The exact second derivative is diag(curvature) − MᵀM. Where the targets are tied, the first gives each
  // row's curvature along each column of `directions`. Where the rows are, the second gives M x.
  virtual Mat curvatures_along(const Expansion& /*at*/, const Mat& /*directions*/) const { return {}; }
  virtual Mat ties(const Expansion& /*at*/, const ConstMatRef& /*x*/) const { return {}; }

  // For standard errors of one target: each row's share of the gradient in the coefficients of x, and its
  // exact curvature, or the mean of that over y.
  virtual Mat scores(const Expansion& at, const ConstMatRef& x) const {
    return at.neg_gradient.col(0).asDiagonal() * x;
  }
  virtual Vec information(const Expansion& at, bool /*is_expected*/) const { return at.curvature.col(0); }

 protected:
  virtual Expansion expand(const Mat& u) const = 0;

 private:
  Outcomes outcomes_;
};

// Stands for a parameter of 0, as that number asks for an estimate.
constexpr double kLeastParameter = 1e-100;

// What a loss says of itself. Each lives as long as the program.
//
// It may estimate one positive parameter with the coefficients, as Huber's does σ. A RowLoss finds it in
// Outcomes::parameter. Where that is 0, expand() takes the best one for its u, and reports it in
// Expansion::parameters: the solvers see the profile loss, whose second derivative needs ties(). The rows can
// then be summed in parts only once with_parameters() has run.
struct Loss {
  enum class Minimum {
    local,             // It is not convex.
    always,            // It is convex, and has one.
    usually,           // Some columns may pick out rows whose loss falls for ever.
    unless_separated,  // That may be all the rows, as it is for any wide X.
  };

  std::unique_ptr<RowLoss> (*make)(Outcomes) = nullptr;
  void (*predict)(MatRef u) = nullptr;  // Turns u into predictions. Null leaves it as it is.
  Minimum minimum = Minimum::always;
  double steepest = 0;        // A row's largest curvature; 0 if that depends on y.
  bool ties_targets = false;  // Then adding one number to all of a row's u changes nothing.
  bool ties_rows = false;     // Unless Outcomes::parameter is given.
  bool estimates_parameter = false;
  // Whether the parameter's best value hardly moves with the coefficients, so that no ties() are needed. A
  // minimum is then one for that value.
  bool is_orthogonal = false;
  double shape = 0;  // A constant that an option sets, such as the quantile.
  // Whether the parameter is a scale of the residuals, at which the loss turns from a parabola to a line.
  bool has_scale = false;
  bool is_smoothed = false;     // Whether that scale only rounds a corner of the loss that was asked for.
  bool has_dispersion = false;  // Whether the variance of y has a factor that the loss leaves out.
  bool is_survival = false;     // Then y holds times, and there is no intercept.
  // If it is positive, minus twice the log likelihood is this × n × log(value); else it is the value.
  double log_power = 0;
  bool needs_pearson = false;  // Whether the value can understate the noise, which Pearson's statistic shows.

  std::unique_ptr<RowLoss> bind(Outcomes outcomes) const;
  bool has_ties() const { return ties_rows && !is_orthogonal; }
  bool is_convex() const { return minimum != Minimum::local; }
  bool can_separate() const { return minimum == Minimum::unless_separated; }
  Index width(Index targets) const { return ties_targets ? targets : 1; }  // Of a run of probes.
};

template <class Kind>
std::unique_ptr<RowLoss> bind_as(Outcomes outcomes) {
  return std::make_unique<Kind>(std::move(outcomes));
}

// The loss that the options ask for.
const Loss* loss_of(const CommonOptions& options);

const Loss* with_shape(const Loss& loss, double shape);

// For messages between processes, which also carry the shape.
int number_of(const Loss* loss);
const Loss* loss_numbered(int number);

}  // namespace bestlin
