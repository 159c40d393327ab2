// What each addition, removal and exchange of a group gains on a quadratic, from its minimum on the support.
// Regressions gives the formula for single columns; this is the same for groups, and for several targets.
#pragma once

#include "linalg/groups.hpp"
#include "solver/subset/subset_model.hpp"

namespace bestlin {

// Where the coefficients of some groups lie, if they follow each other from `first` on, `width` for each
// column.
Groups runs_of(const Groups& all, const Indices& column_groups, Index width = 1, Index first = 0);

// Without one of its members the fit loses some directions of its span, and what y has along them.
struct Removals {
  Removals() = default;
  // With RᵀR the support's Gram matrix, `whitener` is R⁻ᵀ. `members` lists each one's rows of `beta`.
  Removals(const Mat& whitener, const Mat& beta, const Groups& members);

  Index count() const { return bestlin::count(starts) - 1; }
  Vec costs() const;

  Indices starts{0};  // Where each member's directions begin.
  Mat directions;     // On the support's orthonormal basis, a column each.
  Mat lost;           // directions × targets
};

// The columns that could enter, a row each, after regression on the support.
struct CandidateColumns {
  // Takes each group's block from a matrix.
  void set_blocks(const ConstMatRef& gram);
  // Adds scale × change × changeᵀ to them.
  void update_blocks(const ConstVecRef& change, double scale);
  // Takes what the support explains out of them, given the columns' coordinates on its basis, and sets
  // `leverage`.
  void regress(const Mat& projections, const Removals& removals);
  // Calls visit(column, its entry on the blocks' diagonal).
  template <class Visit>
  void for_each_variance(const Visit& visit) {
    for (Index g = 0; g < column_groups->count(); ++g) {
      for (Index a = 0; a < column_groups->size(g); ++a)
        visit(column_groups->members[column_groups->starts[g] + a], column_groups->block(blocks, g)(a, a));
    }
  }

  Vec addition_gains() const;
  // Whether a group has a direction with too little variance to score, and yet a correlation above `noise`.
  bool hides_a_gain(double noise) const;

  const Groups* column_groups = nullptr;
  Mat correlation{};      // With the residual.
  Vec blocks{};           // The covariances within each group, packed.
  Vec floor{};            // A column needs more variance than this to count.
  bool positive = false;  // For single columns: whether they must enter with a positive coefficient.
  Mat leverage{};         // Coordinates along the removals' directions.
  // Bounds, or empty. A group of several columns is scored without them, which can only overstate its gain.
  Vec lower{};
  Vec upper{};
  // If given, one over each column's whole variance. Then only the most promising groups are scored.
  Vec screen{};
};

struct MoveGains {
  // `leaving` names the group of each removal.
  MoveGains(const CandidateColumns& candidates, const Removals& removals, Indices given_leaving);

  // For each group, the gain of its best move.
  Vec best_of_each(bool has_room) const;
  // Up to `limit` admissible moves that gain more than `bar`. It is complete if there are no others.
  Scan best_moves(const Indices& members, const MoveRule& rule, Index limit, double bar) const;

  Indices leaving;
  Vec costs;
  Vec additions;
  Mat entries;  // groups × leaving: the gain of an addition after that removal.
};

}  // namespace bestlin
