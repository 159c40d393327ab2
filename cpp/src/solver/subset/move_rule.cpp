#include "solver/subset/move_rule.hpp"

namespace bestlin {

Indices after_move(Indices members, const Move& move) {
  if (move.out >= 0) members.erase(members.begin() + place_of(members, move.out));
  if (move.in >= 0) members.push_back(move.in);
  return members;
}

bool MoveRule::admits(const Indices& members, const Move& move) const {
  if (move.out >= 0 ? !holds(members, move.out) : count(members) >= k) return false;
  if (holds(members, move.in) || holds(tabu, move.in)) return false;
  if (relations == nullptr) return true;
  const Indices after = after_move(members, move);
  if (move.in >= 0 && is_crowded(after, move.in)) return false;
  const auto is_missing = [&](Index divisor) { return !holds(after, divisor); };
  if (move.in >= 0 && std::any_of(needs(move.in).begin(), needs(move.in).end(), is_missing)) return false;
  return move.out < 0 || std::none_of(
                             after.begin(), after.end(),
                             [&](Index column_group) { return holds(needs(column_group), move.out); });
}

const Indices& MoveRule::needs(Index column_group) const {
  static const Indices none;
  return relations != nullptr ? relations->needs[column_group] : none;
}

Indices MoveRule::with_dependants(const Indices& members, const Indices& gone) const {
  return joined(gone, filtered(members, [&](Index column_group) {
                  const Indices& own = needs(column_group);
                  return !holds(gone, column_group) &&
                         std::find_first_of(own.begin(), own.end(), gone.begin(), gone.end()) != own.end();
                }));
}

bool MoveRule::is_crowded(const Indices& members, Index column_group) const {
  if (relations == nullptr || relations->labels.empty()) return false;
  const auto is_alike = [&](Index member) {
    return relations->labels[member] == relations->labels[column_group];
  };
  return std::count_if(members.begin(), members.end(), is_alike) > relations->per_label;
}

}  // namespace bestlin
