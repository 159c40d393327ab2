#include "bestlin/choose.hpp"

#include <utility>

#include "api/averaged.hpp"
#include "api/call.hpp"
#include "api/entry.hpp"
#include "api/grid_search.hpp"
#include "api/many_levels.hpp"
#include "api/scoring.hpp"
#include "api/settings.hpp"
#include "constraints/checks.hpp"
#include "runtime/require.hpp"

namespace bestlin {

namespace {

void check_choice(const ChoiceOptions& options) {
  require(
      options.rule != Rule::average || options.search != Search::exact,
      R"(rule="average" makes no final fit that search="exact" could prove; leave the search at "auto".)");
  for (const ModelFamily& family : options.families) {
    require(family.constraint != nullptr, "A family has no constraint; make it by any_size() or as_given().");
    require(uses_folds(options.rule) || traits_of(*family.constraint).selects,
            "A rule without folds counts nonzero coefficients, which does not measure the size of a model "
            "whose coefficients are dense; use a rule with folds.");
  }
  require(uses_folds(options.rule) || std::all_of(options.ridges.begin(), options.ridges.end(),
                                                  [](double ridge) { return ridge == 0; }),
          "A rule without folds uses no ridge; leave the ridges out, or use a rule with folds.");
}

// What is wrong with the problem must be said in its own numbering, before any columns are left out.
void check_whole(const Dataset& data, const ChoiceOptions& options) {
  const Indices kept = checked_keep(options, Terms(data.columns(), options).size());
  for (const ModelFamily& family : options.families)
    why_empty(traits_of(family.constraint), Terms(data.columns(), options).size(), kept, data.targets());
  Options plain;
  plain.fit_intercept = options.fit_intercept;
  Objective::of(*open_dataset(data, plain, plain.fit_intercept), {0}, plain);
}

Result refit_with_hints(const Dataset& data, const Constraint& winner, const RefitHints& hints,
                        const Options& options) {
  if (hints.average) return averaged_result(data, *hints.average, options);
  CategoryCounter counted(data, options);
  const auto open = [&] { return open_dataset(data, options, options.fit_intercept); };
  const auto fit_against = [&](const Fit* rival) {
    return std::move(fit_rows(*open(), {{counted(winner), options.ridge}}, options, true, rival)[0]);
  };
  if (hints.counts.empty()) return fit_against(hints.rival ? &*hints.rival : nullptr);
  // A proof gets its rival at once, since a second fit would spend its time limit again.
  if (options.search != Search::exact) {
    Result result = fit_against(nullptr);
    if (!(result.report.rss / size_product(2, result.report.weight, result.targets) > hints.doubtful_loss))
      return result;
  }
  const Traits traits = traits_of(winner);
  require(traits.method == Method::subset,
          "The comparison chose a Sparse; pass its best constraint to refit.");
  std::vector<std::unique_ptr<Constraint>> sized;
  std::vector<Candidate> path;
  for (const double size : hints.counts)
    path.push_back({counted(*sized.emplace_back(traits.resized(size))), options.ridge});
  return fit_against(&weigh_rows(*open(), path, true, 1.0, options)[hints.chosen].fit);
}

}  // namespace

Comparison compare(const Dataset& data, const ChoiceOptions& given) {
  const Session session(given.threads, given.poll);
  ChoiceOptions options = with_families(given);
  check_choice(options);
  options.ridge = 0;
  if (uses_folds(options.rule) && options.folds.empty()) options.folds = random_folds(data, options);
  Indices waiting = categories_on_trial(data, options);
  if (!waiting.empty()) check_whole(data, options);
  for (;;) {
    const WithoutCategories without(data, waiting, options);
    const ChoiceOptions restated = without.restated(options);
    Comparison found = search_grids(without.data(), restated);
    const Indices winners = trial_winners(data, waiting, without, found.scores[found.best], options);
    waiting = filtered(std::move(waiting), [&](Index c) { return !holds(winners, c); });
    if (!winners.empty()) continue;
    if (waiting.empty()) return found;
    for (CandidateScore& score : found.scores)
      score.constraint = member_of(options.families[score.family], score.size);
    found.left_out = std::move(waiting);
    return found;
  }
}

Result refit(const Dataset& data, const Constraint& winner, const Comparison& comparison,
             const Options& given) {
  const Session session(given.threads, given.poll);
  const auto is_category = [&](Index c) {
    return c >= 0 && c < count(data.categories()) && data.local() != nullptr &&
           data.categories()[c].end > data.categories()[c].begin;
  };
  require(comparison.hints && comparison.best >= 0 && comparison.best < count(comparison.scores) &&
              std::all_of(comparison.left_out.begin(), comparison.left_out.end(), is_category),
          "refit takes what compare returned, and data with the same categories.");
  const WithoutCategories without(data, comparison.left_out, given);
  Options options = given;
  options.keep = without.restated_keep(given.keep);
  options.ridge = comparison.scores[comparison.best].ridge;
  Result result =
      refit_with_hints(without.data(), *without.restated(borrowed(winner)), *comparison.hints, options);
  result.has_offset = data.has_offset();
  return without.on_all_terms(std::move(result));
}

Selection choose(const Dataset& data, const ChoiceOptions& options) {
  Comparison comparison = compare(data, options);
  Result result = refit(data, *comparison.scores[comparison.best].constraint, comparison, options);
  return {std::move(comparison), std::move(result)};
}

std::vector<double> size_grid(const Dataset& data, const Constraint& family, Index max_k,
                              const Options& options) {
  const Session session(options.threads, options.poll);
  std::vector<double> sizes;
  for (const GridPoint& point : automatic_grid(data, family, max_k, false, options))
    sizes.push_back(point.size);
  return sizes;
}

}  // namespace bestlin
