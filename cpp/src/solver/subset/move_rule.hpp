#pragma once

#include "linalg/types.hpp"

namespace bestlin {

// An exchange of groups. An addition has no `out`, and a removal no `in`.
struct Move {
  Index out = -1;
  Index in = -1;
  double gain = 0;  // The fall in value that is expected of it.
};

// The side conditions that say which groups may be chosen together.
struct GroupRelations {
  Indices labels;  // Empty if there is no limit for each label.
  Index per_label = 0;
  std::vector<Indices> needs;  // Each group's divisors in a hierarchy, with −1 for one that is not at hand.
};

// Which moves are admissible.
struct MoveRule {
  Index k;
  const GroupRelations* relations = nullptr;
  Indices tabu{};  // These may not enter (Glover 1989).

  bool admits(const Indices& members, const Move& move) const;
  const Indices& needs(Index column_group) const;
  // The members that cannot stay without all of `gone`, after those themselves.
  Indices with_dependants(const Indices& members, const Indices& gone) const;
  // Whether the group's label has more than its share of the members.
  bool is_crowded(const Indices& members, Index column_group) const;
};

Indices after_move(Indices members, const Move& move);

}  // namespace bestlin
