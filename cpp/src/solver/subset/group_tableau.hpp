#pragma once

#include "solver/subset/group_moves.hpp"
#include "solver/subset/tableau.hpp"

namespace bestlin {

// A Tableau whose moves are whole groups, each scored by its exact gain.
class GroupTableau {
 public:
  // `groups` lists positions in the working set, and must outlive this.
  GroupTableau(const Quadratic& quadratic, double ridge, const Groups& groups);

  const Tableau& tableau() const { return tableau_; }

  void add(Index group);
  // Fills, then makes up to `moves` exchanges, each time trying the `tried` cheapest groups.
  void descend(Index k, Index moves, Index tried);

 private:
  void fill(Index k);
  void remove(Index group);
  void follow_change();
  void refresh_rivals();
  Indices weigh_departures(Index limit, Departures& departures);

  Tableau tableau_;
  const Groups* groups_;
  Indices chosen_;
  Rivals rivals_;
};

}  // namespace bestlin
