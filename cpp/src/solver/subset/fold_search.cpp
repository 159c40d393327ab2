// The cheaper search for Sparse inside a fold. Each round runs the path afresh on the working set, with a few
// exchanges at each size, and the gradients at some of its sizes bring in new candidates.
#include "solver/subset/chains.hpp"
#include "solver/subset/column_search.hpp"
#include "solver/subset/searches.hpp"
#include "solver/subset/shortlist.hpp"

namespace bestlin {
namespace {

constexpr Index kScoutingRounds = 3;
constexpr Index kScoutingChains = 3;  // Neighbouring ridges want nearly the same columns.
constexpr Index kFewColumns = 64;     // So few that even a fold can afford to search on the rows.
// The share of a loss that another support must come under. Lesser gains mostly fit noise.
constexpr double kClearGain = 0.3;

class FoldSearch final : public GramSearcher {
 public:
  FoldSearch(const Objective& objective, Range targets, std::vector<Task*> tasks, const Settings& settings)
      : GramSearcher(objective, targets, std::move(tasks), settings) {
    Index largest = 0;
    for (Index i = 0; i < count(tasks_); ++i) {
      if (i == 0 || !same_chain(*tasks_[i - 1], *tasks_[i])) chains_.push_back({i, i});
      ++chains_.back().end;
      largest = std::max(largest, std::min(goal_of(*tasks_[i]).k, objective.features()));
    }
    room_ = largest + 48;
    if (objective.features() <= std::max<Index>(4 * largest, 128)) {
      set_.add(objective.free_columns());
    } else {
      set_.add_best(scores_of(correlation().col(0)), largest + Shortlist::quota(largest), 0);
    }
    scouting_rounds_ = set_.is_whole() ? 0 : kScoutingRounds;
  }

  std::vector<Probe> solve() override {
    std::vector<Probe> probes;
    asking_.clear();
    stronger_.clear();
    if (scouting_rounds_ == 0) {
      for (auto chain = chains_.rbegin(); chain != chains_.rend(); ++chain) solve_chain(*chain);
      return probes;
    }
    const Index scouts = std::min(count(chains_), kScoutingChains);
    for (Index s = scouts - 1; s >= 0; --s) {
      const Range chain = chains_[s * (count(chains_) - 1) / std::max<Index>(scouts - 1, 1)];
      solve_chain(chain);
      Index next_size = 1;
      for (Index i = chain.begin; i < chain.end; ++i) {
        if (goal_of(*tasks_[i]).k < next_size && i + 1 < chain.end) continue;
        next_size = 2 * goal_of(*tasks_[i]).k;
        const Solution& solution = tasks_[i]->solution;
        if (std::find(asked_.begin(), asked_.end(), solution.columns) != asked_.end()) continue;
        asked_.push_back(solution.columns);
        asking_.push_back(tasks_[i]);
      }
    }
    // The other folds ask as many.
    const bool is_rough = estimates_pay(4 * count(asking_));
    for (const Task* task : asking_) add_gradient_probes(task->solution, probes, is_rough);
    return probes;
  }

  void review(Index probe, const Answer& answer) override {
    const Task& task = *asking_[probe];
    const Index quota = Shortlist::quota(std::min(goal_of(task).k, objective().features()));
    const double noise = correlation_noise(set_.quadratic(), task.solution.beta);
    Gradient gradient(objective(), answer);
    gradient.sharpen(set_.columns(), quota, noise, goal_of(task).positive);
    was_sketch_wasted_ |= gradient.was_wasted();
    shortlist_.add(scores_of(gradient.values()), quota, noise * noise);
  }

  bool conclude() override {
    if (scouting_rounds_-- == 0) return false;
    if (!shortlist_.empty()) set_.add_best(shortlist_.take(), room_, 0);
    if (!set_.has_pending()) scouting_rounds_ = 0;
    return true;
  }

