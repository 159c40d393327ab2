#include "solver/subset/local_search.hpp"

#include "runtime/parallel.hpp"

namespace bestlin {
namespace {

// Only a guard, for when rounding makes near twins chase each other.
Index most_moves(const SubsetModel& model) { return 100 + 20 * model.size(); }

// A scan is dear, so after one move has helped, those that it has left possible are tried until one fails.
bool try_moves(SubsetModel& model, const std::vector<Move>& moves, const MoveRule& rule, Index refits) {
  bool has_moved = false;
  for (const Move& move : moves) {
    checkpoint();
    if (has_moved && !(move.gain > 0 && rule.admits(model.members(), move))) continue;
    if (model.try_move(move, rule)) {
      has_moved = true;
    } else if (has_moved || --refits <= 0) {
      break;
    }
  }
  return has_moved;
}

}  // namespace

bool SubsetModel::grow(const MoveRule& rule, const SearchBudget& budget) {
  const std::vector<Move> moves = scan(rule, {0, budget.refits, 0, false}).moves;
  return std::any_of(moves.begin(), moves.end(), [&](const Move& move) { return try_move(move, rule); });
}

void ForcibleModel::add_at_random(const MoveRule& rule, Random& random) {
  const Index column_group = random.below(column_groups());
  if (rule.admits(members(), {-1, column_group})) force({}, {column_group});
}

void forward_selection(SubsetModel& model, const MoveRule& rule, const SearchBudget& budget) {
  // Under bounds an addition can push another member out.
  for (Index steps = 0; model.size() < rule.k && steps < most_moves(model) && model.grow(rule, budget);
       ++steps)
    checkpoint();
}

LocalOptimum local_search(SubsetModel& model, const MoveRule& rule, const SearchBudget& budget) {
  LocalOptimum found;
  forward_selection(model, rule, budget);
  for (Index scans = 0; scans < std::min(budget.scans, most_moves(model)); ++scans) {
    const Scan scan = model.scan(rule, budget);
    found = {false, scan.is_close, scan.next_gain};
    if (!try_moves(model, scan.moves, rule, budget.refits) &&
        !try_moves(model, scan.compound_moves, rule, budget.refits)) {
      found.is_proved = scan.is_complete && count(scan.moves) <= budget.refits;
      break;
    }
    forward_selection(model, rule, budget);
  }
  model.finish();
  return found;
}

bool backward_elimination(ForcibleModel& model, const MoveRule& rule, const Indices& spared) {
  while (model.value() < kInfinity) {
    const Indices members = model.members();
    Indices places = where(count(members), [&](Index i) { return rule.is_crowded(members, members[i]); });
    if (places.empty() && count(members) <= rule.k) return true;
    if (places.empty()) places = sequence(0, count(members));
    places = filtered(std::move(places), [&](Index i) {
      return !holds(spared, members[i]) && (rule.relations == nullptr || rule.admits(members, {members[i]}));
    });
    if (places.empty()) break;
    const Vec costs = model.removal_costs();
    const auto is_cheaper = [&](Index a, Index b) { return costs[a] < costs[b]; };
    model.force({members[*std::min_element(places.begin(), places.end(), is_cheaper)]}, {});
  }
  return false;
}

double cost_of_shrinking(Vec costs, Index surplus) {
  if (surplus <= 0) return 0;
  std::nth_element(costs.begin(), costs.begin() + surplus - 1, costs.end());
  return costs.head(surplus).sum();
}

}  // namespace bestlin
