#include "solver/linear.hpp"

#include "solver/all_columns.hpp"
#include "solver/conditioned/search.hpp"
#include "solver/convex/searches.hpp"
#include "solver/subset/searches.hpp"

namespace bestlin {
namespace {

constexpr double kGramEntriesAtOnce = 4e7;  // 320 MB.

// Only the search under side conditions restarts, and rules out every exchange of whole groups.
Method method_of(const Job& job, Effort effort) {
  const bool restarts =
      job.family->traits(0).repays_restarts && job.targets.size() == 1 && effort >= Effort::automatic;
  return restarts ? Method::conditioned : job.family->method();
}

auto maker_of_searches(Method method, Effort effort) {
  switch (method) {
    case Method::sparse_convex:
      return make_face_search;
    case Method::polytope:
      return make_polytope_search;
    case Method::groups:
      return make_group_search;
    case Method::conditioned:
      return make_conditioned_search;
    default:
      return effort == Effort::fold ? make_fold_search : make_exchange_search;
  }
}

class LinearSolver {
 public:
  LinearSolver(const std::vector<const Objective*>& objectives, const Settings& settings, const Sink& sink,
               const Fit* start)
      : objectives_(objectives), settings_(settings), sink_(sink), start_(start) {}

  void solve_on_working_sets(const std::vector<Family>& families) {
    std::vector<Job> jobs;
    for (const Family& family : families) {
      if (!family.uses_working_set()) continue;
      const Index targets = objectives_[0]->targets();
      const Index width = family.couples_targets() ? targets : 1;
      for (Index o = 0; o < count(objectives_); ++o) {
        for (Index first = 0; first < targets; first += width) {
          jobs.push_back(job_for(o, {first, first + width}, family));
          if (count(jobs) == kSearchesAtOnce) search(std::exchange(jobs, {}));
        }
      }
    }
    search(std::move(jobs));
  }

  void solve_on_whole_sets(const std::vector<Family>& families) {
    const Range targets{0, objectives_[0]->targets()};
    const Index p = objectives_[0]->features();
    const Index at_once = std::max<Index>(1, static_cast<Index>(kGramEntriesAtOnce / size_product(p, p)));
    parallel_ranges({0, count(objectives_)}, at_once, 0, [&](Range batch) {
      std::vector<WorkingSet> sets;
      std::vector<GramSet*> pointers;
      sets.reserve(batch.size());
      for (Index o = batch.begin; o < batch.end; ++o) {
        const Objective& objective = *objectives_[o];
        pointers.push_back(&sets.emplace_back(objective, targets));
        const auto wants_gram = [&](const Family& family) {
          return !family.uses_working_set() && wants_whole_gram(objective, family);
        };
        if (std::any_of(families.begin(), families.end(), wants_gram))
          sets.back().add(objective.free_columns());
      }
      extend_all(pointers);
      for (Index o = batch.begin; o < batch.end; ++o) {
        const WorkingSet* whole = sets[o - batch.begin].is_whole() ? &sets[o - batch.begin] : nullptr;
        for (const Family& family : families) {
          if (family.uses_working_set()) continue;
          for (Job& job :
               solve_on_all_columns(*objectives_[o], whole, job_for(o, targets, family), settings_))
            deliver(job);
        }
      }
    });
  }

 private:
  Job job_for(Index objective, Range targets, const Family& family) const {
    return {objective, targets, &family,
            family.tasks(start_ != nullptr ? as_warm_start(*objectives_[objective], *start_) : Solution())};
  }

  // One ridge at a time, for each job.
  void follow_lasso_paths(std::vector<Job>& jobs) const {
    for (Index first = 0, is_left = 1; is_left != 0; ++first) {
      std::vector<std::unique_ptr<Searcher>> searchers;
      is_left = 0;
      for (Job& job : jobs) {
        if (first >= count(job.tasks) || !job.family->traits(0).is_lasso()) continue;
        is_left = 1;
        const double ridge = job.tasks[first].ridge;
        if (first > 0 && job.tasks[first - 1].ridge == ridge) continue;
        std::vector<Task*> run;
        for (Index t = first; t < count(job.tasks) && job.tasks[t].ridge == ridge; ++t)
          run.push_back(&job.tasks[t]);
        if (suits_homotopy(job.family->traits(0), count(run), settings_))
          searchers.push_back(
              make_homotopy_search(*objectives_[job.objective], job.targets.begin, run, settings_));
      }
      run_in_lockstep(std::move(searchers));
    }
  }

  void search(std::vector<Job> jobs) {
    follow_lasso_paths(jobs);
    std::vector<std::unique_ptr<Searcher>> searchers;
    for (Job& job : jobs) {
      std::vector<Task*> open;
      for (Task& task : job.tasks) {
        if (task.solution.status != Status::optimal) open.push_back(&task);
      }
      const auto make = maker_of_searches(method_of(job, settings_.effort), settings_.effort);
      if (!open.empty()) searchers.push_back(make(*objectives_[job.objective], job.targets, open, settings_));
    }
    run_in_lockstep(std::move(searchers));
    for (Job& job : jobs) {
      const Objective& objective = *objectives_[job.objective];
      const Method method = method_of(job, settings_.effort);
      if (method == Method::conditioned) {
        for (Task& task : job.tasks) finish_conditioned(objective, job.targets, task, settings_);
      } else if (exchanges_freely(method)) {
        finish_subsets_on_rows(objective, job.targets, job.pointers(), settings_);
      }
      deliver(job);
    }
  }

  void deliver(Job& job) const {
    for (Index m = 0; m < count(job.tasks); ++m)
      sink_(job.objective, job.family->members[m], job.targets,
            in_data_units(*objectives_[job.objective], job.targets, job.tasks[m]));
  }

  const std::vector<const Objective*>& objectives_;
  const Settings& settings_;
  const Sink& sink_;
  const Fit* start_;
};

}  // namespace

void solve_linear(const std::vector<const Objective*>& objectives, const Candidates& candidates,
                  const Settings& settings, const Sink& sink, const Fit* start) {
  const std::vector<Family> families = form_families(candidates);
  LinearSolver solver(objectives, settings, sink, start);
  solver.solve_on_working_sets(families);
  solver.solve_on_whole_sets(families);
}

std::vector<Fit> solve_linear(const Objective& objective, const Candidates& candidates,
                              const Settings& settings, const Fit* start) {
  return collect_fits(candidates.size(), [&](const Sink& sink) {
    solve_linear({&objective}, candidates, settings, sink, start);
  });
}

bool gains_from_sketch(const RowSums& rows, const Candidates& candidates, const Settings& settings) {
  const auto gains = [&](Index c) {
    const Traits& traits = candidates.traits(c);
    if (traits.method == Method::subset) return candidates.size() == 1 || settings.effort == Effort::fold;
    return traits.is_lasso() && !(suits_homotopy(traits, candidates.size(), settings) &&
                                  takes_all_columns(rows.rows(), rows.features(), candidates.size()));
  };
  return !where(candidates.size(), gains).empty();
}

std::vector<Fit> collect_fits(Index candidates, const std::function<void(const Sink&)>& solve) {
  std::vector<std::vector<Fit>> parts(candidates);
  solve([&](Index, Index c, Range, Fit fit) { parts[c].push_back(std::move(fit)); });
  std::vector<Fit> fits;
  for (std::vector<Fit>& some : parts) fits.push_back(join_targets(std::move(some)));
  return fits;
}

}  // namespace bestlin