 private:
  Vec scores_of(const ConstVecRef& gradient) const {
    Vec scores = addition_scores(set_.objective(), gradient, goal_of(*tasks_[0]).positive);
    for (const Index column : set_.columns()) scores[column] = 0;
    return scores;
  }

  // Up the sizes, and back down where the later columns have made the earlier ones idle. That is how the
  // true columns of a large model with little noise come out.
  void solve_chain(Range chain) {
    ColumnModel model(set_.quadratic(), tasks_[chain.begin]->ridge, goal_of(*tasks_[0]).positive);
    for (Index i = chain.begin; i < chain.end; ++i) tasks_[i]->solution.value = kInfinity;
    for (Index i = chain.begin, steps_back = 0; i < chain.end; ++i) {
      search_briefly(model, *tasks_[i]);
      borrow(model, *tasks_[i]);
      if (!record(*tasks_[i], model.tableau()) || i == chain.begin || steps_back > chain.size()) continue;
      const Task& smaller = *tasks_[i - 1];
      if (!would_beat(model, smaller)) continue;
      backward_elimination(model, {goal_of(smaller).k});
      ++steps_back;
      i -= 2;
    }
    stronger_.insert(stronger_.end(), tasks_.begin() + chain.begin, tasks_.begin() + chain.end);
  }

  // Ridge steadies the search, so a stronger one often finds the true columns where a weaker one strays.
  void borrow(ColumnModel& model, const Task& task) const {
    const Solution* best = nullptr;
    double least = 0.9 * model.value();  // Of the others' values under this ridge, short of a refit.
    for (const Task* other : stronger_) {
      if (goal_of(*other).k != goal_of(task).k) continue;
      const Solution& found = other->solution;
      const double squares = set_.objective().shrinkages(found.columns).dot(found.beta.col(0).cwiseAbs2());
      const double value = found.value - (other->ridge - task.ridge) * squares;
      if (value < least) best = &found;
      least = std::min(least, value);
    }
    if (best == nullptr) return;
    ColumnModel trial(set_.quadratic(), task.ridge, goal_of(task).positive, set_.positions_of(best->columns));
    search_briefly(trial, task);
    if (trial.value() < kClearGain * model.value()) model = std::move(trial);
  }

  static void search_briefly(ColumnModel& model, const Task& task) {
    local_search(model, {goal_of(task).k}, brief_budget(goal_of(task).k));
  }

  static bool would_beat(const ColumnModel& model, const Task& smaller) {
    const Tableau& tableau = model.tableau();
    const double likely = tableau.value() +
                          cost_of_shrinking(model.removal_costs(), tableau.size() - goal_of(smaller).k) +
                          tableau.quadratic().rounding.value(tableau.beta());
    return likely < kClearGain * smaller.solution.value;
  }

  // Returns whether it is the best that the task has seen.
  bool record(Task& task, const Tableau& tableau) const {
    Solution& solution = task.solution;
    if (!(tableau.value() < solution.value)) return false;
    solution.columns = pick(set_.columns(), tableau.support());
    solution.beta = tableau.beta();
    solution.value = tableau.value();
    solution.status = Status::stationary;
    solution.needs_rows = set_.is_whole() && set_.size() <= kFewColumns && tableau.hides_a_column();
    return true;
  }

  std::vector<Range> chains_;
  std::vector<const Task*> stronger_;  // Those that this round has solved, which have more ridge.
  Index room_;
  Index scouting_rounds_;
  Shortlist shortlist_;
  std::vector<Task*> asking_;
  std::vector<Indices> asked_;  // A support that has had its say has little more to put forward.
};

}  // namespace

std::unique_ptr<Searcher> make_fold_search(const Objective& objective, Range targets,
                                           std::vector<Task*> tasks, const Settings& settings) {
  return std::make_unique<FoldSearch>(objective, targets, std::move(tasks), settings);
}

}  // namespace bestlin
