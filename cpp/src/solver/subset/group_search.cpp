// The search for the best k groups. A group is scored as a whole, through the Gram matrix of its own columns,
// since they may help only together.
#include "linalg/products.hpp"
#include "solver/subset/group_model.hpp"
#include "solver/subset/grouped_search.hpp"
#include "solver/subset/local_search.hpp"
#include "solver/subset/searches.hpp"

namespace bestlin {
namespace {

constexpr Index kExchangedInFold = 12;  // Larger models rarely gain by it.

class GroupSearch final : public GroupedSearch {
 public:
  GroupSearch(const Objective& objective, Range targets, std::vector<Task*> tasks, const Settings& settings)
      : GroupedSearch(objective, targets, std::move(tasks), settings, 1, 0), all_{&rules_.groups()} {
    if (!set_.is_whole()) {
      all_.blocks = objective.group_grams(rules_.groups());
      all_.floor = kLeastVariance / Rounding::kGram * set_.error_bound_of(sequence(0, objective.features()));
    }
    seed();
  }

 private:
  Vec scores_of(const Mat& neg_gradient, const Indices& /*support*/) override {
    all_.correlation = neg_gradient;
    return all_.addition_gains();
  }

  Indices labels_of(const Indices& columns) const { return pick(*tasks_[0]->traits->groups, columns); }

  void start_from(const Indices& support, double ridge) {
    Indices start = pick(group_at_, set_.positions_of(support));
    sort_unique(start);
    model_.emplace(set_.quadratic(), ridge, groups_, start);
  }

  // A path is built afresh from the columns that the set has by now, each size from the one before.
  void improve(Index i, Index smaller) override {
    if (is_settled(i, smaller)) return;
    if (count(group_at_) < set_.size()) {
      group_at_ = number_groups(labels_of(set_.columns()));
      groups_ = Groups(group_at_);
      model_.reset();
    }
    const Task& task = *tasks_[i];
    const bool is_alone = tasks_.size() == 1;
    if (smaller < 0 || smaller != last_ || !model_)
      start_from(smaller >= 0 ? states_[smaller].support
                 : is_alone   ? states_[i].support
                              : Indices(),
                 task.ridge);
    SearchBudget budget = group_budget(settings_.effort);
    budget.is_thorough = wants_proof();
    if (is_fold() && (size_of(i) > kExchangedInFold || task.ridge != tasks_[0]->ridge)) budget.scans = 0;
    LocalOptimum found = local_search(*model_, {size_of(i)}, budget);
    if (!is_fold() && states_[i].is_started && task.solution.value < model_->value() - model_->least_gain()) {
      start_from(states_[i].support, task.ridge);
      found = local_search(*model_, {size_of(i)}, budget);
    }
    last_ = i;
    const Tableau& tableau = model_->tableau();
    record(i, tableau.support(), tableau.beta(), tableau.value(), found.is_proved);
    tasks_[i]->solution.needs_rows =
        !is_fold() && (tableau.value() < 1e6 * tableau.quadratic().rounding.value(tableau.beta()) ||
                       tableau.hides_a_column() ||
                       (tableau.size() > 0 &&
                        tableau.inverse().diagonal().maxCoeff() > largest_inflation(tableau.quadratic())));
  }

  OutsideGains check_outside(Index i) override {
    const Quadratic& quadratic = set_.quadratic();
    const double ridge = tasks_[i]->ridge;
    const Refit refit(quadratic, ridge, set_.positions_of(states_[i].support));
    const Indices support = pick(set_.columns(), refit.support());
    const Mat projections =
        refit.project(cross_block(gram_columns(support), sequence(0, objective().features())));
    const Removals removals(refit.inverse_transposed, refit.beta, Groups(number_groups(labels_of(support))));
    CandidateColumns candidates = all_;
    candidates.correlation = correlation() - times(projections, refit.whitened);
    candidates.for_each_variance(
        [&](Index j, double& variance) { variance += ridge * objective().shrinkage(j); });
    candidates.regress(projections, removals);
    for (const Index column : set_.columns()) candidates.floor[column] = kInfinity;
    OutsideGains found{{}, MoveGains(candidates, removals, {}).best_of_each(removals.count() < size_of(i))};
    const double margin = margin_of(quadratic, refit.value, refit.beta);
    found.helpful = where(found.gains.size(), [&](Index g) { return found.gains[g] > margin; });
    found.is_proved = size_of(i) == 0 || !candidates.hides_a_gain(correlation_noise(quadratic, refit.beta));
    return found;
  }

  CandidateColumns all_;  // Every column, before any regression.
  Indices group_at_;      // For each position in the working set.
  Groups groups_;         // Of those positions.
  std::optional<GroupModel> model_;
  Index last_ = -1;  // The task that the model stands at.
};

}  // namespace

std::unique_ptr<Searcher> make_group_search(const Objective& objective, Range targets,
                                            std::vector<Task*> tasks, const Settings& settings) {
  return std::make_unique<GroupSearch>(objective, targets, std::move(tasks), settings);
}

}  // namespace bestlin
