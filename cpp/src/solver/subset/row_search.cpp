// Finishes a subset search on the rows, where the Gram matrix was too coarse for it. A QrModel holds a
// few columns, and a pass with an orthonormal basis of its support finds the others that may help.
#include "linalg/groups.hpp"
#include "linalg/products.hpp"
#include "linalg/ranking.hpp"
#include "solver/subset/chains.hpp"
#include "solver/subset/qr_model.hpp"
#include "solver/subset/searches.hpp"

namespace bestlin {
namespace {

constexpr Index kAllAtOnce = 64;  // So few columns are factored together.
constexpr Index kSuspectsAtOnce = 64;
constexpr Index kRowRounds = 30;

class RowSearch {
 public:
  RowSearch(const Objective& objective, Range targets, Task& task)
      : objective_(objective),
        targets_(targets),
        task_(task),
        labels_(task.traits->groups != nullptr ? *task.traits->groups : sequence(0, objective.features())),
        groups_(free_groups(objective, labels_)) {}

  // Returns whether no move helps. Without `checks_all`, only the columns at hand are tried.
  bool run(bool checks_all) {
    Indices held = objective_.features() <= kAllAtOnce ? labels_ : pick(labels_, task_.solution.columns);
    Indices checked{-1};
    for (Index round = 0; round < kRowRounds; ++round) {
      sort_unique(held);
      const Indices columns = groups_.of(held);
      QrModel model(
          with_ridge(objective_.factor(columns, targets_), task_.ridge * objective_.shrinkages(columns)),
          objective_.errors(columns), number_groups(pick(labels_, columns)), objective_.rounding(targets_));
      Solution& solution = task_.solution;
      sort_unique(solution.columns);
      const auto is_member = [&](Index i) {
        return std::binary_search(solution.columns.begin(), solution.columns.end(), columns[i]);
      };
      // Within a group, gains still come from a Gram matrix, and so rule nothing out.
      const bool is_settled = model.search_from(where(count(columns), is_member), goal_of(task_)) &&
                              (model.is_exact() || groups_.packed_size() == count(groups_.members));
      solution.columns = pick(columns, model.support());
      solution.beta = model.beta();
      solution.value = model.value();
      if (model.is_exact() || count(columns) == count(groups_.members)) return is_settled;
      if (!checks_all) return false;
      Indices support = solution.columns;
      sort_unique(support);
      if (support != checked) suspicion_ = suspicion(model);
      checked = std::move(support);
      for (const Index group : held) suspicion_[group] = 0;
      const Indices suspects = highest(suspicion_, kSuspectsAtOnce, 0);
      if (suspects.empty()) return is_settled;
      held = joined(std::move(held), suspects);
    }
    return false;
  }

 private:
  // For each group, a figure that is positive if rounding leaves room for it to help.
  Vec suspicion(const QrModel& model) {
    const Solution& solution = task_.solution;
    const Mat projections = objective_.products(solution.columns, model.inverse());
    const Removals removals = model.removals();
    if (blocks_.size() == 0) blocks_ = objective_.group_grams(groups_);
    const double error = objective_.rounding(targets_).gram * (1 + model.inverse().norm());
    CandidateColumns candidates{
        &groups_, objective_.residual(solution.columns, solution.beta, targets_.begin).neg_gradient, blocks_,
        Vec::Constant(objective_.features(), error)};
    // The rounding in β leaves a little of the residual within the span.
    const Mat inside = pick_rows(candidates.correlation, solution.columns) -
                       task_.ridge * objective_.shrinkages(solution.columns).asDiagonal() * solution.beta;
    add_times(projections, -transposed_times(model.inverse(), inside), candidates.correlation);
    candidates.regress(projections, removals);

    const double noise = 4 * Rounding::kGram * std::sqrt(model.value());
    Vec unresolved = Vec::Zero(groups_.count());
    candidates.for_each_variance([&](Index j, double& variance) {
      variance += task_.ridge * objective_.shrinkage(j);
      if (variance > 4 * error) {
        variance -= error;
        return;
      }
      // Of a column that is exactly dependent, the correlation is rounding too.
      const double left = candidates.correlation.row(j).norm();
      if (left > noise) unresolved[labels_[j]] = std::max(unresolved[labels_[j]], left * left / error);
      candidates.floor[j] = kInfinity;
    });
    const Vec gains = MoveGains(candidates, removals, {}).best_of_each(model.size() < goal_of(task_).k);
    return (gains.array() > model.least_gain()).select(gains, 0.0).matrix() + unresolved;
  }

  const Objective& objective_;
  Range targets_;
  Task& task_;
  Indices labels_;
  Groups groups_;
  Vec blocks_;
  Vec suspicion_;
};

}  // namespace

void finish_subsets_on_rows(const Objective& objective, Range targets, const std::vector<Task*>& tasks,
                            const Settings& settings) {
  for (Index i = 0; i < count(tasks); ++i) {
    Solution& solution = tasks[i]->solution;
    if (!solution.needs_rows) continue;
    if (i > 0 && same_chain(*tasks[i - 1], *tasks[i])) {
      const Solution& smaller = tasks[i - 1]->solution;
      const bool is_perfect = smaller.needs_rows && objective.rounding(targets).is_perfect(smaller.value);
      if (is_perfect) {
        solution = smaller;
        continue;
      }
    }
    const bool checks_all = settings.effort >= Effort::automatic && solution.status != Status::stopped;
    const bool is_settled = RowSearch(objective, targets, *tasks[i]).run(checks_all);
    if (checks_all) solution.status = is_settled ? Status::swap_optimal : Status::stationary;
  }
}

}  // namespace bestlin
