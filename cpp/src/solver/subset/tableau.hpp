#pragma once

#include "solver/subset/refit.hpp"

namespace bestlin {

// Least squares on a support, with the state of every other column of the working set, so that adding or
// removing one costs O(set × support) and the effect of any exchange is known without trying it.
//
// For a column j outside the support: d is the variance it has left, g its correlation with the residual,
// and a its coefficients on the support. Adding it gains g²/d. Removing member i costs βᵢ²/Hᵢᵢ, and changes
// g by aᵢ βᵢ/Hᵢᵢ and d by aᵢ²/Hᵢᵢ.
class Tableau {
 public:
  // In a large support the best exchange among the cheapest members will do, if there is one.
  static constexpr Index kEnoughScanned = 48;

  struct Exchange {
    Index out = -1;  // A position in the support; −1 if no exchange improves.
    Index in = -1;
    double improvement = 0;
    double closeness = 0;  // The largest gain, as a share of the cost that it would have to beat.
  };

  Tableau(const Quadratic& quadratic, double ridge);
  Tableau(const Quadratic& quadratic, double ridge, const Indices& support) : Tableau(quadratic, ridge) {
    if (!support.empty()) reset(support);
  }

  void reset(const Indices& support);
  void add(Index column);
  void remove(Index position);

  const Quadratic& quadratic() const { return *quadratic_; }
  double ridge() const { return ridge_; }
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
  double noise() const { return correlation_noise(*quadratic_, beta()); }
  // Whether more is left of the column than rounding can account for.
  bool can_add(Index column) const {
    return variance_[column] > floor_[column] && variance_[column] > 2 * blur(column);
  }
  // Whether some column fails that test and yet has a real correlation with the residual.
  bool hides_a_column() const;

  // The last add() or remove() changed the columns' residual covariances by change × changeᵀ × change_scale.
  const Vec& change() const { return change_; }
  double change_scale() const { return change_scale_; }

  void ban(Index column) { floor_[column] = kInfinity; }
  void lift_bans();

  // For one target. With `positive`, a column must enter with a positive coefficient.
  Index best_addition(bool positive) const;  // −1 if none gains.
  // It scans the `enough` cheapest members, and with `thorough` goes on until it has found an exchange.
  Exchange best_exchange(bool positive, Index enough = kEnoughScanned, bool thorough = true) const;

 private:
  double blur(Index column) const;  // The error in a column's variance.
  void reserve(Index capacity);
  void apply_change(const Eigen::RowVectorXd& to_correlation, double amplification);

  const Quadratic* quadratic_;
  double ridge_;
  Indices support_;
  Mat inverse_;  // H
  Mat weights_;  // a, a row for each column
  Mat beta_;
  Mat correlation_;  // g
  Vec variance_;     // d
  Vec floor_;        // Infinite for members and banned columns.
  double value_;
  double drift_ = 0;  // Rounding errors that the updates have let in, in units of one rounding.
  Vec change_;
  double change_scale_ = 0;
};

}  // namespace bestlin
