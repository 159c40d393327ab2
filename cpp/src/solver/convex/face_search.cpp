// Least squares on a sparse convex set: solve on the Gram matrix, then add the columns that the duality gap
// blames.
#include <utility>

#include "linalg/groups.hpp"
#include "linalg/products.hpp"
#include "runtime/thresholds.hpp"
#include "solver/convex/convex_search.hpp"
#include "solver/convex/kkt.hpp"
#include "solver/convex/methods.hpp"
#include "solver/convex/searches.hpp"

namespace bestlin {
namespace {

constexpr Index kFirstColumns = 128;      // Their Gram matrix costs about as much as a few passes.
constexpr double kRoughTolerance = 1e-4;  // Enough while the working set is still far from complete.

// Each round solves the open tasks again, which on a long path soon costs more than a small Gram matrix.
bool holds_all_at_once(const Objective& objective, Index tasks) {
  const Index p = objective.features();
  return p <= threshold(2 * kFirstColumns, 4) ||
         (tasks >= 8 && p <= 1500 && size_product(objective.row_count(), p, p) <= 1e9);
}

class FaceSearch final : public ConvexSearch<GramSearcher> {
 public:
  FaceSearch(const Objective& objective, Range targets, std::vector<Task*> tasks, const Settings& settings)
      : ConvexSearch(count(tasks), targets.size(), kCrowdedFits, objective, targets, std::move(tasks),
                     settings),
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
      set_.add_best_column_groups(
          group_norms(spread_rows(start.beta, start.columns, objective.features()), *groups_), groups_,
          objective.features(), 0);
    }
    set_.add_best_column_groups(dual_norms(*tasks_[0]->traits, correlation(), scale_), groups_,
                                threshold(kFirstColumns, 2), -kInfinity);
  }

 private:
  struct State {
    bool started = false;
    bool rough = false;
  };

  void begin_round() override { solved_columns_ = set_.columns(); }

  Outcome solve_on_set(Index i) override {
    Task& task = *tasks_[i];
    const Smooth loss(set_, set_.targets(), task.ridge);
    Budget budget(settings_);
    budget.limit -= task.solution.iterations;
    states_[i].rough &= !set_.is_whole();
    if (states_[i].rough) budget.tol = std::max(budget.tol, kRoughTolerance);
    const bool follows = !states_[i].started && i > 0 && tasks_[i - 1]->ridge == task.ridge;
    if (task.ridge != std::exchange(face_ridge_, task.ridge)) face_ = {};
    minimise(loss, *task.traits, loss.start_of(follows ? tasks_[i - 1]->solution : task.solution), budget,
             task.solution, &face_);
    states_[i].started = true;
    if (set_.is_whole()) return Outcome::settled;
    return 3 * count(task.solution.columns) > set_.size() ? Outcome::crowded : Outcome::unchecked;
  }

  void add_probes(Index i, std::vector<Probe>& probes) override {
    add_gradient_probes(tasks_[i]->solution, probes,
                        tasks_[0]->traits->is_lasso() && estimates_pay(count(unchecked())));
  }

  void fill_in_from_gram(const Solution& solution, Mat& neg_gradient) const {
    Vec inside = set_.quadratic().correlation;
    add_columns(set_.quadratic().gram, set_.positions_of(solution.columns), -solution.beta.col(0), inside);
    for (Index i = 0; i < inside.size(); ++i) neg_gradient(solved_columns_[i]) = inside[i];
  }

  // Where the scores are estimates, makes the `wanted` highest of the outside columns' exact.
  void sharpen(Vec& scores, const Traits& traits, Index wanted, double floor, double noise) {
    if (!estimate_) return;
    if (units_.size() == 0) units_ = dual_norms(traits, Vec::Ones(scale_.size()), scale_);
    for (const Index j : estimate_->sharpen(solved_columns_, wanted, floor, false, units_, noise))
      scores[j] = std::max(std::abs(estimate_->values()[j]) - noise, 0.0) * units_[j];
    was_sketch_wasted_ |= estimate_->was_wasted();
  }

