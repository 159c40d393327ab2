#include "solver/subset/restarts.hpp"

namespace bestlin {

bool Perturbation::operator()(ForcibleModel& model, MoveRule rule, const SearchBudget& budget,
                              Random& random) const {
  const Index many = std::min(rule.k, 2 + random.below(std::min(rule.k / 2 + 1, spread)));
  Indices members = model.members();
  if (may_grow && random.below(3) == 0) {
    const MoveRule wider{rule.k + many, rule.relations};
    model.add_at_random(wider, random);
    // Backward elimination would most often just undo the additions, so the first is spared.
    const Indices spared =
        filtered(model.members(), [&](Index column_group) { return !holds(members, column_group); });
    for (Index added = 1; added < many; ++added) model.add_at_random(wider, random);
    return backward_elimination(model, rule, spared);
  }
  while (count(rule.tabu) < many && !members.empty()) {
    std::swap(members[random.below(count(members))], members.back());
    rule.tabu.push_back(members.back());
    members.pop_back();
  }
  model.force(rule.with_dependants(members, rule.tabu), {});
  model.add_at_random(rule, random);
  // A total may need several of the places filled before there is any fit.
  for (Index draws = 8 * rule.k; draws > 0 && !(model.value() < kInfinity); --draws)
    model.add_at_random(rule, random);
  if (!(model.value() < kInfinity)) return false;
  if (searches_without) {
    local_search(model, rule, budget);
  } else {
    forward_selection(model, rule, budget);
  }
  return true;
}

}  // namespace bestlin
