#pragma once

#include "kernels/kernels.hpp"
#include "solver/subset/refit.hpp"

namespace bestlin {

// Least squares on a support, with the state of every other column, so that adding or removing one costs
// O(columns × support) and the effect of any exchange is known without trying it. These are the updates of
// the sweep operator (Goodnight 1979). Subclasses hold the Gram entries.
//
// For a column j outside the support: d is the variance it has left, g its correlation with the residual,
// and a its coefficients on the support. Adding it gains g²/d. Removing member i costs βᵢ²/Hᵢᵢ, and changes
// g by aᵢ βᵢ/Hᵢᵢ and d by aᵢ²/Hᵢᵢ.
class Regressions {
 public:
  const Indices& support() const { return support_; }
  Index size() const { return count(support_); }
  Index columns() const { return variance_.size(); }
  double value() const { return value_; }
  auto beta() const { return beta_.topRows(size()); }
  auto weights() const { return weights_.leftCols(size()); }
  auto inverse() const { return inverse_.topLeftCorner(size(), size()); }
  const Mat& correlation() const { return correlation_; }
  double cost(Index position) const {
    return beta_.row(position).squaredNorm() / inverse_(position, position);
  }

  // The last addition or removal changed the columns' residual covariances by change × changeᵀ ×
  // change_scale.
  const Vec& change() const { return change_; }
  double change_scale() const { return change_scale_; }

 protected:
  // With an empty support.
  Regressions(Mat correlation, Vec variance, double value);

  // Starts afresh. correlation_ and variance_ must be those of an empty support, and `cross` holds the
  // support's Gram columns.
  void regress_on(Indices support, const Refit& refit, const ConstMatRef& cross);
  // change_ must hold each column's covariance with what the support leaves of this one.
  void enter(Index column);
  void leave(Index position);  // The last member takes its place.

  // The error in a column's variance, given those of the columns as they came.
  double error_bound(Index column, const Vec& own) const;
  bool has_drifted() const { return drift_ > kMostDrift; }

  // As in kernels::OddsScan.
  struct OddsLaw {
    double rss;
    double least_rss;
    double base;
    double power;
  };
  // Each column's odds for a member's place, or for a new one if `position` is −1.
  kernels::Odds weigh_place(Index position, const OddsLaw& law, Vec& odds, Vec& coefs);

  Indices support_;
  Mat inverse_;  // H
  Mat weights_;  // a, a row for each column
  Mat beta_;
  Mat correlation_;  // g
  Vec variance_;     // d
  Vec floor_;        // A column needs more variance than this. It is infinite for members.
  double value_;
  double drift_ = 0;  // Rounding errors that the updates have let in, in units of one rounding.
  Vec change_;

 private:
  static constexpr double kMostDrift = 1e6;

  void reserve(Index capacity);
  void apply_change(const Eigen::RowVectorXd& to_correlation, double amplification);

  double change_scale_ = 0;
};

}  // namespace bestlin
