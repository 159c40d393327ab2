// The search for the best k columns. Gradients grow the working set while a support is still moving. Then its
// Gram columns show every exchange exactly, and choose a pool for restarts.
#include <iterator>
#include <utility>

#include "solver/subset/chains.hpp"
#include "solver/subset/exchange_check.hpp"
#include "solver/subset/gram_cache.hpp"
#include "solver/subset/growth.hpp"
#include "solver/subset/restart_policy.hpp"
#include "solver/subset/searches.hpp"

namespace bestlin {
namespace {

constexpr Index kRounds = 200;
constexpr Index kCheapGramColumns = 20;  // A pass with this many vectors costs about two plain ones.
constexpr double kPlainGain = 2;  // A column that gains this many times a member's cost will replace it.
constexpr double kWorthARetreat = 0.98;

// How many columns join the working set at a time.
Index quota_for(Index k) { return std::max<Index>(std::min(k, 48 + k / 4), 32); }

enum class Stage { gradient, exchange, done };

// One task's way to its support.
struct Climb {
  Climb(Task* of, const Objective& objective, const Settings& settings)
      : task(of),
        goal{std::min(goal_of(*of).k, objective.features()), goal_of(*of).positive},
        restarts(goal.k, objective, settings) {}

  // Returns whether the support differs from the last.
  bool adopt(const WorkingSet& set, const Indices& found) {
    Indices before = support;
    Indices after = found;
    sort_unique(before);
    sort_unique(after);
    newcomers.clear();
    std::set_difference(after.begin(), after.end(), before.begin(), before.end(),
                        std::back_inserter(newcomers));
    Solution& solution = task->solution;
    ++solution.iterations;
    if (refit && before == after) return false;
    refit.emplace(set.quadratic(), task->ridge, found);
    support = refit->support();
    is_checked = false;
    solution.columns = pick(set.columns(), support);
    solution.beta = refit->beta;
    solution.value = refit->value;
    return true;
  }

  void finish(const WorkingSet& set, Status status, bool is_in_doubt = false) {
    task->solution.status = status;
    task->solution.needs_rows = is_in_doubt || is_beyond_gram(set.quadratic(), *refit);
    stage = Stage::done;
  }

  Tableau tableau(const WorkingSet& set) const { return {set.quadratic(), task->ridge, support}; }
  bool is_full() const { return count(support) == goal.k; }
  bool is_settled() const { return is_checked && !restarts.may_deepen(); }

  Task* task;
  SubsetGoal goal;
  RestartPolicy restarts;
  Stage stage = Stage::gradient;
  Indices support;    // Positions in the working set.
  Indices newcomers;  // Those that the last round brought in.
  std::optional<Refit> refit;
  bool is_checked = false;  // Whether no exchange improves on this very support.
};

class ExchangeSearch final : public GramSearcher {
 public:
  ExchangeSearch(const Objective& objective, Range targets, std::vector<Task*> tasks,
                 const Settings& settings)
      : GramSearcher(objective, targets, std::move(tasks), settings) {
    Index largest = 0;
    for (Task* task : tasks_) {
      largest = std::max(largest, climbs_.emplace_back(task, objective, settings).goal.k);
      set_.add(task->solution.columns);
      climbs_.back().support = set_.positions_of(task->solution.columns);
    }
    if (objective.features() <= std::max<Index>(2 * quota_for(largest), 128)) {
      set_.add(objective.free_columns());
      return;
    }
    // In a path the smaller sizes lead the way.
    if (climbs_.size() == 1) growth_ = Growth(largest, count(climbs_[0].support));
    if (growth_.is_growing()) largest = growth_.size();
    set_.add_best(scores_of(correlation().col(0)), largest + quota_for(largest), 0);
  }

  std::vector<Probe> solve() override {
    if (std::exchange(asks_again_, false)) return choose_probes();
    is_staged_round_ = growth_.is_growing();
    if (is_staged_round_) return grow(climbs_[0]);
    std::optional<Tableau> rival;  // The answer to the task before, if it has just changed, or a first try.
    if (!first_try_.empty()) rival.emplace(set_.quadratic(), tasks_[0]->ridge, std::exchange(first_try_, {}));
    for (Index i = 0; i < count(climbs_); ++i) {
      if (i > 0 && !same_chain(*tasks_[i - 1], *tasks_[i])) rival.reset();
      improve(climbs_[i], rival);
    }
    for (Index i = count(climbs_) - 1; i > 0; --i) retreat(i);
    return choose_probes();
  }

  void review(Index probe, const Answer& answer) override {
    if (probe >= count(asking_))
      return (is_rough_ ? rough_gram_ : gram_).receive(probe - count(asking_), answer);
    Climb& climb = *asking_[probe];
    if (is_staged_round_) {
      add_by_gradient(answer, 3 * (growth_.size() - count(climb.support)), 0);
    } else if (climb.stage == Stage::gradient) {
      follow_gradient(climb, answer);
    } else {
      rough_gradient_ = answer;
    }
  }

