#pragma once

#include "solver/subset/move_gains.hpp"
#include "solver/subset/tableau.hpp"

namespace bestlin {

// Least squares on whole groups of a working set, for any number of targets. Moves are sweeps of a Tableau,
// and their gains are exact.
class GroupModel final : public SubsetModel {
 public:
  // `groups` lists positions in the working set, and must outlive this.
  GroupModel(const Quadratic& quadratic, double ridge, const Groups& groups, const Indices& start = {});

  const Tableau& tableau() const { return tableau_; }

  const Indices& members() const override { return chosen_; }
  double value() const override { return tableau_.value(); }
  double least_gain() const override { return tableau_.margin(); }
  Scan scan(const MoveRule& rule, const SearchBudget& budget) override;
  bool try_move(const Move& move, const MoveRule& rule) override;
  void finish() override;

 private:
  void add(Index group);
  void remove(Index group);
  Indices weigh_removals(Index limit, Removals& removals);

  Tableau tableau_;
  Indices chosen_;
  CandidateColumns candidates_;
};

// Nearly every exchange that helps removes one of the cheapest groups, and a scan of groups is costly.
SearchBudget group_budget(Effort effort);

}  // namespace bestlin
