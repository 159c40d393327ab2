#include "api/double_selection.hpp"

#include "api/call.hpp"
#include "api/wald.hpp"
#include "bestlin/choose.hpp"
#include "stats/row_labels.hpp"

namespace bestlin {
namespace {

constexpr Index kFirstMostControls = 32;  // Of y. The grid goes on only where its end is the best.
constexpr Index kLeastRowsToChoose = 10;
constexpr double kBarringWeight = 1e12;  // On a penalty: the column can then not predict itself.

Indices support_of(const Result& fit) {
  return where(fit.features, [&](Index j) { return fit.coef[j] != 0; });
}

// Cross-validated, with no ridge, and with none of the model's own limits.
ChoiceOptions choice_of_controls(const Study& study, const Options& options) {
  ChoiceOptions choice;
  static_cast<Options&>(choice) = options;
  choice.search = Search::fast;
  choice.tol = Options().tol;
  choice.max_iter = 0;
  choice.seed = study.options.resampling_seed;
  choice.ridges = {0};
  if (Labels blocks = study.blocks(); !blocks.empty()) choice.groups = std::move(blocks[0]);
  return choice;
}

Indices controls_of_outcome(const Dataset& data, ChoiceOptions choice) {
  const Index most = std::exchange(choice.max_k, kFirstMostControls);
  Selection found = choose(data, choice);
  choice.max_k = most;
  if (found.is_at_grid_end) found = choose(data, choice);
  return joined(support_of(found.result), choice.keep);
}

// The weights times the variance of y, at the fit to these features.
Vec information_weights(const WeightedData& weighted, const Indices& features, const Options& options) {
  constexpr double kLeastShare = 1e-6;  // Rows that are separated have none.
  const Loss* loss = loss_of(options);
  if (loss == nullptr) return weighted.weights();
  const Result fit = unshrunk_fit(weighted.data(), features, options);
  const Call call(weighted.data(), options, false);
  const Mat coef = Eigen::Map<const Vec>(fit.coef.data(), fit.features);
  Gathered rows = std::move(call.rows().gather({{0, sequence(0, fit.features), coef}})[0]);
  const Vec curvature = loss->bind(std::move(rows.outcomes))->at(rows.x.array() + fit.intercept[0]).curvature;
  const Vec relative = (curvature / std::max(curvature.mean(), 1e-300)).cwiseMax(kLeastShare);
  return spread_rows(relative, nonzero_rows(weighted.weights()), weighted.weights().size());
}

// By the lasso, since a best subset drops too many of the weak ones. The other kept terms stay in.
Indices controls_of_term(const WeightedData& weighted, const Vec& weights, Index term, ChoiceOptions choice) {
  const Call call(weighted.data(), choice, false);
  const Vec values = call.rows().gather({{0, {term}}})[0].x;
  if (values.minCoeff() == values.maxCoeff()) return {};
  const Vec target = spread_rows(values, nonzero_rows(weighted.weights()), weights.size());
  std::vector<double> prices(call.rows().features(), 1.0);
  prices[term] = kBarringWeight;
  choice.families = {any_size(L1Penalty(1, std::move(prices)))};
  choice.loss = LossKind::squared;
  choice.standardize = true;
  choice.keep = filtered(std::move(choice.keep), [&](Index j) { return j != term; });
  return support_of(choose(Dataset(weighted.data().local()->X, target, weights), choice).result);
}

// With every level of a small categorical column that has any, so that its first is not singled out.
Indices with_whole_columns(Indices features, const std::vector<Category>& categories) {
  sort_unique(features);
  Indices levels;
  for (const Category& category : categories) {
    if (category.end - category.begin < kMostTestedLevels &&
        position_in(features, category.begin) < position_in(features, category.end))
      levels = joined(std::move(levels), sequence(category.begin, category.end));
  }
  sort_unique(features = joined(std::move(features), levels));
  return features;
}

// The features for the refit, or none if there is an obstacle.
Indices doubly_selected(const Study& study, const WeightedData& given, Inference::Obstacle& obstacle) {
  const Options& options = study.options;
  // Rows in chunks are copied too, since they cannot give one of their columns as a target.
  const bool copies = !study.effects.empty() || given.data().local() == nullptr;
  std::optional<Within> within;
  const auto prepare = [&](const Indices& fitted) {
    if (copies) obstacle = within.emplace(given, study.effects, study.features, fitted, options).obstacle();
    return obstacle == Inference::Obstacle::none;
  };
  const auto weighted = [&]() -> const WeightedData& { return within ? within->weighted() : given; };
  if (!prepare(study.kept)) return {};
  ChoiceOptions choice = choice_of_controls(study, within ? within->restated(options) : options);
  sort_unique(choice.keep);
  if (count(choice.keep) == count(study.features)) return study.features;

  const Indices rows = nonzero_rows(weighted().weights());
  if (count(rows) >= kLeastRowsToChoose) choice.folds = random_folds(weighted().data(), choice);
  const auto can_train = [&](const Fold& fold) {
    Indices train;
    std::set_difference(rows.begin(), rows.end(), fold.test.begin(), fold.test.end(),
                        std::back_inserter(train));
    return has_outcomes(weighted().data(), train, options.loss);
  };
  if (choice.folds.empty() || !std::all_of(choice.folds.begin(), choice.folds.end(), can_train)) {
    obstacle = Inference::Obstacle::few_outcomes;
    return {};
  }
  Indices places = controls_of_outcome(weighted().data(), choice);
  sort_unique(places);
  if (!study.effects.empty() && options.loss != LossKind::squared) {
    if (!prepare(pick(study.features, places))) return {};
    choice.folds = random_folds(weighted().data(), choice);  // More rows may have been dropped.
  }
  const Vec weights = information_weights(weighted(), places, choice);
  for (const Index term : study.kept) {
    places = joined(std::move(places),
                    controls_of_term(weighted(), weights, position_in(study.features, term), choice));
  }
  const Indices features = pick(study.features, places);
  return with_whole_columns(features, given.data().categories());
}

// The refit with the controls, and its features.
std::pair<Inference, Indices> refit_with_controls(const Study& study, Inference::Kept& kept) {
  const auto complete = [&](const Indices& features) {
    auto rows = complete_cases(study.weighted, features, study.options, kept.complete_rows);
    if (!rows) kept.obstacle = Inference::Obstacle::gaps;
    return rows;
  };
  std::optional<WeightedData> rows = complete(kept.terms);
  const Indices features = rows ? doubly_selected(study, *rows, kept.obstacle) : Indices();
  if (features.empty()) return {};
  std::set_difference(features.begin(), features.end(), kept.terms.begin(), kept.terms.end(),
                      std::back_inserter(kept.controls));
  rows = complete(features);
  if (!rows) return {};
  const Within within(*rows, study.effects, features, features, study.options);
  InferenceOptions options = study.options;
  options.errors = Errors::robust;
  Inference refit;
  add_wald_tests(within, options, true, refit);
  kept.obstacle = refit.obstacle;
  return {std::move(refit), features};
}

}  // namespace

void add_kept_tests(const Study& study, Inference& found) {
  Inference::Kept kept;
  kept.terms = study.kept;
  const auto [refit, features] =
      kept.terms.empty() ? std::pair<Inference, Indices>() : refit_with_controls(study, kept);
  // With no noise there is no error to estimate, and no confounder is missed: the splits' figures stand.
  if (kept.obstacle == Inference::Obstacle::exact_fit) return;
  for (auto* run : {&found.std_error, &found.p_value, &found.lower, &found.upper}) {
    for (const Index j : study.options.keep) (*run)[j] = std::numeric_limits<double>::quiet_NaN();
  }
  found.kept = kept;
  if (!refit.covariance) return;
  found.kept->freedom = refit.covariance->test_freedom;
  found.dropped_rows = refit.dropped_rows;
  for (const Index j : kept.terms) {
    const Index place = position_in(features, j);
    for (const auto run : {&Inference::coef, &Inference::std_error, &Inference::p_value, &Inference::lower,
                           &Inference::upper, &Inference::effective_clusters})
      (found.*run)[j] = (refit.*run)[place];
  }
}

}  // namespace bestlin
