// The working-set method for convex sets: solve on the set, then add the columns that the duality gap blames.
#include <utility>

#include "linalg/groups.hpp"
#include "linalg/products.hpp"
#include "runtime/thresholds.hpp"
#include "solver/convex/methods.hpp"
#include "solver/convex/searches.hpp"

namespace bestlin {
namespace {

constexpr Index kFirstColumns = 128;
constexpr Index kCrowdedAtOnce = 2;
constexpr double kRoughTolerance = 1e-4;  // Enough while the working set is still far from complete.

// Each round solves the open tasks again, which on a long path soon costs more than a small Gram matrix.
bool holds_all_at_once(const Objective& objective, Index tasks) {
  const Index p = objective.features();
  return p <= threshold(2 * kFirstColumns, 4) ||
         (tasks >= 8 && p <= 1500 && volume(objective.row_count(), p, p) <= 1e9);
}

class FaceSearch final : public GramSearcher {
 public:
  FaceSearch(const Objective& objective, Range targets, std::vector<Task*> tasks, const Settings& settings)
      : GramSearcher(objective, targets, std::move(tasks), settings),
        states_(tasks_.size()),
        scale_(objective.scales()) {
    groups_ = tasks_[0]->traits->groups;
    const std::vector<double>* weights = tasks_[0]->traits->weights;
    largest_unit_ = scale_.maxCoeff();
    if (weights != nullptr && !weights->empty())
      largest_unit_ /= std::max(*std::min_element(weights->begin(), weights->end()), 1e-100);
    if (holds_all_at_once(objective, count(tasks_))) {
      set_.add(objective.free_columns());
      return;
    }
    const Solution& start = tasks_[0]->solution;
    if (groups_ == nullptr) {
      set_.add(start.columns);
    } else if (!start.columns.empty()) {
      offer(group_norms(spread_rows(start.beta, start.columns, objective.features()), *groups_),
            objective.features(), 0);
    }
    offer(pulls_of(*tasks_[0]->traits, correlation(), scale_), threshold(kFirstColumns, 2), -kInfinity);
  }

  std::vector<Probe> solve() override {
    std::vector<Probe> probes;
    asking_.clear();
    // Once a solution fills much of the set, larger ones wait: they would only ask for the wrong columns.
    Index crowded = 0;
    for (Index i = 0; i < count(tasks_) && crowded < kCrowdedAtOnce; ++i) {
      if (states_[i].done) continue;
      Task& task = *tasks_[i];
      const Smooth loss(set_, set_.targets(), task.ridge);
      Budget budget(settings_);
      budget.limit -= task.solution.iterations;
      states_[i].rough &= !set_.is_whole();
      if (states_[i].rough) budget.tol = std::max(budget.tol, kRoughTolerance);
      const bool follows = !states_[i].started && i > 0 && tasks_[i - 1]->ridge == task.ridge;
      if (task.ridge != std::exchange(face_ridge_, task.ridge)) face_ = {};
      minimise(loss, *task.constraint, loss.start_of(follows ? tasks_[i - 1]->solution : task.solution),
               budget, task.solution, &face_);
      states_[i].started = true;
      states_[i].done = set_.is_whole();
      if (states_[i].done) continue;
      if (3 * count(task.solution.columns) > set_.size()) ++crowded;
      asking_.push_back(i);
    }
    const Traits& traits = *tasks_[0]->traits;
    const bool is_rough = traits.is_lasso() && estimates_pay(count(asking_));
    for (const Index i : asking_) add_gradient_probes(tasks_[i]->solution, probes, is_rough);
    solved_columns_ = set_.columns();
    return probes;
  }

  void review(Index probe, const Answer& answer) override {
    const Index targets = set_.targets().size();
    descent_.resize(scale_.size(), targets);
    descent_.col(probe % targets) = answer.values();
    estimate_.reset();
    if (!answer.is_exact()) estimate_.emplace(objective(), answer);
    if (probe % targets == targets - 1)
      judge(*tasks_[asking_[probe / targets]], states_[asking_[probe / targets]]);
  }

  bool conclude() override {
    return std::any_of(states_.begin(), states_.end(), [](const State& state) { return !state.done; });
  }

 private:
  struct State {
    bool started = false;
    bool rough = false;
    bool done = false;
  };

  Index offer(Vec scores, Index columns, double floor) {
    if (groups_ == nullptr) return set_.add_best(std::move(scores), columns, floor);
    const Index quota = std::max<Index>(columns * scores.size() / scale_.size(), 4);
    return set_.add_best_groups(std::move(scores), *groups_, quota, floor) * columns / quota;
  }

