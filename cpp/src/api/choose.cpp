#include "bestlin/choose.hpp"

#include <cmath>
#include <utility>

#include "api/call.hpp"
#include "api/entry.hpp"
#include "api/many_levels.hpp"
#include "api/scoring.hpp"
#include "api/settings.hpp"
#include "constraints/checks.hpp"
#include "runtime/require.hpp"

namespace bestlin {

// A path of sizes can find a subset that a search at its one size misses. So the final fit gets a rival.
struct RefitHints {
  std::optional<Fit> rival;  // The fit that a criterion scored.
  // After folds there is none at hand. These are the counts of a path, and the place of the chosen one.
  std::vector<double> counts;
  Index chosen = 0;
  double doubtful_loss = kInfinity;  // A final fit that is worse than this is worth the cost of that path.
};

namespace {

// A training error so many times the held-out one shows that the folds found more than the final search.
constexpr double kDoubtfulRatio = 2;
// Near one column for each row the RSS vanishes, and with it any criterion's power to choose.
constexpr Index kRowsPerColumn = 3;

double size_as_stated(const Constraint& constraint) {
  const Traits traits = traits_of(constraint);
  return traits.size_kind == Size::none ? kInfinity : std::abs(traits.size);
}

// The constraint of a family, at one size of its grid.
std::shared_ptr<const Constraint> member_of(const ModelFamily& family, double size) {
  return family.has_grid ? traits_of(*family.constraint).resized(size) : family.constraint;
}

void check_choice(const ChoiceOptions& options) {
  require(!options.families.empty(), "There are no families; give at least one constraint.");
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

// The search of the grids: they are scored, and then made finer around their best.
class GridSearch {
 public:
  GridSearch(const Dataset& data, const ChoiceOptions& options) : data_(data), options_(options) {
    const Index max_k =
        uses_folds(options.rule)
            ? options.max_k
            : std::min(options.max_k, std::max<Index>(weighted_rows(data) / kRowsPerColumn, 1));
    for (const ModelFamily& family : options.families) {
      grids_.push_back(family.has_grid ? automatic_grid(data, *family.constraint, max_k, true, options)
                                       : std::vector<GridPoint>{{size_as_stated(*family.constraint)}});
    }
  }

  Comparison run() {
    score_grids();
    // The grid's steps may have skipped the true count, which would force false columns in.
    while (!leader().skipped.empty() && wants_every_size(options_.rule, table_, best_)) {
      std::vector<GridPoint>& grid = grids_[best().family];
      grid = with_skipped_counts(grid, leader_place());
      score_grids();
    }
    // Where the noise is low, the error has a narrow dip near the true norm, and at a small alpha.
    if (uses_folds(options_.rule) && !leader().refining.empty()) refine();
    const bool is_at_grid_end = leader().ends_grid;
    const auto hints = std::make_shared<const RefitHints>(refit_hints());
    return {std::move(table_.scores), best_, is_at_grid_end, {}, hints};
  }

 private:
  const CandidateScore& best() const { return table_.scores[best_]; }
  const GridPoint& leader() const { return grids_[best().family][leader_place()]; }

  Index leader_place() const {
    const std::vector<GridPoint>& grid = grids_[best().family];
    const auto is_best = [&](const GridPoint& point) { return point.size == best().size; };
    return std::find_if(grid.begin(), grid.end(), is_best) - grid.begin();
  }

  void add_candidates(Index family, double size, std::vector<CandidateScore>& candidates) const {
    CandidateScore candidate;
    candidate.family = family;
    candidate.constraint = member_of(options_.families[family], size);
    candidate.size = size;
    for (const double ridge : ridges_for(*candidate.constraint, options_))
      candidates.emplace_back(candidate).ridge = ridge;
  }

  void score_grids() {
    std::vector<CandidateScore> candidates;
    for (Index family = 0; family < count(grids_); ++family) {
      for (const GridPoint& point : grids_[family]) add_candidates(family, point.size, candidates);
    }
    table_ = score_candidates(data_, std::move(candidates), options_);
    if (!rounding_) rounding_ = rounding_loss(data_, options_.loss);  // y has been checked by now.
    best_ = best_score(options_.rule, table_, *rounding_);
  }

  void refine() {
    const Index family = best().family;
    const std::vector<double> sizes = leader().refining;
    const bool falls = traits_of(*best().constraint).size_kind == Size::penalty;
    const auto is_smaller = [falls](const auto& a, const auto& b) {
      return falls ? a.size > b.size : a.size < b.size;
    };
    std::vector<GridPoint>& grid = grids_[family];
    for (const double size : sizes) grid.push_back({size});
    std::stable_sort(grid.begin(), grid.end(), is_smaller);
    // The scores share one value of an estimated parameter, which depends on all the candidates.
    if (const Loss* loss = loss_of(options_); loss != nullptr && loss->estimates_parameter)
      return score_grids();

    // Otherwise a convex fit does not depend on its neighbours, so only the new sizes need scores.
    std::vector<CandidateScore> added;
    for (const double size : sizes) add_candidates(family, size, added);
    std::vector<CandidateScore>& scores = table_.scores;
    for (CandidateScore& score : score_candidates(data_, std::move(added), options_).scores)
      scores.push_back(std::move(score));
    std::stable_sort(scores.begin(), scores.end(), [&](const CandidateScore& a, const CandidateScore& b) {
      return a.family != b.family ? a.family < b.family : a.family == family && is_smaller(a, b);
    });
    best_ = best_score(options_.rule, table_, *rounding_);
  }

  RefitHints refit_hints() {
    RefitHints hints;
    if (!uses_folds(options_.rule)) {
      hints.rival = std::move(table_.fits[best_].fit);
    } else if (traits_of(*best().constraint).method == Method::subset) {
      for (const CandidateScore& score : table_.scores) {
        if (&score == &best()) hints.chosen = count(hints.counts);
        if (is_same_kind(score, best()) && score.ridge == best().ridge) hints.counts.push_back(score.size);
      }
      if (options_.loss == LossKind::squared)
        hints.doubtful_loss = kDoubtfulRatio * best().mean_loss + *rounding_;
    }
    return hints;
  }

  const Dataset& data_;
  const ChoiceOptions& options_;
  std::vector<std::vector<GridPoint>> grids_;  // One for each family.
  std::optional<double> rounding_;
  ScoreTable table_;
  Index best_ = 0;
};

Result refit_with_hints(const Dataset& data, const Constraint& winner, const RefitHints& hints,
                        const Options& options) {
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
  check_choice(given);
  ChoiceOptions options = given;
  options.ridge = 0;
  if (uses_folds(options.rule) && options.folds.empty()) options.folds = random_folds(data, options);
  Indices waiting = categories_on_trial(data, options);
  if (!waiting.empty()) check_whole(data, options);
  for (;;) {
    const WithoutCategories without(data, waiting, options);
    const ChoiceOptions restated = without.restated(options);
    Comparison found = GridSearch(without.data(), restated).run();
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