  bool conclude() override {
    for (Climb& climb : climbs_) {
      if (climb.stage == Stage::exchange) check(climb);
    }
    return std::any_of(climbs_.begin(), climbs_.end(),
                       [](const Climb& climb) { return climb.stage != Stage::done; });
  }

 private:
  Index rounds_left(const Climb& climb) const {
    return settings_.limit(kRounds) - climb.task->solution.iterations;
  }

  Vec scores_of(const ConstVecRef& gradient) const {
    return addition_scores(set_.objective(), gradient, climbs_[0].goal.positive);
  }

  Index add_by_gradient(const Answer& answer, Index quota, double floor) {
    Gradient gradient(objective(), answer);
    gradient.sharpen(set_.columns(), quota, std::sqrt(floor), climbs_[0].goal.positive);
    was_sketch_wasted_ |= gradient.was_wasted();
    return set_.add_best(scores_of(gradient.values()), quota, floor);
  }

  std::vector<Probe> grow(Climb& climb) {
    Tableau tableau = climb.tableau(set_);
    descend(tableau, {growth_.size(), climb.goal.positive});
    climb.adopt(set_, tableau.support());
    if (tableau.size() >= growth_.size() && rounds_left(climb) > 0) {
      growth_.advance(set_.quadratic());
    } else {
      growth_.skip_to_end();
    }
    asking_ = {&climb};
    std::vector<Probe> probes;
    add_gradient_probes(climb.task->solution, probes, estimates_pay(1));
    return probes;
  }

  // Searches the working set from the task's own support and from the rival's, and leaves the better in
  // `best`.
  void improve(Climb& climb, std::optional<Tableau>& best) {
    const bool was_done = climb.stage == Stage::done;
    if (best) descend(*best, climb.goal);
    if (was_done && !(best && best->value() < climb.refit->value)) return best.reset();
    if (!best || (!was_done && !climb.support.empty())) {
      Tableau own = climb.tableau(set_);
      descend(own, climb.goal);
      if (!best || own.value() <= best->value()) best = std::move(own);
    }
    if (set_.is_whole()) {
      search_whole_set(*best, climb.goal, settings_.effort, climb.restarts.random());
    } else {
      climb.restarts.run_due(*best, climb.goal);
    }
    const bool moved = climb.adopt(set_, best->support());
    if (!moved) best.reset();
    if (climb.goal.k == 0) {
      climb.finish(set_, Status::swap_optimal);
    } else if (settings_.effort == Effort::fast && (set_.is_whole() || !moved)) {
      climb.finish(set_, Status::stationary);
    } else if (set_.is_whole()) {
      climb.finish(set_, Status::swap_optimal,
                   may_improve(set_.quadratic(), *climb.refit, climb.task->ridge, climb.goal));
    } else if (rounds_left(climb) < 0) {
      climb.finish(set_, Status::stopped);
    } else if (was_done) {
      climb.stage = Stage::gradient;
    }
  }

  // Columns that help only together can turn up in a larger model, and leave most of its members idle.
  void retreat(Index from) {
    const Climb& larger = climbs_[from];
    const Climb& smaller = climbs_[from - 1];
    const Index surplus = count(larger.support) - smaller.goal.k;
    if (!same_chain(*smaller.task, *larger.task) || surplus <= 0 || smaller.goal.k == 0) return;
    const double likely = larger.refit->value + cost_of_shrinking(larger.refit->removal_costs(), surplus) +
                          set_.quadratic().rounding.value(larger.refit->beta);
    if (!(likely < kWorthARetreat * smaller.refit->value)) return;
    std::optional<Tableau> shrunk = larger.tableau(set_);
    shrink(*shrunk, smaller.goal);
    if (!(shrunk->value() < kWorthARetreat * smaller.refit->value)) return;
    for (Index i = from - 1; shrunk && i < count(climbs_) && same_chain(*smaller.task, *tasks_[i]); ++i)
      improve(climbs_[i], shrunk);
  }

  // Gram columns tell more than a gradient, and are worth their cost once few members are still changing.
  std::vector<Probe> choose_probes() {
    Indices moving;
    Index searching = 0;
    for (const Climb& climb : climbs_) {
      if (climb.stage != Stage::gradient) continue;
      moving = joined(std::move(moving), climb.newcomers);
      ++searching;
    }
    sort_unique(moving);
    const bool by_gradient =
        settings_.effort == Effort::fast || count(moving) > std::max(kCheapGramColumns, 4 * searching);
    std::vector<Probe> probes;
    Indices members;
    asking_.clear();
    // The sizes of a path share their exact Gram columns. With room left, every column is in doubt.
    is_rough_ = climbs_.size() == 1 && climbs_[0].is_full() && estimates_pay(1);
    for (Climb& climb : climbs_) {
      if (climb.stage == Stage::gradient && !by_gradient) climb.stage = Stage::exchange;
      if (climb.stage == Stage::exchange) members = joined(std::move(members), climb.task->solution.columns);
      const bool needs_estimate = climb.stage == Stage::exchange && is_rough_ && !climb.is_settled();
      if (climb.stage != Stage::gradient && !needs_estimate) continue;
      asking_.push_back(&climb);
      add_gradient_probes(climb.task->solution, probes, is_rough_);
    }
    (is_rough_ ? rough_gram_ : gram_).ask(objective(), std::move(members), probes);
    return probes;
  }

