#include "api/after_selection.hpp"

#include "api/call.hpp"
#include "api/settings.hpp"
#include "api/wald.hpp"
#include "bestlin/describe.hpp"
#include "bestlin/fit.hpp"
#include "constraints/traits.hpp"
#include "runtime/require.hpp"
#include "stats/inference/multi_split.hpp"
#include "stats/row_labels.hpp"
#include "stats/subsampler.hpp"

namespace bestlin {
namespace {

constexpr Index kDataSplits = 50;  // As many as Meinshausen, Meier and Bühlmann take.

// Tests that share their passes over one X.
std::vector<SplitTest> run_together(const WeightedData& weighted, const std::vector<DataSplit>& splits,
                                    const InferenceOptions& options, const FixedEffects* effects) {
  std::vector<SplitTest> tests;
  std::vector<RowSet> row_sets;
  const double fixed = size_product(effects != nullptr ? effects->rank() : options.fit_intercept ? 1 : 0);
  for (const DataSplit& split : splits) {
    row_sets.push_back({split.test_rows});
    const double size = size_product(std::max<Index>(count(split.columns), 1));
    Dependence dependence(options, split.test_rows);
    const double freedom =
        has_outcomes(weighted.data(), split.test_rows, options.loss) && dependence.freedom(1) >= 1
            ? weighted.observations(split.test_rows) - size - fixed - 1
            : 0;
    // Bonferroni's correction, and a factor of 2 for the median over the splits.
    tests.push_back(
        {count(row_sets), split.columns, freedom, (1 - options.level) / (2 * size), std::move(dependence)});
  }
  const Call call(weighted.data().with_row_sets(std::move(row_sets)), options);
  CovarianceRequest request{options.errors, {weighted.counts_rows(), options.loss == LossKind::poisson}};
  request.effects = effects;
  run_split_tests(call.rows(), tests, request, static_cast<const Options&>(options),
                  checked_settings(call.rows(), options));
  return tests;
}

// With the effects fitted to its own rows alone.
SplitTest run_within(const Study& study, const DataSplit& split) {
  const InferenceOptions& options = study.options;
  const auto untested = [&] {
    return run_together(study.weighted, {{split.columns, {}}}, options, nullptr)[0];
  };
  if (split.columns.empty() || !has_outcomes(study.weighted.data(), split.test_rows, options.loss))
    return untested();
  const Within within(study.weighted.on(split.test_rows), study.effects, study.features, split.columns,
                      options);
  if (within.obstacle() != Inference::Obstacle::none) return untested();
  const DataSplit own{within.places_of(split.columns), nonzero_rows(within.weighted().weights())};
  SplitTest test = run_together(within.weighted(), {own}, within.restated(options), within.effects())[0];
  test.columns = split.columns;
  for (Index& j : test.confounders) j = j >= 0 ? study.features[j] : j;
  return test;
}

std::vector<SplitTest> run_tests(const Study& study, const std::vector<DataSplit>& splits) {
  if (study.effects.empty()) return run_together(study.weighted, splits, study.options, nullptr);
  std::vector<SplitTest> tests;
  tests.reserve(splits.size());
  for (const DataSplit& split : splits) tests.push_back(run_within(study, split));
  return tests;
}

// With two ways of clusters, a row that is drawn in only one takes no part, so the sides share no cluster.
std::vector<DataSplit> draw_splits(const Study& study, ModelFits& fits, Index features) {
  const InferenceOptions& options = study.options;
  const WeightedData& weighted = fits.weighted();
  Labels ways = study.blocks();
  if (ways.empty()) ways.emplace_back();
  std::vector<Indices> halves(kDataSplits, sequence(0, weighted.weights().size()));
  std::vector<DataSplit> splits(kDataSplits, {{}, nonzero_rows(weighted.weights())});
  for (Index w = 0; w < count(ways); ++w) {
    Subsampler sampler(weighted.weights(), outcome_classes(weighted.data(), options.loss), ways[w], 0.5,
                       options.resampling_seed + w, options.draw);
    for (Index s = 0; s < kDataSplits; ++s) {
      std::vector<bool> is_drawn(weighted.weights().size());
      for (const Index i : sampler.next()) is_drawn[i] = true;
      halves[s] =
          filtered(std::move(halves[s]), [&](Index i) { return is_drawn[i] && weighted.weights()[i] > 0; });
      splits[s].test_rows = filtered(std::move(splits[s].test_rows), [&](Index i) { return !is_drawn[i]; });
    }
  }
  // Whole clusters may all be of one class. Such a split finds nothing.
  const Indices open =
      where(kDataSplits, [&](Index s) { return has_outcomes(weighted.data(), halves[s], options.loss); });
  std::vector<Indices> subsets;
  for (const Index s : open) subsets.push_back(std::move(halves[s]));
  const std::vector<Indices> chosen = fits.resampler().chosen_on(subsets);
  for (Index i = 0; i < count(open); ++i) {
    require(chosen[i].empty() || (chosen[i].front() >= 0 && chosen[i].back() < features),
            "reported_features must give numbers from 0 to ", features - 1, ".");
    std::set_intersection(chosen[i].begin(), chosen[i].end(), study.features.begin(), study.features.end(),
                          std::back_inserter(splits[open[i]].columns));
  }
  return splits;
}

Inference::Splits describe_splits(const std::vector<SplitTest>& tests) {
  const auto how_many = [&](const auto& passes) { return std::count_if(tests.begin(), tests.end(), passes); };
  return {count(tests), how_many([](const SplitTest& test) { return test.is_robust; }),
          how_many([](const SplitTest& test) { return test.separates; }),
          2 * how_many([](const SplitTest& test) { return test.freedom < 1 && !test.columns.empty(); }) >
              count(tests)};
}

// The chosen features' unshrunk fit, where the model's own saw filled gaps, or effects that were held fixed.
Inference::Obstacle refit_chosen(const Study& study, Inference& found) {
  using Obstacle = Inference::Obstacle;
  const InferenceOptions& options = study.options;
  const Index features = found.fit.features;
  Indices support = joined(where(features, [&](Index j) { return found.coef[j] != 0; }), options.keep);
  sort_unique(support);
  const auto complete = complete_cases(study.weighted, support, options, found.complete_rows);
  if (!complete) return Obstacle::gaps;
  if (!found.complete_rows && (options.absorb.empty() || options.loss == LossKind::squared))
    return Obstacle::none;
  if (options.absorb.empty()) {
    found.coef =
        coefficient_run(unshrunk_fit(complete->data(), support, static_cast<const Options&>(options)));
    return Obstacle::none;
  }
  const Within within(*complete, options.absorb, sequence(0, features), support, options);
  if (within.obstacle() != Obstacle::none) return within.obstacle();
  found.coef =
      coefficient_run(unshrunk_fit(within.weighted().data(), support, within.restated<Options>(options)));
  return Obstacle::none;
}

}  // namespace

bool chooses_features(const Constraint& constraint) {
  return dynamic_cast<const Unconstrained*>(&constraint) == nullptr && describe(constraint).selects;
}

ModelFits::ModelFits(const WeightedData& weighted, const Constraint& constraint,
                     const InferenceOptions& options)
    : given_(weighted), options_(static_cast<const ResamplingOptions&>(options)), data_(weighted.data()) {
  if (!options.absorb.empty()) {
    require(options.degree == 1 && options.activation == Activation::identity,
            "absorb takes no activation, and a degree above 1 only with no constraint and no ridge; add the "
            "products as columns.");
    require(options.loss == LossKind::squared || chooses_features(constraint),
            "For classes and counts, absorb needs a model that chooses columns, or has no constraint and no "
            "ridge.");
    Dataset& data = options_.recoding ? options_.recoding->data : data_;
    Options own = static_cast<const Options&>(options);
    own.keep = options_.recoding ? options_.recoding->keep : own.keep;
    const Indices kept = checked_keep(own, data.columns());
    for (const Category& category : data.categories()) {
      // Beyond this the search would take them for indicators still.
      require(category.end - category.begin <= kMostHeldLevels ||
                  position_in(kept, category.end) - position_in(kept, category.begin) ==
                      category.end - category.begin,
              "With absorb, a model with a constraint or a ridge cannot choose a categorical column of more "
              "than ",
              kMostHeldLevels, " levels; absorb that column too, or drop it.");
    }
    within_ = std::make_unique<Within>(WeightedData(data, weighted.counts_rows()), options.absorb,
                                       sequence(0, data.columns()), kept, own);
    if (obstacle() != Inference::Obstacle::none) return;
    data = within_->weighted().data().with_categories(data.categories());
    options_.fit_intercept = true;
  }
  resampler_ = std::make_unique<Resampler>(data_, constraint, options_);
}

void add_split_tests(const Study& study, ModelFits& fits, Inference& found) {
  const InferenceOptions& options = study.options;
  const Index features = found.fit.features;
  found.obstacle = refit_chosen(study, found);
  if (found.obstacle != Inference::Obstacle::none) return clear_figures(features, found);
  const std::vector<SplitTest> tests = test_on_complete_rows(
      draw_splits(study, fits, features), 1 - options.level,
      [&](const std::vector<DataSplit>& splits) { return run_tests(study, splits); },
      [&](Indices rows, const Indices& columns) {
        return without_filled(std::move(rows), columns, options);
      });
  std::fill_n(found.p_value.begin(), features, 1.0);
  for (const AggregatedTest& test : aggregate_splits(tests)) {
    found.p_value[test.column] = test.p_value;
    found.lower[test.column] = test.lower;
    found.upper[test.column] = test.upper;
  }
  found.splits = describe_splits(tests);
}

}  // namespace bestlin
