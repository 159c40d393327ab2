// The lasso's exact path on a growing set of columns (Osborne, Presnell and Turlach 2000; Efron and others
// 2004). While the signs stay the same, the coefficients and the gradient are linear in the level, which is
// what a unit of the norm costs. Each change of sign is one sweep.
#pragma once

#include "solver/convex/sweep_tableau.hpp"
#include "solver/working_set.hpp"

namespace bestlin {

class Homotopy final : public GramSet {
 public:
  // The norm is Σ price × |β|, with a positive price for every feature. A column's slope may pass the
  // level by a share `slack` of it.
  Homotopy(const Objective& objective, Index target, double ridge, const Vec& prices, double slack);

  void extend(Mat block) override;

  // Goes down to this level, or until the norm is `radius`, and returns the level there. It returns nothing
  // if the columns are too nearly dependent for sweeps.
  std::optional<double> follow(double level, double radius);
  Solution solution_at(double level) const;  // Without the penalty.

  // For each column that it had at the time, its price with the coefficient's sign, or 0.
  const Vec& signs() const { return signs_; }
  // Returns false as follow() does.
  bool go_back_to(const Vec& signs);

  double noise() const { return noise_; }  // In a gradient.

 private:
  struct Change {
    Index position = -1;
    double sign = 0;
  };

  Index known() const override { return tableau_.size(); }
  Change first_change_above(double level) const;
  bool make(Change change);

  Index target_;
  double ridge_;
  const Vec& all_prices_;
  double slack_;
  double noise_;
  SweepTableau tableau_{2};  // Its sides give β, or else the negative gradient, as first − level × second.
  Vec prices_;
  Vec signs_;
  Index changes_ = 0;  // In the last follow().
};

}  // namespace bestlin