  void follow_gradient(Climb& climb, const Answer& gradient) {
    // The gradient understates a column's gain, so columns that come well short are worth a look.
    double floor = std::pow(correlation_noise(set_.quadratic(), climb.refit->beta), 2);
    if (climb.is_full()) floor += 0.2 * climb.refit->removal_costs().minCoeff();
    const Index added = add_by_gradient(gradient, quota_for(climb.goal.k), floor);
    if (added == 0 && settings_.effort == Effort::fast && climbs_.size() == 1)
      climb.finish(set_, Status::stationary);
  }

  void check(Climb& climb) {
    if (climb.is_settled()) return climb.finish(set_, Status::swap_optimal);
    const Indices& members = climb.task->solution.columns;
    // Where a member is plainly idle, nearly every column would have to be weighed against it.
    if (climbs_.size() == 1 && climb.is_full() && !climb.newcomers.empty() &&
        add_by_own_gradient(climb, quota_for(climb.goal.k),
                            kPlainGain * climb.refit->removal_costs().minCoeff()) > 0)
      return;
    std::optional<ExchangeCheck> checked =
        is_rough_
            ? check_exchanges(set_, *climb.refit, climb.task->ridge, climb.goal, rough_gradient_,
                              rough_gram_.answers(members))
            : check_exchanges(set_, *climb.refit, climb.task->ridge, climb.goal, gram_.columns(members));
    if (!checked) {
      was_sketch_wasted_ = asks_again_ = true;
      rough_gram_ = GramCache(true);
      return;
    }
    ExchangeCheck& found = *checked;
    const Index quota = quota_for(climb.goal.k);
    if (found.improves) {
      // If the improving columns are in the set already, positivity or rounding has ruled their moves out.
      if (climb.newcomers.empty() && best_is_inside(found.scores))
        return climb.finish(set_, Status::stationary, true);
      // Columns that fall far short of an exchange would only slow the next solve.
      set_.add_best(std::move(found.scores), quota,
                    climb.is_full() ? 0.5 * climb.refit->removal_costs().minCoeff() : 0.0);
      return;
    }
    const bool is_close = found.closeness >= kClose;
    if (is_close && rounds_left(climb) > 0 && growth_.wants_second_try(set_.quadratic(), *climb.refit)) {
      growth_.begin_second_try();
      first_try_ = std::exchange(climb.support, {});
      climb.stage = Stage::gradient;
      return;
    }
    const Index pool = climb.restarts.next_pool(!std::exchange(climb.is_checked, true), is_close, climb.goal,
                                                [&] { return climb.tableau(set_); });
    if (pool == 0) return climb.finish(set_, Status::swap_optimal);
    // The close rivals come first, and the gradient fills the pool up.
    Index room = std::max(pool - set_.size(), quota);
    room -= set_.add_best(std::move(found.scores), room, 0);
    add_by_own_gradient(climb, room, 0);
  }

  // By the gradient that came with the Gram columns.
  Index add_by_own_gradient(const Climb& climb, Index quota, double floor) {
    if (is_rough_) return add_by_gradient(rough_gradient_, quota, floor);
    const auto columns = gram_.columns(climb.task->solution.columns);
    return set_.add_best(scores_of(gradient_from(set_, *climb.refit, columns, {0, objective().features()})),
                         quota, floor);
  }

  bool best_is_inside(const Vec& scores) const {
    Index best = 0;
    scores.maxCoeff(&best);
    return set_.contains(best) && set_.positions_of({best})[0] < set_.quadratic().gram.rows();
  }

  std::vector<Climb> climbs_;
  Growth growth_;
  bool is_staged_round_ = false;  // Whether this round's gradient is for the next stage.
  Indices first_try_;             // Kept while the model is built a second time.
  std::vector<Climb*> asking_;    // The round's probes are their gradients, and then the cache's.
  GramCache gram_{false};
  GramCache rough_gram_{true};
  Answer rough_gradient_{};
  bool is_rough_ = false;    // Whether this round asks for estimates.
  bool asks_again_ = false;  // Whether the last round's left too much in doubt.
};

}  // namespace

std::unique_ptr<Searcher> make_exchange_search(const Objective& objective, Range targets,
                                               std::vector<Task*> tasks, const Settings& settings) {
  return std::make_unique<ExchangeSearch>(objective, targets, std::move(tasks), settings);
}

}  // namespace bestlin
