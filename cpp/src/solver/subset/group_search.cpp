// The search for the best k groups. A group is scored as a whole, through the Gram matrix of its own columns,
// since they may help only together. Gradients grow the working set while the supports are still moving; then
// their Gram columns show every exchange.
#include "linalg/groups.hpp"
#include "linalg/products.hpp"
#include "solver/subset/chains.hpp"
#include "solver/subset/gram_cache.hpp"
#include "solver/subset/group_tableau.hpp"
#include "solver/subset/nominations.hpp"
#include "solver/subset/searches.hpp"

namespace bestlin {
namespace {

constexpr Index kGroupRounds = 100;
constexpr Index kGroupRoundsInFold = 3;
constexpr Index kExchangedInFold = 12;  // Larger models rarely gain by it, and a scan of groups is costly.

class GroupSearch final : public GramSearcher {
 public:
  GroupSearch(const Objective& objective, Range targets, std::vector<Task*> tasks, const Settings& settings)
      : GramSearcher(objective, targets, std::move(tasks), settings),
        labels_(*tasks_[0]->traits->groups),
        stages_(tasks_.size(), Stage::gradient) {
    Index largest = 0;
    for (Task* task : tasks_) largest = std::max(largest, std::min(goal_of(*task).k, objective.features()));
    room_ = Nominations::quota(largest);
    if (objective.features() <= std::max<Index>(4 * largest, 128)) {
      set_.add(objective.free_columns());
      return;
    }
    groups_ = free_groups(objective, labels_);
    outside_.blocks = objective.group_grams(groups_);
    outside_.floor = kLeastVariance / Rounding::kGram * set_.blur_of(sequence(0, objective.features()));
    outside_.correlation = correlation();
    for (const Index column : tasks_[0]->solution.columns) set_.add(groups_.of(labels_[column]));
    set_.add_best_groups(addition_gains(groups_, outside_), labels_, largest + room_, 0);
  }

  std::vector<Probe> solve() override {
    search_set();
    const bool in_fold = settings_.effort == Effort::fold;
    const bool is_last =
        set_.is_whole() || round_ >= (in_fold ? kGroupRoundsInFold : settings_.limit(kGroupRounds));
    ++round_;
    std::vector<Probe> probes;
    Indices wanted;
    asking_.clear();
    Index next_size = 1;
    for (Index i = 0; i < count(tasks_); ++i) {
      Solution& solution = tasks_[i]->solution;
      solution.iterations = round_;
      if (is_last && !in_fold && !set_.is_whole() && stages_[i] == Stage::gradient)
        solution.status = Status::stopped;
      // In a fold, sizes that double speak for those between them.
      const bool ends_chain = i + 1 == count(tasks_) || !same_chain(*tasks_[i], *tasks_[i + 1]);
      const bool speaks = !in_fold || ends_chain || goal_of(*tasks_[i]).k >= next_size;
      if (speaks) next_size = ends_chain ? 1 : 2 * goal_of(*tasks_[i]).k;
      if (is_last || !speaks) stages_[i] = Stage::done;
      if (stages_[i] == Stage::exchange) wanted = joined(std::move(wanted), solution.columns);
      if (stages_[i] != Stage::gradient) continue;
      asking_.push_back(tasks_[i]);
      add_gradient_probes(solution, probes);
    }
    gram_.ask(set_.objective(), std::move(wanted), probes);
    return probes;
  }

  void review(Index probe, const Answer& answer) override {
    const Index targets = set_.targets().size();
    if (probe >= count(asking_) * targets) return gram_.receive(probe - count(asking_) * targets, answer);
    const Task& task = *asking_[probe / targets];
    outside_.correlation.col(probe % targets) = answer.values();
    if (probe % targets == targets - 1)
      nominate(addition_gains(groups_, outside_), task,
               std::pow(correlation_noise(set_.quadratic(), task.solution.beta), 2));
  }

  bool conclude() override {
    for (Index i = 0; i < count(tasks_); ++i) {
      if (stages_[i] == Stage::exchange) check(*tasks_[i]);
    }
    if (!nominations_.empty()) set_.add_best_groups(nominations_.take(), labels_, room_, 0);
    bool goes_on = set_.has_pending();
    for (Stage& stage : stages_) {
      if (stage == Stage::gradient)
        stage = checks_all() ? Stage::exchange : Stage::done;
      else if (stage == Stage::exchange && !set_.has_pending())
        stage = Stage::done;
      goes_on |= stage != Stage::done;
    }
    return goes_on;
  }