  void fill_in_from_gram(const Solution& solution) {
    Vec inside = set_.quadratic().correlation;
    add_columns(set_.quadratic().gram, set_.positions_of(solution.columns), -solution.beta.col(0), inside);
    for (Index i = 0; i < inside.size(); ++i) descent_(solved_columns_[i]) = inside[i];
  }

  // Where the scores are estimates, makes the `wanted` highest of the outside columns' exact.
  void sharpen(Vec& scores, const Traits& traits, Index wanted, double floor, double noise) {
    if (!estimate_) return;
    if (units_.size() == 0) units_ = pulls_of(traits, Vec::Ones(scale_.size()), scale_);
    for (const Index j : estimate_->sharpen(solved_columns_, wanted, floor, false, units_, noise))
      scores[j] = std::max(std::abs(estimate_->values()[j]) - noise, 0.0) * units_[j];
    was_sketch_wasted_ |= estimate_->was_wasted();
  }

  void judge(Task& task, State& state) {
    const Traits& traits = *task.traits;
    Solution& solution = task.solution;
    const Rounding& rounding = set_.quadratic().rounding;
    const double noise = 2 * rounding.correlation(solution.beta);
    if (estimate_) fill_in_from_gram(solution);
    for (Index i = 0; i < count(solution.columns); ++i) {
      const Index j = solution.columns[i];
      descent_.row(j) -= task.ridge * set_.objective().shrinkage(j) * solution.beta.row(i);
    }
    // The gap on all columns exceeds the gap on the set by what the best outside column offers over the best
    // inside.
    const bool is_box = traits.size_kind == Size::none;
    const Indices inside = traits.units_of(solved_columns_);
    Vec scores = pulls_of(traits, denoised(traits, descent_, noise), scale_);
    for (const Index j : set_.objective().kept()) {
      if (groups_ == nullptr) scores[j] = -kInfinity;
    }
    double level = is_box ? 0.0 : level_among(traits, scores, inside);
    if (traits.penalty != nullptr) level = traits.penalty->alpha() * objective().penalty_unit();
    for (const Index place : inside) scores[place] = -kInfinity;
    sharpen(scores, traits, 1, level, noise);
    const double excess = std::max(scores.maxCoeff() - level, 0.0);
    const double loss = (std::max(solution.value, 0.0) + rounding.value(solution.beta)) / 2;
    // A penalty holds the minimum's norm below loss / level.
    const double reach = traits.penalty != nullptr ? loss / level : traits.size;
    const double outside =
        is_box || !(reach < kInfinity) ? loss : reach * (excess + 2 * noise * largest_unit_);
    solution.gap = std::min(solution.gap.value_or(loss) + outside, loss);

    const bool closes_gap =
        *solution.gap <= settings_.tol * (solution.value - rounding.value(solution.beta)) / 2;
    const bool is_complete = excess == 0 && !state.rough;
    state.done = closes_gap || is_complete || solution.iterations >= Budget(settings_).limit;
    if (closes_gap || !is_complete) solution.status = closes_gap ? Status::optimal : Status::stopped;
    if (state.done) return;
    // Columns just under the level will often cross it after the next solve.
    const Index added = set_.size() - count(solved_columns_);  // For the tasks before.
    const Index used = count(solution.columns);
    const Index quota =
        std::max<Index>(std::min(used, kFirstColumns + used / 3) - added, added > 0 ? 16 : 48);
    sharpen(scores, traits, quota + added, 0.9 * level, noise);
    const Index violators = (scores.array() > level).count();
    state.rough = offer(std::move(scores), quota, level - 0.1 * std::abs(level)) >= quota && violators > 0 &&
                  count(solution.columns) > kFirstColumns / 2;
  }

  std::vector<State> states_;
  Vec scale_;
  double largest_unit_ = 0;  // Of the pull of a unit of gradient.
  const Indices* groups_ = nullptr;
  Indices asking_;
  Indices solved_columns_;
  Mat descent_;
  std::optional<Gradient> estimate_;
  Vec units_;      // The pull of a unit of gradient.
  Cholesky face_;  // Of the last solution. The next has nearly the same nonzeros.
  double face_ridge_ = 0;
};

}  // namespace

std::unique_ptr<Searcher> make_face_search(const Objective& objective, Range targets,
                                           std::vector<Task*> tasks, const Settings& settings) {
  return std::make_unique<FaceSearch>(objective, targets, std::move(tasks), settings);
}

}  // namespace bestlin
