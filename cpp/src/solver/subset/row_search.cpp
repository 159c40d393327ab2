// Finishes a subset search on the rows, where the Gram matrix was too coarse for it. A FactorSearch runs on a
// few columns, and a pass with an orthonormal basis of its support finds the others that may help.
#include "linalg/groups.hpp"
#include "linalg/products.hpp"
#include "linalg/ranking.hpp"
#include "solver/subset/chains.hpp"
#include "solver/subset/factor_search.hpp"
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
      FactorSearch search(
          with_ridge(objective_.factor(columns, targets_), task_.ridge * objective_.shrinkages(columns)),
          objective_.errors(columns), number_groups(pick(labels_, columns)), objective_.rounding(targets_));
      Solution& solution = task_.solution;
      sort_unique(solution.columns);
      const auto is_member = [&](Index i) {
        return std::binary_search(solution.columns.begin(), solution.columns.end(), columns[i]);
      };
      const bool is_settled = search.descend(where(count(columns), is_member), goal_of(task_));
      solution.columns = pick(columns, search.support());
      solution.beta = search.beta();
      solution.value = search.value();
      if (search.is_perfect() || count(columns) == count(groups_.members)) return is_settled;
      if (!checks_all) return false;
      Indices support = solution.columns;
      sort_unique(support);
      if (support != checked) suspicion_ = suspicion(search);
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
  Vec suspicion(const FactorSearch& search) {
    const Solution& solution = task_.solution;
    const Indices all = sequence(0, objective_.features());
    const Mat projections = objective_.products(solution.columns, search.inverse());
    const Departures departures = search.departures();
    if (blocks_.size() == 0) blocks_ = objective_.group_grams(groups_);
    Rivals rivals{objective_.residual(solution.columns, solution.beta, targets_.begin).descent, blocks_,
                  Vec::Zero(count(all)), times(projections, departures.directions)};
    // The rounding in β leaves a little of the residual within the span.
    const Mat inside = pick_rows(rivals.correlation, solution.columns) -
                       task_.ridge * objective_.shrinkages(solution.columns).asDiagonal() * solution.beta;
    add_times(projections, -transposed_times(search.inverse(), inside), rivals.correlation);
    rivals.regress(groups_, projections);

    const double error = objective_.rounding(targets_).gram * (1 + search.inverse().norm());
    const double noise = 4 * Rounding::kGram * std::sqrt(search.value());
    Vec unresolved = Vec::Zero(groups_.count());
    for (Index g = 0; g < groups_.count(); ++g) {
      auto variances = groups_.block(rivals.blocks, g).diagonal();
      for (Index a = 0; a < groups_.size(g); ++a) {
        const Index j = groups_.members[groups_.starts[g] + a];
        variances[a] += task_.ridge * objective_.shrinkage(j);
        rivals.floor[j] = error;
        if (variances[a] > 4 * error) {
          variances[a] -= error;
          continue;
        }
        // Of a column that is exactly dependent, the correlation is rounding too.
        const double pull = rivals.correlation.row(j).norm();
        if (pull > noise) unresolved[g] = std::max(unresolved[g], pull * pull / error);
        rivals.floor[j] = kInfinity;
      }
    }
    Vec falls =
        search.chosen() < goal_of(task_).k ? addition_gains(groups_, rivals) : Vec::Zero(groups_.count());
    if (departures.count() > 0)
      falls = falls.cwiseMax(exchange_falls(groups_, rivals, departures).rowwise().maxCoeff());
    return (falls.array() > search.least_fall()).select(falls, 0.0).matrix() + unresolved;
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
    if (checks_all)
      solution.status =
          is_settled && tasks[i]->traits->groups == nullptr ? Status::swap_optimal : Status::stationary;
  }
}

}  // namespace bestlin
