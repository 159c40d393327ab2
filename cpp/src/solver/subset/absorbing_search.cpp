// The best k groups, where a few are categorical columns of very many levels. Each choice among those is
// regressed out of a working set of the rest, on which the usual exchanges then run.
#include <set>

#include "linalg/groups.hpp"
#include "linalg/products.hpp"
#include "linalg/ranking.hpp"
#include "solver/subset/absorber.hpp"
#include "solver/subset/chains.hpp"
#include "solver/subset/group_model.hpp"
#include "solver/subset/local_search.hpp"
#include "solver/subset/searches.hpp"
#include "solver/subset/shortlist.hpp"

namespace bestlin {
namespace {

constexpr double kCrossEntries = 8e6;  // 64 MB, between the levels and a working set of everything else.
constexpr Index kAbsorbingRounds = 8;
// A choice grows by each of so many large groups, and so many choices of a size grow. Up to three large
// groups, that tries them all.
constexpr Index kBeam = 3;

class AbsorbingSearch {
 public:
  AbsorbingSearch(const Objective& objective, Range targets, const std::vector<Task*>& tasks,
                  const Settings& settings)
      : objective_(objective),
        tasks_(tasks),
        budget_(group_budget(settings.effort)),
        rounds_(std::min(settings.limit(kAbsorbingRounds), kAbsorbingRounds)),
        labels_(*tasks[0]->traits->groups),
        groups_(free_groups(objective, labels_)),
        large_(where(groups_.count(), [&](Index g) { return groups_.size(g) > kMostHeldLevels; })),
        levels_(groups_.of(large_)),
        set_(objective, targets) {
    for (const Task* task : tasks) largest_ = std::max(largest_, std::min(goal_of(*task).k, groups_.count()));
    const Indices rest = groups_.of(complement(large_, groups_.count()));
    if (size_product(count(rest), count(rest) + count(levels_)) <= kCrossEntries) set_.add(rest);
    admit(targets_of(objective.correlation()));
  }

  void run() {
    for (Index round = 1; round <= rounds_; ++round) {
      const bool has_improved = try_choices();
      for (Task* task : tasks_) task->solution.iterations = round;
      if (!has_improved || set_.size() + count(levels_) == count(groups_.members)) return;
      const Solution& last = tasks_.back()->solution;
      admit(objective_.residual(last.columns, last.beta, set_.targets().begin).neg_gradient);
    }
  }

 private:
  Mat targets_of(const Mat& all) const { return all.middleCols(set_.targets().begin, set_.targets().size()); }

  void admit(const Mat& neg_gradient) {
    Vec scores = group_norms(neg_gradient, labels_);
    for (const Index group : large_) scores[group] = -kInfinity;
    set_.add_best_groups(std::move(scores), labels_, largest_ + Shortlist::quota(largest_), 0);
    if (!set_.has_pending()) return;
    extend_all({&set_});
    const Indices all = joined(levels_, set_.columns());
    cross_ = std::move(objective_.rows().grams({{objective_.row_set(), all, set_.size()}})[0]);
    objective_.standardise_gram(all, cross_);
  }

  // A choice lists positions in large_. Returns whether any task has improved.
  bool try_choices() {
    has_improved_ = false;
    try_choice({});
    Vec alone(count(large_));
    for (Index i = 0; i < alone.size(); ++i) alone[i] = -try_choice({i});
    const Indices order = ranked(alone, alone.size(), -kInfinity);
    std::vector<Indices> beam;
    for (const Index i : ranked(alone, kBeam, -kInfinity)) beam.push_back({i});
    for (Index size = 2; size <= std::min(largest_, count(large_)); ++size) beam = grown(beam, order);
    return has_improved_;
  }

