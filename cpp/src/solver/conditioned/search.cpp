// Gradients grow the working set while the supports are still moving. Then the supports' Gram columns show
// every move, and the near misses that restarts need.
#include "solver/conditioned/search.hpp"

#include "solver/conditioned/descent.hpp"
#include "solver/conditioned/outsiders.hpp"
#include "solver/subset/chains.hpp"
#include "solver/subset/gram_cache.hpp"
#include "solver/subset/nominations.hpp"

namespace bestlin {
namespace {

constexpr Index kGradientRounds = 20;
constexpr Index kGradientRoundsInFold = 3;
constexpr Index kConditionedRounds = 200;  // Only a guard.
constexpr Index kNearMisses = 128;
constexpr Index kConditionedPatience = 96;
constexpr double kConditionedWork = 4e9;  // Multiply-adds in restarts: under half a second.
constexpr Index kDeepFactor = 12;

class ConditionedSearch final : public GramSearcher {
 public:
  ConditionedSearch(const Objective& objective, Range targets, std::vector<Task*> tasks,
                    const Settings& settings)
      : GramSearcher(objective, targets, std::move(tasks), settings),
        rules_(objective, *tasks_[0]->traits, settings.monomials),
        states_(tasks_.size()) {
    Index smallest = rules_.units();
    for (Index i = 0; i < count(tasks_); ++i) {
      smallest = std::min(smallest, size_of(i));
      largest_ = std::max(largest_, size_of(i));
    }
    const Index p = objective.features();
    if (p <= std::max<Index>(4 * largest_, 128) || (p <= 600 && volume(objective.row_count(), p, p) <= 2e9))
      set_.add(objective.free_columns());
    Indices start = rules_.completed(tasks_[0]->solution.columns);
    if (start.empty()) start = rules_.first_columns(smallest);
    for (State& state : states_) state.support = start;
    set_.add(start);
    admit(rules_.pulls(correlation(), {}), largest_ + Nominations::quota(largest_));
    is_scouting_ = !set_.is_whole();
    if (is_scouting_ && checks_all()) outsiders_.emplace(rules_, set_);
  }

  std::vector<Probe> solve() override {
    ++round_;
    std::vector<Probe> probes;
    Indices wanted;
    asking_.clear();
    for (Index i = 0, smaller = -1; i < count(tasks_); ++i) {
      if (i > 0 && !same_chain(*tasks_[i - 1], *tasks_[i])) smaller = -1;
      if (is_scouting_ && !is_scout(i, smaller)) continue;
      const bool has_moved = search(i, std::exchange(smaller, i));
      if (is_scouting_ && has_moved) {
        asking_.push_back(i);
        add_gradient_probes(tasks_[i]->solution, probes);
      }
      if (needs_check(i)) wanted = joined(std::move(wanted), states_[i].support);
    }
    gram_.ask(objective(), std::move(wanted), probes);
    return probes;
  }

  void review(Index probe, const Answer& answer) override {
    if (!is_scouting_) return gram_.receive(probe, answer);
    const Index i = asking_[probe];
    Vec pulls = rules_.pulls(answer.values(), states_[i].support);
    for (const Index column : set_.columns()) pulls[rules_.unit_of(column)] = -kInfinity;
    nominations_.add(pulls, 2 * Nominations::quota(size_of(i)), -kInfinity);
  }

  bool conclude() override {
    if (is_scouting_) {
      if (!nominations_.empty()) admit(nominations_.take(), 2 * Nominations::quota(largest_), 0);
      is_scouting_ = !asking_.empty() && round_ < (is_fold() ? kGradientRoundsInFold : kGradientRounds);
      return true;
    }
    const Indices unchecked = where(count(tasks_), [&](Index i) { return needs_check(i); });
    if (unchecked.empty()) return false;
    Indices helpful;
    for (const Index i : unchecked) helpful = joined(std::move(helpful), check(i));
    set_.add(rules_.completed(helpful));
    if (!nominations_.empty()) admit(nominations_.take(), near_misses() + largest_, 0);
    if (++checks_ < settings_.limit(kConditionedRounds)) return true;
    for (const Index i : unchecked) {
      if (!states_[i].is_checked) tasks_[i]->solution.status = Status::stopped;
    }
    return false;
  }

 private:
  struct State {
    Indices support;  // Whole units, even those that a hierarchy holds at zero.
    bool is_started = false;
    bool is_checked = false;
    bool was_restarted = false;
  };

  Index size_of(Index i) const { return std::min(tasks_[i]->traits->count(), rules_.units()); }
  bool is_fold() const { return settings_.effort == Effort::fold; }
  bool checks_all() const { return settings_.effort >= Effort::automatic; }
  bool needs_check(Index i) const {
    return !is_scouting_ && checks_all() && !set_.is_whole() && !states_[i].is_checked;
  }
  Index near_misses() const { return kNearMisses * (settings_.effort == Effort::deep ? 6 : 1); }

  // Doubling sizes of the first ridge want nearly all the columns that the other fits do.
  bool is_scout(Index i, Index last_scout) const {
    return same_chain(*tasks_[0], *tasks_[i]) &&
           (last_scout < 0 || size_of(i) >= 2 * size_of(last_scout) || size_of(i) == largest_);
  }

  void admit(Vec scores, Index quota, double floor = -kInfinity) {
    for (const Index column : set_.columns()) scores[rules_.unit_of(column)] = -kInfinity;
    Indices columns;
    for (const Index unit : highest(scores, quota, floor))
      columns = joined(std::move(columns), rules_.columns_of(unit));
    set_.add(rules_.completed(columns));
  }

