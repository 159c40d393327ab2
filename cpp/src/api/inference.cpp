// Which figures are valid for a model, and the tests after selection.
#include "bestlin/inference.hpp"

#include <limits>

#include "api/call.hpp"
#include "api/entry.hpp"
#include "api/resample.hpp"
#include "api/settings.hpp"
#include "api/wald.hpp"
#include "bestlin/describe.hpp"
#include "bestlin/fit.hpp"
#include "runtime/require.hpp"
#include "stats/inference/multi_split.hpp"
#include "stats/inference/student_t.hpp"
#include "stats/row_labels.hpp"
#include "stats/subsampler.hpp"

namespace bestlin {
namespace {

using Obstacle = Inference::Obstacle;

constexpr Index kDataSplits = 50;  // As many as Meinshausen, Meier and Bühlmann take.

Indices without_filled(Indices rows, const Indices& features, const InferenceOptions& options) {
  if (!options.filled_rows) return rows;
  Indices filled = options.filled_rows(features);
  sort_unique(filled);
  return filtered(std::move(rows),
                  [&](Index i) { return !std::binary_search(filled.begin(), filled.end(), i); });
}

// The rows that are complete in these features. It notes their number if some are not, and gives nothing if
// they are too few for a fit.
std::optional<WeightedData> complete_cases(const WeightedData& weighted, const Indices& features,
                                           const InferenceOptions& options, Inference& found) {
  const Indices all = nonzero_rows(weighted.weights());
  const Indices rows = without_filled(all, features, options);
  if (rows.size() == all.size()) return weighted;
  found.complete_rows = count(rows);
  if (weighted.observations(rows) > size_product(count(features) + (options.fit_intercept ? 1 : 0)) &&
      weighted.has_outcomes(rows, options.loss))
    return weighted.on(rows);
  found.obstacle = Obstacle::gaps;
  std::fill(found.coef.begin(), found.coef.end(), std::numeric_limits<double>::quiet_NaN());
  return std::nullopt;
}

Result unshrunk_fit(const Dataset& data, const Indices& features, Options options) {
  options.keep = features;
  const Call call(data, options);
  const Sparse no_others(0);
  return fit_rows(call.rows(), {{no_others}}, options, false)[0];
}

std::vector<SplitTest> run_tests(const WeightedData& weighted, const std::vector<DataSplit>& splits,
                                 const InferenceOptions& options) {
  std::vector<SplitTest> tests;
  std::vector<RowSet> row_sets;
  for (const DataSplit& split : splits) {
    row_sets.push_back({split.test_rows});
    const double size = size_product(std::max<Index>(count(split.columns), 1));
    const double freedom =
        weighted.has_outcomes(split.test_rows, options.loss)
            ? weighted.observations(split.test_rows) - size - (options.fit_intercept ? 2 : 1)
            : 0;
    // Bonferroni's correction, and a factor of 2 for the median over the splits.
    const double error = (1 - options.level) / (2 * size);
    tests.push_back({count(row_sets), split.columns, freedom, critical_value(error, std::max(freedom, 1.0))});
  }
  const Call call(weighted.data().with_row_sets(std::move(row_sets)), options);
  const CovarianceRequest request{options.errors,
                                  {weighted.counts_rows(), options.loss == LossKind::poisson}};
  run_split_tests(call.rows(), tests, request, static_cast<const Options&>(options),
                  checked_settings(call.rows(), options));
  return tests;
}

std::vector<DataSplit> draw_splits(const WeightedData& weighted, Resampler& resampler,
                                   const InferenceOptions& options, Index features) {
  Subsampler sampler(weighted.weights(), outcome_classes(weighted.data(), options.loss), {}, 0.5,
                     options.resampling_seed, options.draw);
  std::vector<Indices> halves(kDataSplits);
  for (Indices& rows : halves) rows = sampler.next();
  const std::vector<Indices> chosen = resampler.chosen_on(halves);
  std::vector<DataSplit> splits;
  for (Index s = 0; s < kDataSplits; ++s) {
    require(chosen[s].empty() || (chosen[s].front() >= 0 && chosen[s].back() < features),
            "reported_features must give numbers from 0 to ", features - 1, ".");
    splits.push_back({chosen[s], filtered(complement(halves[s], weighted.weights().size()),
                                          [&](Index i) { return weighted.weights()[i] > 0; })});
  }
  return splits;
}

Inference::Splits describe_splits(const std::vector<SplitTest>& tests) {
  const auto how_many = [&](const auto& passes) { return std::count_if(tests.begin(), tests.end(), passes); };
  return {count(tests), how_many([](const SplitTest& test) { return test.is_robust; }),
          how_many([](const SplitTest& test) { return test.separates; }),
          2 * how_many([](const SplitTest& test) { return test.freedom < 1; }) > count(tests)};
}

void add_split_tests(const WeightedData& weighted, Resampler& resampler, const InferenceOptions& options,
                     Inference& found) {
  const Index features = found.fit.features;
  Indices support = joined(where(features, [&](Index j) { return found.coef[j] != 0; }), options.keep);
  sort_unique(support);
  const std::optional<WeightedData> complete = complete_cases(weighted, support, options, found);
  if (!complete) return;
  if (found.complete_rows)
    found.coef =
        coefficient_run(unshrunk_fit(complete->data(), support, static_cast<const Options&>(options)));
  const std::vector<SplitTest> tests = test_on_complete_rows(
      draw_splits(weighted, resampler, options, features), 1 - options.level,
      [&](const std::vector<DataSplit>& splits) { return run_tests(weighted, splits, options); },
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

Obstacle obstacle_to_splits(bool selects, const Options& options) {
  if (options.activation != Activation::identity) return Obstacle::activation;
  if (!selects) return Obstacle::shrinkage;
  // Simulations of these hold the error rate.
  const bool is_tested = options.loss == LossKind::squared || options.loss == LossKind::logistic ||
                         options.loss == LossKind::poisson;
  return is_tested ? Obstacle::none : Obstacle::loss;
}

}  // namespace

Inference inference(const Dataset& data, const Constraint& constraint, const InferenceOptions& options) {
  require(options.level > 0 && options.level < 1, "level is ", options.level,
          "; it must lie between 0 and 1.");
  require(data.targets() == 1, "inference is for one target or two classes, and y has ", data.targets(),
          "; give one target, or one class against the rest, at a time.");
  const WeightedData weighted(data, options.weights_are_counts);
  const Index features = term_count(data.columns(), options.degree, options.interaction_only);
  require(features > 0, "X has no columns; it needs at least one.");
  Inference found;
  found.counts_rows = weighted.counts_rows();
  for (auto* run : {&found.coef, &found.std_error, &found.p_value, &found.lower, &found.upper})
    run->assign(features + 1, std::numeric_limits<double>::quiet_NaN());

  const bool is_free = dynamic_cast<const Unconstrained*>(&constraint) != nullptr;
  if (is_free && options.ridge == 0 && options.activation == Activation::identity) {
    found.method = Inference::Method::wald;
    if (const auto complete = complete_cases(weighted, sequence(0, features), options, found))
      add_wald_tests(*complete, options, found);
    return found;
  }
  const bool selects = !is_free && describe(constraint).selects;
  require(!selects || options.errors != Errors::robust,
          "errors=\"robust\" is not offered with a constraint that chooses columns, such as Sparse or "
          "L1Ball; use \"auto\".");
  Resampler resampler(weighted.data(), constraint, options);
  found.fit = resampler.fit_all_rows();
  require(count(found.fit.coef) == features && found.fit.features == features, "reported_fit must give ",
          features, " coefficients.");
  found.coef = coefficient_run(found.fit);
  found.obstacle = obstacle_to_splits(selects, options);
  if (found.obstacle != Obstacle::none) return found;
  found.method = Inference::Method::splits;
  add_split_tests(weighted, resampler, options, found);
  return found;
}

}  // namespace bestlin
