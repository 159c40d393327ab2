#include "solver/proof/proof.hpp"

#include "linalg/combinations.hpp"
#include "linalg/groups.hpp"
#include "runtime/require.hpp"
#include "solver/proof/branching.hpp"
#include "solver/proof/screening.hpp"
#include "solver/subset/searches.hpp"

namespace bestlin {
namespace {

constexpr Index kMostCandidates = 10'000;

struct Ranking {
  // The best first. It is empty if the time ran out before the start was judged.
  std::vector<Solution> found;
  bool has_moved = false;  // Whether the best differs from the start.
  double unseen = 0;       // No subset that was not judged has a lower value. Infinite once none is left.
};

// With nothing to prune by, every subset has to be tried.
bool is_hopeless(const Objective& objective, Index columns, Index k, double ridge, double seconds) {
  constexpr double kSubsetsPerSecond = 1e12;  // Far more than any thread tries.
  return columns > kMostCandidates ||
         (ridge == 0 && columns > 2 * objective.row_count() &&
          log_choices(columns, k) > std::log(kSubsetsPerSecond * std::max(seconds, 1.0)));
}

Solution solution_of(const Incumbents& incumbents, const Incumbent& entry) {
  RankSplit fit = incumbents.regress(entry.columns, {});
  Solution solution;
  solution.columns = pick(incumbents.features(), pick(entry.columns, fit.independent));
  solution.beta = std::move(fit.solution);
  solution.value = entry.value;
  return solution;
}

Ranking rank(const Objective& objective, Index target, const Candidate& candidate, const Solution& start,
             Index wanted, const Options& options, double seconds) {
  const Index k = std::min(traits_of(candidate.constraint).count(), count(objective.free_columns()));
  Ranking ranking;
  std::optional<Incumbents> incumbents;
  Indices first;
  try {
    const Deadline deadline(seconds);
    Indices features = objective.free_columns();
    if (wanted == 1) features = safe_screen(objective, target, k, candidate.ridge, start, ranking.unseen);
    if (k == 1 && count(features) > 1000)
      features = best_alone(objective, target, candidate.ridge, start, wanted);
    if (is_hopeless(objective, count(features), k, candidate.ridge, seconds)) return ranking;
    incumbents.emplace(objective, target, candidate.ridge, std::move(features), wanted);
    const Index p = count(incumbents->features());
    for (const Index j : start.columns) first.push_back(position_in(incumbents->features(), j));
    sort_unique(first);
    if (wanted == 1 || count(first) == k) incumbents->start_from(first);
    double next_report = 0;
    const auto report = [&] {
      if (!options.on_bound || seconds_now() < next_report || incumbents->entries().empty()) return;
      const double best = incumbents->entries()[0].value;
      options.on_bound(best / 2, std::min(ranking.unseen, best) / 2);
      next_report = seconds_now() + 0.1;
    };
    Node root(*incumbents, {}, sequence(0, p), k);
    if (wanted == 1 && candidate.ridge == 0) drop_copies(root, *incumbents);
    branch_and_bound(std::move(root), *incumbents, ranking.unseen, report);
    next_report = 0;
    report();
  } catch (const Deadline::Passed&) {  // NOLINT(bugprone-empty-catch): what has been found so far stands.
  }
  if (!incumbents || incumbents->entries().empty()) return ranking;
  for (const Incumbent& entry : incumbents->entries())
    ranking.found.push_back(solution_of(*incumbents, entry));
  ranking.has_moved = incumbents->entries()[0].columns != first;
  if (ranking.unseen > incumbents->bar()) ranking.unseen = kInfinity;
  return ranking;
}

// Short of the value by the tolerance, and by the rounding in a value.
double proved_bound(double value, const Rounding& rounding) {
  return rounding.is_perfect(value) ? 0.0 : value * (1 - 2 * kProofTolerance);
}

void search_again(const Objective& objective, Range targets, Task& task, const Settings& settings) {
  std::vector<std::unique_ptr<Searcher>> search;
  search.push_back(make_exchange_search(objective, targets, {&task}, settings));
  run_in_lockstep(std::move(search));
  finish_subsets_on_rows(objective, targets, {&task}, settings);
}

// Where a proof is out of reach, the time is better spent on the model.
void search_deeply_until(double end, const Objective& objective, Range targets, Task& task,
                         Settings settings) {
  if (seconds_now() >= end) return;
  settings.effort = Effort::deep;
  Task trial = task;
  try {
    const Deadline deadline(end - seconds_now());
    search_again(objective, targets, trial, settings);
  } catch (const Deadline::Passed&) {
    return;
  }
  if (trial.solution.value < task.solution.value) task = std::move(trial);
}

// For one target. Returns the bound.
double prove(const Objective& objective, Index target, const Candidate& candidate, Task& task,
             const Options& options, const Settings& settings, double seconds) {
  const double end = seconds_now() + seconds;
  const Range targets{target, target + 1};
  const Rounding rounding = objective.rounding(targets);
  Solution& solution = task.solution;
  const double ridge_term = candidate.ridge * solution.beta.squaredNorm();
  solution.value = objective.residual(solution.columns, solution.beta, target).rss + ridge_term;
  Ranking ranking{{}, false, kInfinity};
  if (!rounding.is_perfect(solution.value))
    ranking = rank(objective, target, candidate, solution, 1, options, seconds);
  const bool is_proved = ranking.unseen == kInfinity;
  if (ranking.has_moved || (is_proved && !ranking.found.empty())) solution = std::move(ranking.found[0]);
  if (ranking.has_moved && !is_proved) {
    search_again(objective, targets, task, settings);
  } else if (ranking.has_moved && rounding.is_perfect(solution.value)) {
    solution.needs_rows = true;  // That drops its idle members.
    finish_subsets_on_rows(objective, targets, {&task}, settings);
  } else if (!is_proved) {
    search_deeply_until(end, objective, targets, task, settings);
  }
  if (is_proved) solution.status = Status::optimal;
  return std::clamp(ranking.unseen, 0.0, proved_bound(std::max(solution.value, 0.0), rounding));
}

bool is_plain_subset(const Traits& traits) { return traits.method == Method::subset && !traits.positive; }

}  // namespace

void require_provable(const Constraint& constraint, const Options& options) {
  require(options.time_limit > 0, "time_limit is ", options.time_limit,
          "; give a positive number of seconds.");
  require(options.loss == LossKind::squared,
          "search=\"exact\" proves only the squared loss; for another loss use search=\"deep\".");
  require(options.activation == Activation::identity,
          "search=\"exact\" cannot take an activation; use search=\"deep\".");
  const Traits traits = traits_of(constraint);
  require(traits.groups == nullptr || traits.size_kind != Size::count || constraint.couples_targets(),
          "search=\"exact\" cannot take a categorical column of several levels; keep that column, encode it "
          "yourself, or use search=\"deep\".");
  require(is_plain_subset(traits),
          "search=\"exact\" is for Sparse alone, without positive, a dictionary, lower, upper, total, "
          "per_group or hierarchy; with those, or any other constraint such as GroupSparse, leave search "
          "at \"auto\".");
}

void note_plain_proofs(const Objective& objective, const Candidates& candidates, std::vector<Fit>& fits) {
  for (Index c = 0; c < count(fits); ++c) {
    if (fits[c].status != Status::swap_optimal) continue;
    const Traits& traits = candidates.traits(c);
    if (!is_plain_subset(traits) && traits.method != Method::groups) continue;
    // With one place, exchanges have tried every subset. With room for all, there is nothing to choose.
    Index column_groups = objective.features() - count(objective.kept());
    if (traits.groups != nullptr)
      column_groups = Groups(number_groups(pick(*traits.groups, objective.free_columns()))).count();
    if (traits.count() > 1 && traits.count() < column_groups) continue;
    fits[c].status = Status::optimal;
    fits[c].lower_bound = kInfinity;
  }
}

void prove_all(const Objective& objective, const std::vector<Candidate>& candidates, std::vector<Fit>& fits,
               const Options& options, const Settings& settings, double end) {
  Index proofs_left = count(fits) * objective.targets();
  for (Index c = 0; c < count(fits); ++c) {
    const Traits traits = traits_of(candidates[c].constraint);
    if (fits[c].lower_bound) {
      proofs_left -= objective.targets();
      continue;
    }
    std::vector<Fit> parts;
    double bound = 0;
    for (Index t = 0; t < objective.targets(); ++t) {
      Task task{&traits, candidates[c].ridge, as_warm_start(objective, model_of_target(fits[c], t))};
      task.solution.status = fits[c].status;
      // Each may take half of the time that is left, and the last all of it.
      const double seconds = (end - seconds_now()) / (--proofs_left > 0 ? 2 : 1);
      bound += prove(objective, t, candidates[c], task, options, settings, seconds);
      parts.push_back(in_data_units(objective, {t, t + 1}, task));
    }
    fits[c] = join_targets(std::move(parts));
    fits[c].lower_bound = bound;
  }
}

std::vector<Fit> rank_subsets(const Objective& objective, const Candidate& candidate, const Fit& start,
                              Index wanted, const Options& options, double end) {
  const Traits traits = traits_of(candidate.constraint);
  Ranking ranking =
      rank(objective, 0, candidate, as_warm_start(objective, start), wanted, options, end - seconds_now());
  std::vector<Fit> fits;
  for (Solution& solution : ranking.found) {
    const double proved = proved_bound(solution.value, objective.rounding({0, 1}));
    solution.status = ranking.unseen >= proved             ? Status::optimal
                      : fits.empty() && !ranking.has_moved ? start.status
                                                           : Status::stopped;
    Task task{&traits, candidate.ridge, std::move(solution)};
    fits.push_back(in_data_units(objective, {0, 1}, task));
    fits.back().lower_bound = std::clamp(ranking.unseen, 0.0, proved);
  }
  if (fits.empty()) fits.emplace_back(start).lower_bound = 0.0;
  return fits;
}

}  // namespace bestlin
