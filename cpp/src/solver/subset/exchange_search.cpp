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
constexpr double kWorthShrinking = 0.98;

// How many columns join the working set at a time.
Index quota_for(Index k) { return std::max<Index>(std::min(k, 48 + k / 4), 32); }

enum class Stage { gradient, exchange, done };

// One task's way to its support.
struct Progress {
  Progress(Task* of, const Objective& objective, const Settings& settings)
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

  ColumnModel model(const WorkingSet& set) const {
    return {set.quadratic(), task->ridge, goal.positive, support};
  }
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
      largest = std::max(largest, progress_.emplace_back(task, objective, settings).goal.k);
      set_.add(task->solution.columns);
      progress_.back().support = set_.positions_of(task->solution.columns);
    }
    if (objective.features() <= std::max<Index>(2 * quota_for(largest), 128)) {
      set_.add(objective.free_columns());
      return;
    }
    // In a path the smaller sizes lead the way.
    if (progress_.size() == 1) growth_ = Growth(largest, count(progress_[0].support));
    if (growth_.is_growing()) largest = growth_.size();
    set_.add_best(scores_of(correlation().col(0)), largest + quota_for(largest), 0);
  }

  std::vector<Probe> solve() override {
    if (std::exchange(asks_again_, false)) return choose_probes();
    is_staged_round_ = growth_.is_growing();
    if (is_staged_round_) return grow(progress_[0]);
    std::optional<ColumnModel>
        warm_start;  // The answer to the task before, if it has just changed, or a first try.
    if (!first_try_.empty())
      warm_start.emplace(set_.quadratic(), tasks_[0]->ridge, progress_[0].goal.positive,
                         std::exchange(first_try_, {}));
    for (Index i = 0; i < count(progress_); ++i) {
      if (i > 0 && !same_chain(*tasks_[i - 1], *tasks_[i])) warm_start.reset();
      improve(progress_[i], warm_start);
    }
    for (Index i = count(progress_) - 1; i > 0; --i) pass_down(i);
    return choose_probes();
  }

  void review(Index probe, const Answer& answer) override {
    if (probe >= count(asking_))
      return (is_rough_ ? rough_gram_ : gram_).receive(probe - count(asking_), answer);
    Progress& progress = *asking_[probe];
    if (is_staged_round_) {
      add_by_gradient(answer, 3 * (growth_.size() - count(progress.support)), 0);
    } else if (progress.stage == Stage::gradient) {
      follow_gradient(progress, answer);
    } else {
      rough_gradient_ = answer;
    }
  }

  bool conclude() override {
    for (Progress& progress : progress_) {
      if (progress.stage == Stage::exchange) check(progress);
    }
    return std::any_of(progress_.begin(), progress_.end(),
                       [](const Progress& progress) { return progress.stage != Stage::done; });
  }

 private:
  Index rounds_left(const Progress& progress) const {
    return settings_.limit(kRounds) - progress.task->solution.iterations;
  }

  Vec scores_of(const ConstVecRef& gradient) const {
    return addition_scores(set_.objective(), gradient, progress_[0].goal.positive);
  }

  Index add_by_gradient(const Answer& answer, Index quota, double floor) {
    Gradient gradient(objective(), answer);
    gradient.sharpen(set_.columns(), quota, std::sqrt(floor), progress_[0].goal.positive);
    was_sketch_wasted_ |= gradient.was_wasted();
    return set_.add_best(scores_of(gradient.values()), quota, floor);
  }

  std::vector<Probe> grow(Progress& progress) {
    ColumnModel model = progress.model(set_);
    local_search(model, {growth_.size()});
    progress.adopt(set_, model.members());
    if (model.size() >= growth_.size() && rounds_left(progress) > 0) {
      growth_.advance(set_.quadratic());
    } else {
      growth_.skip_to_end();
    }
    asking_ = {&progress};
    std::vector<Probe> probes;
    add_gradient_probes(progress.task->solution, probes, estimates_pay(1));
    return probes;
  }

  // Searches the working set from the task's own support and from the warm start, and leaves the better in
  // `best`.
  void improve(Progress& progress, std::optional<ColumnModel>& best) {
    const bool was_done = progress.stage == Stage::done;
    if (best) local_search(*best, {progress.goal.k});
    if (was_done && !(best && best->value() < progress.refit->value)) return best.reset();
    if (!best || (!was_done && !progress.support.empty())) {
      ColumnModel own = progress.model(set_);
      local_search(own, {progress.goal.k});
      if (!best || own.value() <= best->value()) best = std::move(own);
    }
    if (set_.is_whole()) {
      search_whole_set(*best, progress.goal.k, settings_.effort, progress.restarts.random());
    } else {
      progress.restarts.run_due(*best, progress.goal.k);
    }
    const bool moved = progress.adopt(set_, best->members());
    if (!moved) best.reset();
    if (progress.goal.k == 0) {
      progress.finish(set_, Status::swap_optimal);
    } else if (settings_.effort == Effort::fast && (set_.is_whole() || !moved)) {
      progress.finish(set_, Status::stationary);
    } else if (set_.is_whole()) {
      progress.finish(set_, Status::swap_optimal,
                      may_improve(set_.quadratic(), *progress.refit, progress.task->ridge, progress.goal));
    } else if (rounds_left(progress) < 0) {
      progress.finish(set_, Status::stopped);
    } else if (was_done) {
      progress.stage = Stage::gradient;
    }
  }

  // Columns that help only together can turn up in a larger model, and leave most of its members idle.
  void pass_down(Index from) {
    const Progress& larger = progress_[from];
    const Progress& smaller = progress_[from - 1];
    const Index surplus = count(larger.support) - smaller.goal.k;
    if (!same_chain(*smaller.task, *larger.task) || surplus <= 0 || smaller.goal.k == 0) return;
    const double likely = larger.refit->value + cost_of_shrinking(larger.refit->removal_costs(), surplus) +
                          set_.quadratic().rounding.value(larger.refit->beta);
    if (!(likely < kWorthShrinking * smaller.refit->value)) return;
    std::optional<ColumnModel> shrunk = larger.model(set_);
    backward_elimination(*shrunk, {smaller.goal.k});
    if (!(shrunk->value() < kWorthShrinking * smaller.refit->value)) return;
    for (Index i = from - 1; shrunk && i < count(progress_) && same_chain(*smaller.task, *tasks_[i]); ++i)
      improve(progress_[i], shrunk);
  }

  // Gram columns tell more than a gradient, and are worth their cost once few members are still changing.
  std::vector<Probe> choose_probes() {
    Indices moving;
    Index searching = 0;
    for (const Progress& progress : progress_) {
      if (progress.stage != Stage::gradient) continue;
      moving = joined(std::move(moving), progress.newcomers);
      ++searching;
    }
    sort_unique(moving);
    const bool by_gradient =
        settings_.effort == Effort::fast || count(moving) > std::max(kCheapGramColumns, 4 * searching);
    std::vector<Probe> probes;
    Indices members;
    asking_.clear();
    // The sizes of a path share their exact Gram columns. With room left, every column is in doubt.
    is_rough_ = progress_.size() == 1 && progress_[0].is_full() && estimates_pay(1);
    for (Progress& progress : progress_) {
      if (progress.stage == Stage::gradient && !by_gradient) progress.stage = Stage::exchange;
      if (progress.stage == Stage::exchange)
        members = joined(std::move(members), progress.task->solution.columns);
      const bool needs_estimate = progress.stage == Stage::exchange && is_rough_ && !progress.is_settled();
      if (progress.stage != Stage::gradient && !needs_estimate) continue;
      asking_.push_back(&progress);
      add_gradient_probes(progress.task->solution, probes, is_rough_);
    }
    (is_rough_ ? rough_gram_ : gram_).ask(objective(), std::move(members), probes);
    return probes;
  }

  void follow_gradient(Progress& progress, const Answer& gradient) {
    // The gradient understates a column's gain, so columns that come well short are worth a look.
    double floor = std::pow(correlation_noise(set_.quadratic(), progress.refit->beta), 2);
    if (progress.is_full()) floor += 0.2 * progress.refit->removal_costs().minCoeff();
    const Index added = add_by_gradient(gradient, quota_for(progress.goal.k), floor);
    if (added == 0 && settings_.effort == Effort::fast && progress_.size() == 1)
      progress.finish(set_, Status::stationary);
  }

  void check(Progress& progress) {
    if (progress.is_settled()) return progress.finish(set_, Status::swap_optimal);
    const Indices& members = progress.task->solution.columns;
    // Where a member is plainly idle, nearly every column would have to be weighed against it.
    if (progress_.size() == 1 && progress.is_full() && !progress.newcomers.empty() &&
        add_by_own_gradient(progress, quota_for(progress.goal.k),
                            kPlainGain * progress.refit->removal_costs().minCoeff()) > 0)
      return;
    std::optional<ExchangeCheck> checked =
        is_rough_ ? check_exchanges(set_, *progress.refit, progress.task->ridge, progress.goal,
                                    rough_gradient_, rough_gram_.answers(members))
                  : check_exchanges(set_, *progress.refit, progress.task->ridge, progress.goal,
                                    gram_.columns(members));
    if (!checked) {
      was_sketch_wasted_ = asks_again_ = true;
      rough_gram_ = GramCache(true);
      return;
    }
    ExchangeCheck& found = *checked;
    const Index quota = quota_for(progress.goal.k);
    if (found.improves) {
      // If the improving columns are in the set already, positivity or rounding has ruled their moves out.
      if (progress.newcomers.empty() && best_is_inside(found.scores))
        return progress.finish(set_, Status::stationary, true);
      // Columns that fall far short of an exchange would only slow the next solve.
      set_.add_best(std::move(found.scores), quota,
                    progress.is_full() ? 0.5 * progress.refit->removal_costs().minCoeff() : 0.0);
      return;
    }
    const bool is_close = found.closeness >= kClose;
    if (is_close && rounds_left(progress) > 0 &&
        growth_.wants_second_try(set_.quadratic(), *progress.refit)) {
      growth_.begin_second_try();
      first_try_ = std::exchange(progress.support, {});
      progress.stage = Stage::gradient;
      return;
    }
    const Index pool = progress.restarts.next_pool(!std::exchange(progress.is_checked, true), is_close,
                                                   progress.goal.k, [&] { return progress.model(set_); });
    if (pool == 0) return progress.finish(set_, Status::swap_optimal);
    // The near misses come first, and the gradient fills the pool up.
    Index room = std::max(pool - set_.size(), quota);
    room -= set_.add_best(std::move(found.scores), room, 0);
    add_by_own_gradient(progress, room, 0);
  }

  // By the gradient that came with the Gram columns.
  Index add_by_own_gradient(const Progress& progress, Index quota, double floor) {
    if (is_rough_) return add_by_gradient(rough_gradient_, quota, floor);
    const auto columns = gram_.columns(progress.task->solution.columns);
    return set_.add_best(
        scores_of(gradient_from(set_, *progress.refit, columns, {0, objective().features()})), quota, floor);
  }

  bool best_is_inside(const Vec& scores) const {
    Index best = 0;
    scores.maxCoeff(&best);
    return set_.contains(best) && set_.positions_of({best})[0] < set_.quadratic().gram.rows();
  }

  std::vector<Progress> progress_;
  Growth growth_;
  bool is_staged_round_ = false;   // Whether this round's gradient is for the next stage.
  Indices first_try_;              // Kept while the model is built a second time.
  std::vector<Progress*> asking_;  // The round's probes are their gradients, and then the cache's.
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
