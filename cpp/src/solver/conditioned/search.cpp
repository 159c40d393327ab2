#include "solver/conditioned/search.hpp"

#include "solver/conditioned/qp_model.hpp"
#include "solver/subset/grouped_search.hpp"
#include "solver/subset/restarts.hpp"

namespace bestlin {
namespace {

constexpr Index kNearMisses = 128;
constexpr double kConditionedPatience = 56;
constexpr double kConditionedWork = 4e9;  // Multiply-adds in restarts: under half a second.

class ConditionedSearch final : public GroupedSearch {
 public:
  ConditionedSearch(const Objective& objective, Range targets, std::vector<Task*> tasks,
                    const Settings& settings)
      : GroupedSearch(objective, targets, std::move(tasks), settings, 2,
                      kNearMisses * (settings.effort == Effort::deep ? 6 : 1)),
        was_restarted_(tasks_.size()) {
    // Restarts gain from every column, and such a Gram matrix costs less than they do.
    const Index p = objective.features();
    if (p <= 600 && size_product(objective.row_count(), p, p) <= 2e9) set_.add(objective.free_columns());
    seed();
    if (set_.is_whole() || !checks_all()) return;
    for (Index column_group = 0; column_group < rules_.column_groups(); ++column_group)
      all_.append(rules_.columns_of(column_group));
    blocks_ = objective.group_grams(all_);
  }

 private:
  Vec scores_of(const Mat& neg_gradient, const Indices& support) override {
    return rules_.scores(neg_gradient, support);
  }

  void improve(Index i, Index smaller) override {
    const bool restarts = checks_all() && !was_restarted_[i] && has_near_misses();
    if (is_settled(i, smaller) && !restarts) return;
    const QpProblem problem(rules_, set_.columns(), set_.quadratic(), tasks_[i]->ridge);
    const MoveRule rule = problem.rule(size_of(i));
    const SearchBudget budget = qp_budget(settings_.effort);
    const auto from = [&](Index task) {
      QpModel model(problem,
                    problem.start_from(problem.column_groups_at(set_.positions_of(states_[task].support))));
      local_search(model, rule, budget);
      return model;
    };
    QpModel best = from(states_[i].is_started || smaller < 0 ? i : smaller);
    if (smaller >= 0 && tasks_[smaller]->solution.value < best.value() - best.least_gain())
      best = from(smaller);
    if (restarts && best.size() > 0) {
      Random random(settings_.seed);
      iterated_local_search(best, rule, budget, plan_for(problem, best),
                            Perturbation{2 + rule.k / 8, true, true}, random);
    }
    was_restarted_[i] |= restarts ? 1 : 0;
    const bool is_proved = wants_proof() && local_search(best, rule, exhaustive_budget(best.fit())).is_proved;
    const QpFit& fit = best.fit();
    const double proximal = QpProblem::kProximal * fit.beta.squaredNorm();
    record(i, fit.coordinates, fit.beta, fit.value - proximal, is_proved);
    tasks_[i]->solution.needs_rows =
        !is_fold() && (fit.value < 1e6 * std::max(proximal, problem.quadratic.rounding.value(fit.beta)) ||
                       best.is_ill_conditioned());
  }

  RestartPlan plan_for(const QpProblem& problem, const QpModel& model) const {
    // The sizes of a path help each other, and share the effort.
    const double effort = (settings_.effort == Effort::deep ? kDeepFactor : 1) / size_product(count(tasks_));
    const Index size = model.fit().beta.size();
    double scan = size_product(problem.extra.size(), size + 8, size + 32);
    for (Index column_group = 0; column_group < model.column_groups(); ++column_group) {
      if (problem.column_groups.size(column_group) > 1)
        scan += qp_work(problem.column_groups.size(column_group)) * size_product(model.size() + 1);
    }
    const double work =
        size_product(12 + model.size() / 4) * (scan + 2 * qp_work(size));  // The usual number of steps.
    return {static_cast<Index>(std::ceil(kConditionedWork * effort / work)), work,
            static_cast<Index>(kConditionedPatience * std::sqrt(effort))};
  }

