#pragma once

#include "solver/subset/regressions.hpp"

namespace bestlin {

// The regressions of a working set, and the best moves among them.
class Tableau : public Regressions {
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
  double noise() const { return correlation_noise(*quadratic_, beta()); }
  double margin() const { return margin_of(*quadratic_, value(), beta()); }
  // Whether more is left of the column than rounding can account for.
  bool can_add(Index column) const {
    return variance_[column] > floor_[column] && variance_[column] > 2 * error_bound(column);
  }
  // Whether some column fails that test and yet has a real correlation with the residual.
  bool hides_a_column() const;

  void ban(Index column) { floor_[column] = kInfinity; }
  void lift_ban(Index outsider) { floor_[outsider] = kLeastVariance; }
  void lift_bans();

  // For one target. With `positive`, a column must enter with a positive coefficient.
  Index best_addition(bool positive) const;  // −1 if none gains.
  // It scans the `enough` cheapest members, and with `thorough` goes on until it has found an exchange.
  Exchange best_exchange(bool positive, Index enough = kEnoughScanned, bool thorough = true) const;
  // Each column's odds for a member's place, as a negative power of the value. Returns their sum.
  double odds_for(Index position, double power, Vec& odds);

 private:
  double error_bound(Index column) const { return Regressions::error_bound(column, quadratic_->error_bound); }

  const Quadratic* quadratic_;
  double ridge_;
};

}  // namespace bestlin