  // Improves task i on the working set, and returns whether its support has changed.
  bool search(Index i, Index smaller) {
    State& state = states_[i];
    const bool restarts = checks_all() && !state.was_restarted && (set_.is_whole() || checks_ > 0);
    const bool is_beaten = smaller >= 0 && tasks_[smaller]->solution.value < tasks_[i]->solution.value;
    if (state.is_checked && !restarts && !is_beaten) return false;
    const Pool pool(rules_, set_.columns(), set_.quadratic(), tasks_[i]->ridge);
    const Descent descent(pool, size_of(i), settings_.effort);
    const auto from = [&](Index task) {
      return descent.descend(pool.start_from(pool.units_at(set_.positions_of(states_[task].support))));
    };
    Choice best = from(state.is_started || smaller < 0 ? i : smaller);
    if (smaller >= 0 && tasks_[smaller]->solution.value < best.value - pool.least_gain(best))
      best = from(smaller);
    if (restarts) {
      // The sizes of a path help each other, and share the effort.
      const double effort =
          volume(settings_.effort == Effort::deep ? kDeepFactor : 1) / volume(count(tasks_));
      best = descent.restart(std::move(best),
                             static_cast<Index>(volume(kConditionedPatience) * std::sqrt(effort)),
                             kConditionedWork * effort, settings_.seed);
      state.was_restarted = true;
    }
    Status status = Status::stationary;
    while (checks_all() && !is_scouting_) {
      Descent::Verdict verdict = descent.try_every_move(Outlook(pool, best), best);
      if (verdict.is_sure && !verdict.better) status = Status::swap_optimal;
      if (!verdict.better) break;
      best = descent.descend(std::move(*verdict.better));
    }
    return record(i, pool, std::move(best), status);
  }

  bool record(Index i, const Pool& pool, Choice choice, Status status) {
    State& state = states_[i];
    Solution& solution = tasks_[i]->solution;
    Indices support = pick(set_.columns(), choice.coordinates);
    const bool has_moved = !std::exchange(state.is_started, true) || support != state.support;
    if (has_moved || !state.is_checked) solution.status = status;
    state.is_checked &= !has_moved;
    solution.needs_rows = !is_fold() && (choice.value < 1e6 * Pool::kProximal * choice.beta.squaredNorm() ||
                                         choice.value < 1e6 * pool.quadratic.rounding.value(choice.beta) ||
                                         Outlook(pool, choice).is_blurred());
    solution.value = choice.value - Pool::kProximal * choice.beta.squaredNorm();
    solution.columns = state.support = std::move(support);
    solution.beta = choice.beta;
    solution.iterations = std::min(round_, settings_.limit(round_));
    return has_moved;
  }

  // Returns columns that help.
  Indices check(Index i) {
    State& state = states_[i];
    Outsiders::Findings found =
        outsiders_->check(state.support, gram_.columns(state.support), size_of(i), tasks_[i]->ridge);
    state.is_checked = found.helpful.empty();
    if (!found.is_sure) tasks_[i]->solution.status = Status::stationary;
    if (checks_ == 0 || !state.is_checked) nominations_.add(found.hopes, near_misses(), -kInfinity);
    // Every part of a wide X may have one that helps.
    const Vec hopes = Vec::NullaryExpr(
        count(found.helpful), [&](Index h) { return found.hopes[rules_.unit_of(found.helpful[h])]; });
    return pick(found.helpful, highest(hopes, Nominations::quota(size_of(i)), -kInfinity));
  }

  SupportRules rules_;
  std::vector<State> states_;
  std::optional<Outsiders> outsiders_;
  Index largest_ = 0;
  Index round_ = 0;
  Index checks_ = 0;
  bool is_scouting_;
  Indices asking_;
  Nominations nominations_;
  GramCache gram_{false};
};

}  // namespace

std::unique_ptr<Searcher> make_conditioned_search(const Objective& objective, Range targets,
                                                  std::vector<Task*> tasks, const Settings& settings) {
  return std::make_unique<ConditionedSearch>(objective, targets, std::move(tasks), settings);
}

// The rows correct the coefficients. They do not rank the moves, so only a perfect fit keeps its claim.
void finish_conditioned(const Objective& objective, Range targets, Task& task, const Settings& settings) {
  constexpr int kCorrections = 4;
  Solution& solution = task.solution;
  if (!solution.needs_rows) return;
  WorkingSet set(objective, targets);
  set.add(solution.columns);
  extend_all({&set});
  const SupportRules rules(objective, *task.traits, settings.monomials);
  const Pool pool(rules, set.columns(), set.quadratic(), task.ridge);
  QuadraticProgram program = pool.program(sequence(0, set.size()));
  for (int round = 0;; ++round) {
    const Residual residual = objective.residual(solution.columns, solution.beta, targets.begin);
    const Vec shrunk = pool.extra.cwiseProduct(solution.beta);
    solution.value = residual.rss + shrunk.dot(solution.beta.col(0));
    if (round == kCorrections ||
        program.minimise(solution.beta, pick_rows(residual.descent, solution.columns) - shrunk) !=
            QuadraticProgram::Outcome::solved)
      break;
    solution.beta = program.x();
  }
  if (!objective.rounding(targets).is_perfect(solution.value))
    solution.status = std::max(solution.status, Status::stationary);
}

}  // namespace bestlin
