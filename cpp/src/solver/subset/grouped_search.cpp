#include "solver/subset/grouped_search.hpp"

#include "solver/subset/chains.hpp"

namespace bestlin {
namespace {

constexpr Index kGradientRounds = 20;
constexpr Index kGradientRoundsInFold = 3;
constexpr Index kMostChecks = 200;  // Only a guard.

}  // namespace

GroupedSearch::GroupedSearch(const Objective& objective, Range targets, std::vector<Task*> tasks,
                             const Settings& settings, Index breadth, Index near_misses)
    : GramSearcher(objective, targets, std::move(tasks), settings),
      rules_(objective, *tasks_[0]->traits, settings.monomials),
      states_(tasks_.size()),
      breadth_(breadth),
      near_misses_(near_misses),
      requests_(targets.size()) {
  for (Index i = 0; i < count(tasks_); ++i) largest_ = std::max(largest_, size_of(i));
  if (objective.features() <= std::max<Index>(4 * largest_, 128)) set_.add(objective.free_columns());
}

void GroupedSearch::seed() {
  Index smallest = largest_;
  for (Index i = 0; i < count(tasks_); ++i) smallest = std::min(smallest, size_of(i));
  Indices start = rules_.completed(tasks_[0]->solution.columns);
  if (start.empty()) start = rules_.first_columns(smallest);
  for (State& state : states_) state.support = start;
  set_.add(start);
  if (set_.is_whole()) return;
  admit(
      highest(outside_only(scores_of(correlation(), {})), largest_ + Shortlist::quota(largest_), -kInfinity));
  is_scouting_ = !set_.is_whole();
}

std::vector<Probe> GroupedSearch::solve() {
  ++round_;
  std::vector<Probe> probes;
  Indices wanted;
  requests_.clear();
  for (Index i = 0, smaller = -1; i < count(tasks_); ++i) {
    if (i > 0 && !same_chain(*tasks_[i - 1], *tasks_[i])) smaller = -1;
    if (is_scouting_ && !is_scout(i, smaller)) continue;
    improve(i, std::exchange(smaller, i));
    if (std::exchange(states_[i].has_moved, false) && is_scouting_) {
      requests_.add(i);
      add_gradient_probes(tasks_[i]->solution, probes);
    }
    if (needs_check(i)) wanted = joined(std::move(wanted), states_[i].support);
  }
  gram_.ask(objective(), std::move(wanted), probes);
  return probes;
}

void GroupedSearch::review(Index probe, const Answer& answer) {
  if (!is_scouting_) return gram_.receive(probe, answer);
  const std::optional<Index> i = requests_.receive(probe, answer);
  if (!i) return;
  shortlist_.add(outside_only(scores_of(requests_.neg_gradient(), states_[*i].support)),
                 breadth_ * Shortlist::quota(size_of(*i)), -kInfinity);
}

bool GroupedSearch::conclude() {
  if (is_scouting_) {
    if (!shortlist_.empty()) admit(highest(shortlist_.take(), breadth_ * Shortlist::quota(largest_), 0));
    is_scouting_ =
        !requests_.fits().empty() && round_ < (is_fold() ? kGradientRoundsInFold : kGradientRounds);
    return true;
  }
  const Indices unchecked = where(count(tasks_), [&](Index i) { return needs_check(i); });
  if (unchecked.empty()) return false;
  Indices helpful;
  for (const Index i : unchecked) helpful = joined(std::move(helpful), check(i));
  admit(helpful);
  if (!shortlist_.empty()) admit(highest(outside_only(shortlist_.take()), near_misses_ + largest_, 0));
  if (++checks_ < settings_.limit(kMostChecks)) return true;
  for (const Index i : unchecked) {
    if (!states_[i].is_checked) tasks_[i]->solution.status = Status::stopped;
  }
  return false;
}

// Doubling sizes of the first ridge want nearly all the columns that the other fits do.
bool GroupedSearch::is_scout(Index i, Index last_scout) const {
  return same_chain(*tasks_[0], *tasks_[i]) &&
         (last_scout < 0 || size_of(i) >= 2 * size_of(last_scout) || size_of(i) == largest_);
}

bool GroupedSearch::is_settled(Index i, Index smaller) const {
  return states_[i].is_checked &&
         !(smaller >= 0 && tasks_[smaller]->solution.value < tasks_[i]->solution.value);
}

Vec GroupedSearch::outside_only(Vec scores) const {
  for (const Index column : set_.columns()) scores[rules_.column_group_of(column)] = -kInfinity;
  return scores;
}

void GroupedSearch::admit(const Indices& column_groups) {
  Indices columns;
  for (const Index column_group : column_groups)
    columns = joined(std::move(columns), rules_.columns_of(column_group));
  set_.add(rules_.completed(columns));
}

void GroupedSearch::record(Index i, const Indices& positions, const Mat& beta, double value, bool is_proved) {
  State& state = states_[i];
  Solution& solution = tasks_[i]->solution;
  solution.columns = pick(set_.columns(), positions);
  state.has_moved = !std::exchange(state.is_started, true) ||
                    rules_.completed(solution.columns) != rules_.completed(state.support);
  if (state.has_moved || !state.is_checked)
    solution.status = is_proved && wants_proof() ? Status::swap_optimal : Status::stationary;
  state.is_checked &= !state.has_moved;
  state.support = solution.columns;
  solution.beta = beta;
  solution.value = value;
  solution.iterations = std::min(round_, settings_.limit(round_));
}

// Returns groups that help.
Indices GroupedSearch::check(Index i) {
  State& state = states_[i];
  const OutsideGains found = check_outside(i);
  state.is_checked = found.helpful.empty();
  if (!found.is_proved) tasks_[i]->solution.status = Status::stationary;
  if (checks_ == 0 || !state.is_checked) shortlist_.add(found.gains, near_misses_, -kInfinity);
  // Every part of a wide X may have one that helps.
  return pick(found.helpful,
              highest(pick_rows(found.gains, found.helpful), Shortlist::quota(size_of(i)), -kInfinity));
}

}  // namespace bestlin
