#include "solver/subset/moves.hpp"

#include <atomic>

#include "runtime/parallel.hpp"
#include "solver/subset/annealing.hpp"

namespace bestlin {
namespace {

constexpr Index kTinySet = 64;  // Here restarts cost too little to ask whether they will pay.

// Lawson and Hanson's inner loop: walk from the feasible `from` towards the unconstrained fit, and drop each
// member that reaches zero. The value never rises above that of `from`.
void restore_positivity(Tableau& tableau, Vec from) {
  while (true) {
    Index blocking = -1;
    double step = kInfinity;
    for (Index i = 0; i < tableau.size(); ++i) {
      const double to = tableau.beta()(i, 0);
      if (to > 0) continue;
      const double here = from[tableau.support()[i]];
      const double reach = here > 0 ? here / (here - to) : 0.0;
      if (reach < step) {
        step = reach;
        blocking = i;
      }
    }
    if (blocking < 0) return;
    for (Index i = 0; i < tableau.size(); ++i) {
      double& here = from[tableau.support()[i]];
      here += step * (tableau.beta()(i, 0) - here);
    }
    tableau.remove(blocking);
  }
}

Vec current_point(const Tableau& tableau) {
  return spread_rows(tableau.beta(), tableau.support(), tableau.columns());
}

// Removes the member at `out`, if there is one, and adds `in`. Under positivity the move may not pay after
// all; then it is undone and the column is banned.
void move(Tableau& tableau, Index out, Index in, bool positive) {
  const Indices before = positive ? tableau.support() : Indices();
  const Vec from = positive ? current_point(tableau) : Vec();
  const double value = tableau.value();
  if (out >= 0) tableau.remove(out);
  if (tableau.can_add(in)) tableau.add(in);
  if (!positive || (tableau.beta().array() > 0).all()) return;
  restore_positivity(tableau, from);
  if (tableau.value() < value - least_improvement(value, 0, tableau.noise())) return;
  tableau.reset(before);
  tableau.ban(in);
}

// Where y is fitted exactly, members that are not needed have coefficients of rounding noise.
void drop_idle_members(Tableau& tableau) {
  for (Index i = tableau.size() - 1; i >= 0; --i) {
    if (i < tableau.size() && tableau.cost(i) <= std::pow(tableau.noise(), 2)) tableau.remove(i);
  }
}

struct Outcome {
  bool has_strayed = false;
  std::optional<Tableau> record;
};

Outcome try_once(const Tableau& start, SubsetGoal goal, Random random) {
  Tableau trial = start;
  const Index dropped = std::min(goal.k, 2 + random.below(std::min<Index>(goal.k / 2 + 1, 10)));
  for (Index i = 0; i < dropped && trial.size() > 0; ++i) {
    const Index position = random.below(trial.size());
    const Index column = trial.support()[position];
    trial.remove(position);
    trial.ban(column);
  }
  const Index newcomer = random.below(trial.columns());
  if (trial.can_add(newcomer)) trial.add(newcomer);
  fill(trial, goal);
  trial.lift_bans();
  descend(trial, goal);

  Outcome outcome{std::abs(trial.value() - start.value()) > start.margin(), std::nullopt};
  if (sets_a_record(trial, start, goal)) outcome.record = std::move(trial);
  return outcome;
}

}  // namespace

bool sets_a_record(Tableau& trial, const Tableau& best, SubsetGoal goal) {
  const double bar = best.value() - best.margin();
  if (!(trial.value() < bar)) return false;
  trial.reset(Indices(trial.support()));
  descend(trial, goal);
  return trial.value() < bar;
}

double cost_of_shrinking(Vec costs, Index surplus) {
  if (surplus <= 0) return 0;
  std::nth_element(costs.begin(), costs.begin() + surplus - 1, costs.end());
  return costs.head(surplus).sum();
}

void fill(Tableau& tableau, SubsetGoal goal) {
  if (goal.positive) restore_positivity(tableau, current_point(tableau).cwiseMax(0.0));
  for (Index tries = 4 * tableau.columns(); tableau.size() < goal.k && tries > 0; --tries) {
    const Index column = tableau.best_addition(goal.positive);
    if (column < 0) return;
    move(tableau, -1, column, goal.positive);
  }
}

double descend(Tableau& tableau, SubsetGoal goal) {
  // The limit only matters if rounding makes near twins chase each other.
  Tableau::Exchange exchange;
  for (Index tries = 100 + 20 * std::min(goal.k, tableau.columns()); tries > 0; --tries) {
    fill(tableau, goal);
    exchange = tableau.best_exchange(goal.positive);
    if (exchange.out < 0) break;
    move(tableau, exchange.out, exchange.in, goal.positive);
  }
  drop_idle_members(tableau);
  tableau.lift_bans();
  return exchange.closeness;
}

// Each try has its own seed, and starts from the best of the tries before it. Several run at once on the
// guess that none will set a record, and those after one that does run again. So threads do not change the
// result.
Index restart(Tableau& tableau, SubsetGoal goal, Index tries, Random& random) {
  std::vector<std::uint64_t> seeds(tries);
  for (std::uint64_t& seed : seeds) seed = random.below(Index{1} << 62);
  Index strays = 0;
  for (Index first = 0;
       first < tries && tableau.size() == goal.k && goal.k > 1 && tableau.value() > tableau.margin();) {
    std::vector<Outcome> outcomes(tries - first);
    std::atomic<Index> first_record{count(outcomes)};
    parallel_for(count(outcomes), volume(100, tableau.columns(), goal.k, count(outcomes)), [&](Index i) {
      if (i > first_record) return;
      outcomes[i] = try_once(tableau, goal, Random(seeds[first + i]));
      for (Index seen = first_record;
           outcomes[i].record && i < seen && !first_record.compare_exchange_weak(seen, i);) {
      }
    });
    const Index used = std::min(first_record + 1, count(outcomes));
    for (Index i = 0; i < used; ++i) strays += outcomes[i].has_strayed ? 1 : 0;
    if (outcomes[used - 1].record) tableau = std::move(*outcomes[used - 1].record);
    first += used;
  }
  return strays;
}

void descend_briefly(Tableau& tableau, SubsetGoal goal) {
  // Nearly every exchange that helps removes one of the cheapest members. In a large model one column more or
  // less hardly moves the score.
  constexpr Index kScanned = 8;
  constexpr Index kTries = 8;
  constexpr Index kLargestExchanged = 32;
  // An exchange that gains less of the loss mostly fits noise, and makes the scores less steady.
  constexpr double kLeastShare = 0.1;
  fill(tableau, goal);
  for (Index tries = 0; tries < kTries && goal.k <= kLargestExchanged; ++tries) {
    const Tableau::Exchange exchange = tableau.best_exchange(goal.positive, kScanned, false);
    if (exchange.out < 0 || exchange.improvement < kLeastShare * tableau.value()) break;
    move(tableau, exchange.out, exchange.in, goal.positive);
    fill(tableau, goal);
  }
  drop_idle_members(tableau);
  tableau.lift_bans();
}

void shrink(Tableau& tableau, SubsetGoal goal) {
  while (tableau.size() > goal.k) {
    Index cheapest = 0;
    for (Index i = 1; i < tableau.size(); ++i)
      cheapest = tableau.cost(i) < tableau.cost(cheapest) ? i : cheapest;
    const Vec from = goal.positive ? current_point(tableau) : Vec();
    tableau.remove(cheapest);
    if (goal.positive) restore_positivity(tableau, from);
  }
}

void search_deeply(Tableau& tableau, SubsetGoal goal, Random& random) {
  restart(tableau, goal, kDeepRestarts, random);
  anneal(tableau, goal, random);
}

void search_whole_set(Tableau& tableau, SubsetGoal goal, Effort effort, Random& random) {
  if (effort == Effort::fold) return descend_briefly(tableau, goal);
  const double closeness = descend(tableau, goal);
  if (effort == Effort::fast) return;
  if (closeness >= kClose || tableau.columns() <= kTinySet) restart(tableau, goal, kRestarts, random);
  if (effort == Effort::deep) search_deeply(tableau, goal, random);
}

}  // namespace bestlin