  // The loss on the support and some outside groups. No single move reads the entries between two of those.
  Quadratic loss_beside(const Indices& support, const Indices& column_groups) const {
    const Indices columns = joined(support, all_.of(column_groups));
    Quadratic loss{Mat::Zero(count(columns), count(columns)),
                   pick_rows(correlation(), columns),
                   objective().shrinkages(columns),
                   set_.quadratic().total,
                   set_.quadratic().rounding,
                   {}};
    const Mat cross = cross_block(gram_columns(support), columns);
    loss.gram.leftCols(cross.cols()) = cross;
    loss.gram.topRows(cross.cols()) = cross.transpose();
    Index first = cross.cols();
    for (const Index column_group : column_groups) {
      loss.gram.block(first, first, all_.size(column_group), all_.size(column_group)) =
          all_.block(blocks_, column_group);
      first += all_.size(column_group);
    }
    return loss;
  }

  // In parts, each a problem of its own, since only a refit shows whether a move with a high bound helps.
  OutsideGains check_outside(Index i) override {
    const Indices& support = states_[i].support;
    const Indices outside = where(all_.count(), [&](Index column_group) {
      return all_.size(column_group) > 0 && !set_.contains(all_.members[all_.starts[column_group]]);
    });
    const Index step = std::max<Index>(128, 2 * count(support));
    OutsideGains found{{}, Vec::Constant(all_.count(), -kInfinity)};
    Indices helpful(ceil_div(count(outside), step), -1);
    std::atomic<bool> is_proved{true};
    parallel_ranges(
        {0, count(outside)}, step, size_product(count(outside), step, count(support) + 4), [&](Range part) {
          const Indices some = slice(outside, part);
          const Quadratic loss = loss_beside(support, some);
          const QpProblem problem(rules_, joined(support, all_.of(some)), loss, tasks_[i]->ridge);
          const Index inside = problem.column_groups.count() - count(some);
          QpModel model(problem, problem.refit(sequence(0, inside)));
          if (!(model.value() < kInfinity)) return is_proved.store(false);
          const MoveRule rule = problem.rule(size_of(i));
          const MoveGains gains = model.gain_bounds(true);
          const double cheapest = model.size() < rule.k || model.size() == 0 ? 0.0 : gains.costs.minCoeff();
          for (Index u = 0; u < count(some); ++u)
            found.gains[some[u]] = gains.additions[inside + u] - cheapest;
          Index refits = exhaustive_budget(model.fit()).refits;
          Index& helper = helpful[part.begin / step];
          for (const Move& move : gains.best_moves(model.members(), rule, kNoLimit, -cheapest).moves) {
            if (move.in < inside) continue;
            const Index column_group = some[move.in - inside];
            found.gains[column_group] = std::max(found.gains[column_group], move.gain);
            if (helper >= 0 || move.gain <= model.least_gain()) continue;
            if (--refits < 0) is_proved = false;
            if (refits >= 0 && model.try_move(move, rule)) helper = column_group;
          }
        });
    found.helpful = filtered(std::move(helpful), [](Index column_group) { return column_group >= 0; });
    found.is_proved = is_proved;
    return found;
  }

  Indices was_restarted_;
  Groups all_;  // The columns of each group.
  Vec blocks_;  // Their Gram matrices.
};

}  // namespace

std::unique_ptr<Searcher> make_conditioned_search(const Objective& objective, Range targets,
                                                  std::vector<Task*> tasks, const Settings& settings) {
  return std::make_unique<ConditionedSearch>(objective, targets, std::move(tasks), settings);
}

// The rows correct the coefficients. They do not rank the moves, so only a perfect fit keeps its claim.
void finish_conditioned(const Objective& objective, Range targets, Task& task, const Settings& settings) {
  constexpr int kCorrections = 4;
  Solution& solution = task.solution;
  if (!solution.needs_rows) return;
  WorkingSet set(objective, targets);
  set.add(solution.columns);
  extend_all({&set});
  const SupportRules rules(objective, *task.traits, settings.monomials);
  const QpProblem problem(rules, set.columns(), set.quadratic(), task.ridge);
  QuadraticProgram program = problem.program(sequence(0, set.size()));
  for (int round = 0;; ++round) {
    const Residual residual = objective.residual(solution.columns, solution.beta, targets.begin);
    const Vec shrunk = problem.extra.cwiseProduct(solution.beta);
    solution.value = residual.rss + shrunk.dot(solution.beta.col(0));
    if (round == kCorrections ||
        program.minimise(solution.beta, pick_rows(residual.neg_gradient, solution.columns) - shrunk) !=
            QuadraticProgram::Outcome::solved)
      break;
    solution.beta = program.x();
  }
  if (!objective.rounding(targets).is_perfect(solution.value))
    solution.status = std::max(solution.status, Status::stationary);
}

}  // namespace bestlin
