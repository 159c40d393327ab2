// A fit's problem as the user gave it, in the data's own units.
#pragma once

#include "constraints/traits.hpp"
#include "objective/baseline.hpp"

namespace bestlin {

// Minimise half of (the deviance + Σ ridge × θ²) + rate × norm(θ), with θ in a set.
//
// Its variables are the columns that the set covers, then the kept ones, and then any intercept. A matrix of
// coefficients has a row for each variable, and a column for each target. Of the Objective it reads only the
// rows, and the column norms that define `ridge` and `standardize`.
struct Problem {
  Problem(const Objective& whole, Range some_targets, const Loss* any_loss, Baseline null_fit,
          const Indices& columns, Traits on_columns, double ridge_share);

  Index size() const { return norms.size(); }
  bool is_intercept(Index variable) const { return variable >= count(features); }
  bool is_constant(Index variable) const {
    return !is_intercept(variable) && objective.is_constant(features[variable]);
  }
  Indices unconstrained() const { return sequence(covered, size()); }
  Indices features_of(Indices variables) const;
  // The variables along which the loss could fall for ever.
  Indices unbounded() const;
  bool may_run_off() const;

  Mat coefficients(const Model& model) const;
  Model model(const Mat& coef) const;
  Mat as_constrained(const Mat& coef) const { return units.asDiagonal() * coef.topRows(covered); }

  double rate() const;
  // The ridge term and twice the penalty: what they add to the deviance.
  double penalty(const Mat& coef) const;
  // The nearest coefficients that the set holds.
  Mat projected(Mat coef) const;
  // Whether the set holds the coefficients, to within the rounding of its projection.
  bool is_feasible(const Mat& coef) const;
  // A typical second derivative along each variable, without the ridge.
  Vec curvatures() const { return baseline.curvature * norms.cwiseAbs2(); }

  const Objective& objective;
  Range targets;
  const Loss* loss;
  Baseline baseline;
  std::shared_ptr<const Constraint> set;
  Traits traits;
  Index covered;
  Indices features;  // Of all the variables but the intercept.
  Vec norms;
  Vec ridge;
  Vec units;  // The set reads units × θ.
};

// The deviance at some coefficients, and minus half its gradient.
struct Slope {
  double deviance = 0;
  double left = 0;  // As in Expansion.
  Mat neg_gradient;
};

}  // namespace bestlin
