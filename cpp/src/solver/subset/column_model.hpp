#pragma once

#include "solver/subset/subset_model.hpp"
#include "solver/subset/tableau.hpp"

namespace bestlin {

struct SubsetGoal {
  Index k;
  bool positive;
};

// An exchange that gains this share of what it costs marks a rugged problem, where restarts pay.
constexpr double kClose = 0.75;

// Least squares on single columns of a working set. Moves are sweeps of a Tableau, and their gains are exact.
class ColumnModel final : public ForcibleModel {
 public:
  ColumnModel(const Quadratic& quadratic, double ridge, bool positive, const Indices& support = {});

  const Tableau& tableau() const { return tableau_; }
  // Draws a column for a member's place, with odds that are a negative power of the value that it gives.
  void redraw(Index position, double power, Random& random);

  const Indices& members() const override { return tableau_.support(); }
  Index column_groups() const override { return tableau_.columns(); }
  double value() const override { return tableau_.value(); }
  double least_gain() const override { return tableau_.margin(); }
  Vec removal_costs() const override;

  Scan scan(const MoveRule& rule, const SearchBudget& budget) override;
  bool try_move(const Move& move, const MoveRule& rule) override;
  bool grow(const MoveRule& rule, const SearchBudget& budget) override;
  void force(const Indices& leaving, const Indices& entering) override;
  void finish() override;
  bool refresh() override;

 private:
  Vec feasible_point() const;
  void restore_positivity(Vec from);

  Tableau tableau_;
  bool positive_;
};

}  // namespace bestlin
