#include "bestlin/stability.hpp"

#include "api/call.hpp"
#include "api/resample.hpp"
#include "bestlin/choose.hpp"
#include "bestlin/describe.hpp"
#include "design/terms.hpp"
#include "runtime/require.hpp"
#include "stats/row_labels.hpp"
#include "stats/subsampler.hpp"

namespace bestlin {
namespace {

constexpr Index kResamplesAtOnce = 25;  // They share their passes, and each holds a list of its rows.

// The input columns that these features read.
Indices inputs_of(const Indices& features, const Terms& terms, const Indices& inputs) {
  Indices read;
  for (const Index j : features) read = joined(std::move(read), pick(inputs, terms.factors(j)));
  sort_unique(read);
  return read;
}

void add_substitutes(const Dataset& data, const Constraint& constraint, const StabilityOptions& options,
                     const Result& fit, Stability& found) {
  const Indices places =
      where(count(found.support), [&](Index i) { return !holds(options.keep, found.support[i]); });
  const bool is_least_squares =
      fit.targets == 1 && options.loss == LossKind::squared && options.activation == Activation::identity;
  if (options.substitutes == 0 || places.empty() || !is_least_squares) return;
  if (!describe(CategoryCounter(data, options)(constraint)).has_substitutes) return;
  auto lists =
      substitutes(data, pick(found.support, places), std::min(options.substitutes, fit.features), options);
  found.substitutes.resize(found.support.size());
  for (Index i = 0; i < count(places); ++i) {
    for (Substitute& other : lists[i])
      other.loss_increase /= fit.report.null_loss > 0 ? fit.report.null_loss : 1;
    found.substitutes[places[i]] = std::move(lists[i]);
  }
}

}  // namespace

Stability stability(const Dataset& data, const Constraint& constraint, const StabilityOptions& options) {
  const ConstraintFacts facts = describe(constraint);
  require(facts.selects || facts.has_atoms,
          "This constraint does not choose among columns; use one such as Sparse or L1Ball.");
  require(options.resamples >= 1, "resamples is ", options.resamples, "; it must be 1 or more.");
  require(options.substitutes >= 0, "substitutes is ", options.substitutes, "; it must be 0 or more.");
  const Vec weights = checked_row_weights(data);
  Subsampler sampler(weights, outcome_classes(data, options.loss), options.groups, options.fraction,
                     options.resampling_seed, options.draw);
  Resampler resampler(data, constraint, options);
  const Result fit = resampler.fit_all_rows();
  const std::vector<double>& values = facts.has_atoms ? fit.atom_weights : fit.coef;
  const Index features = count(values) / fit.targets;

  Stability found;
  found.support = nonzero_rows(Eigen::Map<const Mat>(values.data(), features, fit.targets));
  found.frequencies.resize(features);
  const Terms terms(data.columns(), options);
  const Indices inputs = input_columns(data);
  if (!facts.has_atoms) found.column_frequencies.resize(inputs.back() + 1);
  double fitted = 0;
  for (Index done = 0; done < options.resamples;) {
    std::vector<Indices> subsets(std::min(kResamplesAtOnce, options.resamples - done));
    for (Indices& rows : subsets) rows = sampler.next();
    done += count(subsets);
    // A resample that lacks a class, or has only counts of 0, has no fit and does not count.
    subsets.erase(
        std::remove_if(subsets.begin(), subsets.end(),
                       [&](const Indices& rows) { return !has_outcomes(data, rows, options.loss); }),
        subsets.end());
    for (const Indices& chosen : resampler.chosen_on(subsets)) {
      ++fitted;
      for (const Index j : chosen) found.frequencies.at(j) += 1;
      if (facts.has_atoms) continue;
      for (const Index input : inputs_of(chosen, terms, inputs)) found.column_frequencies[input] += 1;
    }
    if (options.on_resamples) options.on_resamples(done);
  }
  require(
      fitted > 0,
      "No resample has every class, an event, or a count above 0; raise fraction, or leave out the groups.");
  for (double& frequency : found.frequencies) frequency /= fitted;
  for (double& frequency : found.column_frequencies) frequency /= fitted;
  found.drawn = sampler.drawn();
  found.available = sampler.available();
  found.converged =
      resampler.has_converged() && (fit.report.status != Status::stopped || !fit.report.has_minimum);
  add_substitutes(data, constraint, options, fit, found);
  return found;
}

}  // namespace bestlin
