#pragma once

#include "solver/gathered_set.hpp"
#include "solver/subset/moves.hpp"

namespace bestlin {

// A model on a gathered set. Its support numbers the set's columns, and its coefficients are in the data's
// units: those of the fixed columns (the intercept, then the kept ones), and then those of the support.
struct Iterate {
  Indices support;
  Vec coef;
  double ridge = 0;
  Expansion loss;
  double penalty = 0;

  double value() const { return loss.value + penalty; }
};

// The loss near an iterate, as least squares on a pool of columns that begins with its support. They have
// unit norm under the curvature, and the fixed columns are regressed out.
struct LocalQuadratic {
  Indices pool;
  Quadratic quadratic;
  Vec unit;      // Coefficient = unit × β.
  Mat on_fixed;  // The regressions on the fixed columns of the pool's, and last of the working response.
};

// A Loss on the rows of a gathered set, for one target.
class SubsetLoss {
 public:
  SubsetLoss(GatheredSet& set, Index target, const Loss& loss);

  Iterate empty(double ridge) const;
  Iterate from(const Model& model, double ridge) const;
  Model model_of(const Iterate& point) const;
  Iterate at(Indices support, Vec coef, double ridge) const;
  Index fixed() const { return ones_ + kept_; }

  // Minus the gradient of half the loss, for each of the set's columns, as if it had unit norm.
  Vec descent(const Iterate& point) const;
  LocalQuadratic expand(const Iterate& point, const Indices& outsiders, double damping) const;
  // The coefficients at the tableau's solution, as Iterate orders them.
  Vec coefficients(const LocalQuadratic& local, const Tableau& tableau) const;

 private:
  const GatheredSet& set_;
  const Mat& x_;
  const Loss& loss_;
  Outcomes outcomes_;
  Index ones_;
  Index kept_;
  Vec norms_;  // Of the set's columns; zero for a constant one.
};

}  // namespace bestlin