  bool check(Index i, Mat& neg_gradient, const Answer& last) override {
    const Traits& traits = *tasks_[i]->traits;
    Solution& solution = tasks_[i]->solution;
    const double noise = 2 * set_.quadratic().rounding.correlation(solution.beta);
    estimate_.reset();
    if (!last.is_exact()) {
      estimate_.emplace(objective(), last);
      fill_in_from_gram(solution, neg_gradient);
    }
    for (Index m = 0; m < count(solution.columns); ++m) {
      const Index j = solution.columns[m];
      neg_gradient.row(j) -= tasks_[i]->ridge * objective().shrinkage(j) * solution.beta.row(m);
    }
    KktCheck kkt(traits, neg_gradient, scale_, solved_columns_, objective().kept(), noise,
                 traits.rate(objective().penalty_unit()));
    sharpen(kkt.scores, traits, 1, kkt.multiplier, noise);
    const bool is_complete = !kkt.is_violated() && !states_[i].rough;
    const bool is_within_tolerance = closes_gap(*tasks_[i], kkt, noise);
    if (is_within_tolerance || !is_complete)
      solution.status = is_within_tolerance ? Status::optimal : Status::stopped;
    if (is_within_tolerance || is_complete || solution.iterations >= Budget(settings_).limit) return false;
    admit(i, std::move(kkt), noise);
    return true;
  }

  // The gap on all columns exceeds the gap on the set by what the best outside column offers over the best
  // inside.
  bool closes_gap(const Task& task, const KktCheck& kkt, double noise) const {
    const Traits& traits = *task.traits;
    const Solution& solution = task.solution;
    const double rounding = set_.quadratic().rounding.value(solution.beta);
    const double excess = std::max(kkt.scores.maxCoeff() - kkt.multiplier, 0.0);
    const double loss = (std::max(solution.value, 0.0) + rounding) / 2;
    // A penalty holds the minimum's norm below loss / multiplier.
    const double reach = traits.penalty != nullptr ? loss / kkt.multiplier : traits.size;
    const double outside = traits.size_kind == Size::none || !(reach < kInfinity)
                               ? loss
                               : reach * (excess + 2 * noise * largest_unit_);
    return std::min(solution.gap.value_or(loss) + outside, loss) <=
           settings_.tol * (solution.value - rounding) / 2;
  }

  void admit(Index i, KktCheck kkt, double noise) {
    const Index added = set_.size() - count(solved_columns_);  // For the tasks before.
    const Index used = count(tasks_[i]->solution.columns);
    const Index quota =
        std::max<Index>(std::min(used, kFirstColumns + used / 3) - added, added > 0 ? 16 : 48);
    const double floor = kkt.near(0.1);
    sharpen(kkt.scores, *tasks_[i]->traits, quota + added, floor, noise);
    const bool is_violated = kkt.is_violated();
    const bool is_full = set_.add_best_column_groups(std::move(kkt.scores), groups_, quota, floor) >= quota;
    states_[i].rough = is_full && is_violated && used > kFirstColumns / 2;
  }

  std::vector<State> states_;
  Vec scale_;
  double largest_unit_ = 0;  // The largest dual norm of a unit of gradient.
  const Indices* groups_ = nullptr;
  Indices solved_columns_;
  std::optional<Gradient> estimate_;
  Vec units_;      // Each column's dual norm for a unit of gradient.
  Cholesky face_;  // Of the last solution. The next has nearly the same nonzeros.
  double face_ridge_ = 0;
};

}  // namespace

std::unique_ptr<Searcher> make_face_search(const Objective& objective, Range targets,
                                           std::vector<Task*> tasks, const Settings& settings) {
  return std::make_unique<FaceSearch>(objective, targets, std::move(tasks), settings);
}

}  // namespace bestlin
