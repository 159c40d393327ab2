// These run in turn, on the calling thread: a user's projection may not be safe on any other.
#include "solver/all_columns.hpp"

#include "solver/convex/methods.hpp"
#include "solver/convex/searches.hpp"
#include "solver/direct/direct.hpp"
#include "solver/subset/searches.hpp"

namespace bestlin {
namespace {

Smooth loss_on(const Objective& objective, const WorkingSet* whole, Range targets, double ridge) {
  return whole != nullptr ? Smooth(*whole, targets, ridge) : Smooth(objective, targets, ridge);
}

// Calls visit(ridge, positions) for each run of tasks that have one ridge.
template <class Visit>
void for_each_ridge(const std::vector<Task>& tasks, const Visit& visit) {
  for (Index first = 0, last = 0; first < count(tasks); first = last) {
    while (last < count(tasks) && tasks[last].ridge == tasks[first].ridge) ++last;
    visit(tasks[first].ridge, Range{first, last});
  }
}

void solve_directly(const Objective& objective, const WorkingSet* whole, Job& job, const Settings& settings) {
  LeastSquaresSolver solver(objective, whole, settings);
  for_each_ridge(job.tasks, [&](double ridge, Range positions) {
    const LeastSquares found = solver.solve(ridge);
    for (Task* task : slice(job.pointers(), positions)) {
      const bool has_rank = task->traits->method == Method::reduced_rank;
      task->solution = has_rank ? reduce_rank(objective, found, task->traits->count()) : found.solution;
    }
  });
}

void solve_by_steps(const Smooth& loss, const std::vector<Task*>& tasks, const Settings& settings) {
  if (tasks[0]->traits->method == Method::l2_ball && loss.size() > 0)
    return solve_l2_balls(loss, tasks, settings);
  const Task* before = tasks[0];
  for (Task* task : tasks) {
    minimise(loss, *task->traits, loss.start_of(before->solution), Budget(settings), task->solution);
    before = task;
  }
}

}  // namespace

bool wants_whole_gram(const Objective& objective, const Family& family) {
  if (family.method() == Method::absorbing) return false;
  if (family.method() != Method::least_squares && family.method() != Method::reduced_rank)
    return gram_pays(objective);
  return LeastSquaresSolver::wants_gram(objective, family.candidates[family.last()].ridge);
}

std::vector<Job> solve_on_all_columns(const Objective& objective, const WorkingSet* whole, const Job& job,
                                      const Settings& settings) {
  const Method method = job.family->method();
  if (method == Method::least_squares || method == Method::reduced_rank) {
    std::vector<Job> jobs{job};
    solve_directly(objective, whole, jobs[0], settings);
    return jobs;
  }
  const Index width = job.family->couples_targets() || method == Method::subspace ? job.targets.size() : 1;
  std::vector<Job> jobs(job.targets.size() / width, job);
  for (Index b = 0; b < count(jobs); ++b) jobs[b].targets = {b * width, (b + 1) * width};
  if (method == Method::absorbing) {
    for (Job& part : jobs) search_absorbing(objective, part.targets, part.pointers(), settings);
    return jobs;
  }
  for_each_ridge(job.tasks, [&](double ridge, Range positions) {
    if (method == Method::dictionary) {
      std::vector<std::vector<Task*>> by_target;
      for (Job& part : jobs) by_target.push_back(slice(part.pointers(), positions));
      return solve_dictionary(loss_on(objective, whole, job.targets, ridge), by_target, ridge, settings);
    }
    for (Job& part : jobs) {
      const Smooth loss = loss_on(objective, whole, part.targets, ridge);
      const std::vector<Task*> tasks = slice(part.pointers(), positions);
      if (method == Method::subspace) {
        for (Task* task : tasks) solve_subspace(loss, part.targets, *task, settings);
        continue;
      }
      solve_by_steps(loss, tasks, settings);
    }
  });
  return jobs;
}

}  // namespace bestlin