  std::vector<Indices> grown(const std::vector<Indices>& beam, const Indices& order) {
    std::set<Indices> distinct;
    for (const Indices& choice : beam) {
      Indices others =
          filtered(order, [&](Index i) { return !std::binary_search(choice.begin(), choice.end(), i); });
      others.resize(std::min(count(others), kBeam));
      for (const Index i : others) {
        Indices larger = joined(choice, {i});
        sort_unique(larger);
        distinct.insert(std::move(larger));
      }
    }
    const std::vector<Indices> choices(distinct.begin(), distinct.end());
    Vec scores(count(choices));
    for (Index c = 0; c < scores.size(); ++c) scores[c] = -try_choice(choices[c]);
    std::vector<Indices> best;
    for (const Index c : ranked(scores, kBeam, -kInfinity)) best.push_back(choices[c]);
    return best;
  }

  // Returns the least value that it gives any task.
  double try_choice(const Indices& choice) {
    double least = kInfinity;
    for (auto first = tasks_.begin(); first != tasks_.end() && count(choice) <= largest_;) {
      const auto last =
          std::find_if(first, tasks_.end(), [&](Task* task) { return !same_chain(**first, *task); });
      least = std::min(least, search_chain(choice, {first, last}));
      first = last;
    }
    return least;
  }

  double search_chain(const Indices& choice, const std::vector<Task*>& chain) {
    std::vector<Indices> lists;
    Indices rows;
    for (const Index i : choice) {
      lists.push_back(groups_.of(large_[i]));
      const Index first = std::find(levels_.begin(), levels_.end(), lists.back()[0]) - levels_.begin();
      rows = joined(std::move(rows), sequence(first, first + count(lists.back())));
    }
    const Absorber absorber(objective_, lists, chain[0]->ridge);
    const Index held = set_.size();
    const Index targets = set_.targets().size();
    Mat right(count(rows), held + targets);
    if (held > 0) right.leftCols(held) = pick_rows(cross_, rows);
    right.rightCols(targets) = targets_of(pick_rows(objective_.correlation(), absorber.columns()));
    const Absorber::Solved solved = absorber.solve(right);
    const Quadratic left = without(transposed_times(right, solved.values));
    const Groups groups(number_groups(pick(labels_, set_.columns())));
    GroupModel search(left, chain[0]->ridge, groups);
    const Tableau& tableau = search.tableau();
    double least = kInfinity;
    for (Task* task : chain) {
      const Index k = std::min(goal_of(*task).k - count(choice), groups.count());
      if (k < 0) continue;
      local_search(search, {k}, budget_);
      least = std::min(least, tableau.value());
      Solution& solution = task->solution;
      if (!(tableau.value() < solution.value - left.rounding.value(tableau.beta()))) continue;
      has_improved_ = true;
      solution.columns = joined(absorber.columns(), pick(set_.columns(), tableau.support()));
      solution.beta.resize(count(solution.columns), targets);
      solution.beta.topRows(count(rows)) =
          solved.values.rightCols(targets) -
          times(pick_columns(solved.values, tableau.support()), tableau.beta());
      solution.beta.bottomRows(tableau.size()) = tableau.beta();
      solution.value = tableau.value();
      solution.status = solved.has_converged ? Status::stationary : Status::stopped;
    }
    return least;
  }

  // The working set's loss, less the inner products that the levels explain among its columns and the
  // targets.
  Quadratic without(const Mat& explained) const {
    Quadratic left = set_.quadratic();
    const Index held = set_.size();
    const Index targets = set_.targets().size();
    left.gram -= (explained + explained.transpose()).topLeftCorner(held, held) / 2;
    left.correlation -= explained.topRightCorner(held, targets);
    left.total -= explained.bottomRightCorner(targets, targets).trace();
    if (!explained.isZero(0)) left.error_bound.array() += Absorber::kError;
    return left;
  }

  const Objective& objective_;
  const std::vector<Task*>& tasks_;
  SearchBudget budget_;
  Index rounds_;
  const Indices& labels_;
  Groups groups_;
  Indices large_;
  Indices levels_;
  WorkingSet set_;
  Mat cross_;  // The Gram entries of the levels, and then of the working set, with the working set.
  Index largest_ = 0;
  bool has_improved_ = false;
};

}  // namespace

void search_absorbing(const Objective& objective, Range targets, const std::vector<Task*>& tasks,
                      const Settings& settings) {
  AbsorbingSearch(objective, targets, tasks, settings).run();
}

}  // namespace bestlin
