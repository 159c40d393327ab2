#include "solver/subset/annealing.hpp"

#include "linalg/ranking.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {
namespace {

constexpr Index kWalks = 16;
constexpr double kWalkBudget = 2e8;  // Multiply-adds.
constexpr double kMostDraws = 3000;
// In each cycle the power rises from this share of the natural one to all of it.
constexpr double kHottest = 0.25;
constexpr Index kSweepsPerCycle = 12;

// The power of the RSS at which the best of all the outside columns is about as likely as the rest together.
double natural_power(const Tableau& tableau) {
  const Index column = tableau.best_addition(false);
  if (column < 0) return 0;
  Tableau larger = tableau;
  larger.add(column);
  const double gain = std::log(tableau.value() / std::max(larger.value(), 1e-12 * tableau.value()));
  return gain > 1e-12 ? std::log(volume(tableau.columns())) / gain : 0.0;
}

Tableau best_of_walk(const Tableau& start, SubsetGoal goal, double power, Index sweeps, Random random) {
  Tableau best = start;
  Tableau walker = start;
  Vec odds(start.columns());
  for (Index sweep = 0; sweep < sweeps; ++sweep) {
    const double cooled = volume(sweep % kSweepsPerCycle) / volume(kSweepsPerCycle - 1);
    for (Index draw = 0; draw < goal.k && walker.size() > 0; ++draw) {
      const Index position = random.below(walker.size());
      const double sum = walker.odds_for(position, power * (kHottest + (1 - kHottest) * cooled), odds);
      const Index column = passing(odds, sum * random.uniform());
      if (column == walker.support()[position]) continue;
      walker.remove(position);
      if (walker.can_add(column)) walker.add(column);
    }
    if (cooled < 1) continue;
    descend(walker, goal);
    if (sets_a_record(walker, best, goal)) best = walker;
  }
  return best;
}

}  // namespace

void anneal(Tableau& tableau, SubsetGoal goal, Random& random) {
  if (tableau.size() < goal.k || goal.k < 2 || !(tableau.value() > tableau.margin())) return;
  const double power = natural_power(tableau);
  const double draws = std::min(kMostDraws, kWalkBudget / volume(tableau.columns(), goal.k + 4));
  const auto sweeps = static_cast<Index>(draws) / goal.k;
  if (power == 0 || sweeps < kSweepsPerCycle) return;
  std::vector<std::optional<Tableau>> found(kWalks);
  Indices seeds(kWalks);
  for (Index& seed : seeds) seed = random.below(Index{1} << 62);
  parallel_for(kWalks, kWalkBudget,
               [&](Index w) { found[w] = best_of_walk(tableau, goal, power, sweeps, Random(seeds[w])); });
  for (std::optional<Tableau>& one : found) {
    if (one->value() < tableau.value() - tableau.margin()) tableau = std::move(*one);
  }
}

}  // namespace bestlin