 private:
  enum class Stage { gradient, exchange, done };

  bool checks_all() const { return settings_.effort >= Effort::automatic; }

  void nominate(Vec scores, const Task& task, double floor) {
    for (const Index column : set_.columns()) scores[labels_[column]] = -kInfinity;
    nominations_.add(scores, Nominations::quota(std::min(goal_of(task).k, scores.size())), floor);
  }

  void search_set() {
    const Indices group_of = number_groups(pick(labels_, set_.columns()));
    const Groups groups(group_of);
    std::optional<GroupTableau> tableau;
    for (Index i = 0; i < count(tasks_); ++i) {
      Task& task = *tasks_[i];
      if (i == 0 || !same_chain(*tasks_[i - 1], task)) tableau.emplace(set_.quadratic(), task.ridge, groups);
      const Index k = std::min(goal_of(task).k, groups.count());
      if (settings_.effort == Effort::fold) {
        tableau->descend(k, k <= kExchangedInFold && task.ridge == tasks_[0]->ridge ? 2 : 0, 2);
      } else {
        if (tasks_.size() == 1) {
          Indices start = pick(group_of, set_.positions_of(task.solution.columns));
          sort_unique(start);
          for (const Index group : start) tableau->add(group);
        }
        tableau->descend(k, 50 + 10 * k, 16);
      }
      if (record(task, tableau->tableau())) stages_[i] = Stage::gradient;
    }
  }

  // Returns whether the task has a new support.
  bool record(Task& task, const Tableau& tableau) const {
    Solution& solution = task.solution;
    const double rounding = tableau.quadratic().rounding.value(tableau.beta());
    const bool in_fold = settings_.effort == Effort::fold;
    // Where rounding hides the values, the larger working set has the benefit of the doubt.
    const bool is_lost = tableau.value() < 1e6 * rounding;
    if (!in_fold && !(tableau.value() < solution.value + (is_lost ? rounding : -rounding))) return false;
    Indices before = std::exchange(solution.columns, pick(set_.columns(), tableau.support()));
    solution.beta = tableau.beta();
    solution.value = tableau.value();
    solution.status = Status::stationary;
    solution.needs_rows =
        !in_fold && (is_lost || tableau.hides_a_column() ||
                     (tableau.size() > 0 && tableau.inverse().diagonal().maxCoeff() > kIllConditioned));
    Indices after = solution.columns;
    sort_unique(before);
    sort_unique(after);
    return round_ == 0 || before != after;
  }

  void check(const Task& task) {
    const Quadratic& quadratic = set_.quadratic();
    const Refit refit(quadratic, task.ridge, set_.positions_of(task.solution.columns));
    const Indices support = pick(set_.columns(), refit.support());
    const Indices all = sequence(0, set_.objective().features());
    const Mat projections = refit.project(cross_block(gram_.columns(support), all));
    const Departures departures(refit.inverse, refit.whitened, Groups(number_groups(pick(labels_, support))));
    Rivals rivals{correlation() - times(projections, refit.whitened), outside_.blocks, outside_.floor,
                  times(projections, departures.directions)};
    for (Index g = 0; g < groups_.count() && task.ridge > 0; ++g)
      groups_.block(rivals.blocks, g).diagonal() += task.ridge * set_.objective().shrinkages(groups_.of(g));
    rivals.regress(groups_, projections);
    const Vec falls = departures.count() < goal_of(task).k || departures.count() == 0
                          ? addition_gains(groups_, rivals)
                          : Vec(exchange_falls(groups_, rivals, departures).rowwise().maxCoeff());
    if (goal_of(task).k > 0) nominate(falls, task, margin_of(quadratic, refit.value, refit.beta));
  }

  const Indices& labels_;
  std::vector<Stage> stages_;
  Groups groups_;
  Rivals outside_;  // All the columns, before any regression.
  Index round_ = 0;
  Index room_ = 0;
  Nominations nominations_;
  std::vector<Task*> asking_;
  GramCache gram_{false};
};

}  // namespace

std::unique_ptr<Searcher> make_group_search(const Objective& objective, Range targets,
                                            std::vector<Task*> tasks, const Settings& settings) {
  return std::make_unique<GroupSearch>(objective, targets, std::move(tasks), settings);
}

}  // namespace bestlin
