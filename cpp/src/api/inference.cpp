// Which figures are valid for a model.
#include "bestlin/inference.hpp"

#include "api/after_selection.hpp"
#include "api/double_selection.hpp"
#include "api/panel.hpp"
#include "api/wald.hpp"
#include "bestlin/fit.hpp"
#include "runtime/parallel.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

using Obstacle = Inference::Obstacle;

Obstacle obstacle_to_splits(bool selects, const Options& options) {
  if (options.activation != Activation::identity) return Obstacle::activation;
  if (!selects) return Obstacle::shrinkage;
  // Simulations of these hold the error rate.
  const bool is_tested = options.loss == LossKind::squared || options.loss == LossKind::logistic ||
                         options.loss == LossKind::poisson || options.loss == LossKind::negative_binomial;
  return is_tested ? Obstacle::none : Obstacle::loss;
}

void infer_without_constraint(const WeightedData& weighted, const Indices& features,
                              const InferenceOptions& options, Inference& found) {
  found.method = Inference::Method::wald;
  const auto complete = complete_cases(weighted, features, options, found.complete_rows);
  if (!complete) {
    found.obstacle = Obstacle::gaps;
  } else if (options.absorb.empty()) {
    add_wald_tests(*complete, options, found);
  } else {
    add_wald_tests(Within(*complete, options.absorb, features, features, options), options, false, found);
  }
}

void infer_under_constraint(const WeightedData& weighted, const Constraint& constraint, Index features,
                            const InferenceOptions& options, Inference& found) {
  const bool selects = chooses_features(constraint);
  require(!selects || options.errors != Errors::robust || !options.keep.empty(),
          "errors=\"robust\" is not offered with a constraint that chooses columns, such as Sparse or "
          "L1Ball, unless the model keeps some; use \"auto\".");
  ModelFits fits(weighted, constraint, options);
  found.obstacle = fits.obstacle();
  if (found.obstacle != Obstacle::none) return;
  found.fit = fits.resampler().fit_all_rows();
  require(count(found.fit.coef) == features && found.fit.features == features, "reported_fit must give ",
          features, " coefficients.");
  found.coef = coefficient_run(found.fit);
  found.obstacle = obstacle_to_splits(selects, options);
  if (found.obstacle != Obstacle::none) return;
  found.method = Inference::Method::splits;
  const Study study(weighted, options);
  require(
      study.kept.empty() || weighted.data().local() != nullptr || fits_in_a_copy(weighted.data(), features),
      "The tests of kept terms copy rows that are in chunks, and these are above the limit of 500 million "
      "numbers; use fewer columns, or map X from a file.");
  add_split_tests(study, fits, found);
  if (!options.keep.empty()) add_kept_tests(study, found);
}

}  // namespace

Inference inference(const Dataset& data, const Constraint& constraint, const InferenceOptions& options) {
  require(options.level > 0 && options.level < 1, "level is ", options.level,
          "; it must lie between 0 and 1.");
  require(data.targets() == 1, "inference is for one target or two classes, and y has ", data.targets(),
          "; give one target, or one class against the rest, at a time.");
  const Session session(options.threads, options.poll);
  const WeightedData weighted(data, options.weights_are_counts);
  const Index features = term_count(data.columns(), options.degree, options.interaction_only);
  require(features > 0, "X has no columns; it needs at least one.");
  Inference found;
  found.counts_rows = weighted.counts_rows();
  found.cluster_counts = check_panel(weighted, options);
  clear_figures(features, found);

  const bool is_free = dynamic_cast<const Unconstrained*>(&constraint) != nullptr;
  if (is_free && options.ridge == 0 && options.activation == Activation::identity) {
    infer_without_constraint(weighted, sequence(0, features), options, found);
  } else {
    infer_under_constraint(weighted, constraint, features, options, found);
  }
  if (options.absorb.empty()) return found;
  for (auto* run : {&found.coef, &found.std_error, &found.p_value, &found.lower, &found.upper})
    run->back() = std::numeric_limits<double>::quiet_NaN();  // The effects hold the intercept.
  return found;
}

}  // namespace bestlin
