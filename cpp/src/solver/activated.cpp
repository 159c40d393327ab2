// Damped Gauss-Newton. Each step is a weighted linear fit under the same constraint, so every set works,
// and needs no line search, which a set that is not convex would not allow.
#include "solver/activated.hpp"

#include "constraints/shared.hpp"

namespace bestlin {
namespace {

constexpr double kFirstDamping = 0.03;
constexpr double kLeastDamping = 1e-9;
constexpr double kMostDamping = 1e5;

// Whether every point of the first candidate's set lies in the second's, because only k has grown.
bool is_smaller(const Candidate& first, const Candidate& second) {
  const Traits a = traits_of(first.constraint);
  const Traits b = traits_of(second.constraint);
  return first.ridge == second.ridge && a.size_kind == Size::count && a.size < b.size &&
         is_same_family(first.constraint, a, second.constraint, b);
}

Fit descend(const Objective& objective, const Candidate& candidate, Fit fit, Index first_target,
            const Options& options, const Settings& settings) {
  const auto evaluate = [&](Fit& point) {
    point.rss =
        objective.rows().rss(point.model.probes(objective.subset(), first_target, options.activation)).sum();
    point.penalty = ridge_penalty(objective, point.model, candidate.ridge);
    return point.rss + point.penalty;
  };
  Settings inner = settings;
  inner.max_iter = 0;
  double value = evaluate(fit);
  const double negligible =
      settings.tol *
      std::max(objective.null_rss().segment(first_target, fit.model.offset.size()).sum(), value);
  double damping = kFirstDamping;
  bool converged = false;
  Index steps = 0;
  while (!converged && steps < settings.limit(500)) {
    ++steps;
    const auto linear = objective.rows().linearized(
        {fit.model.probes(objective.subset(), first_target, options.activation), damping});
    Fit trial = std::move(
        solve_linear(Objective::of(*linear, {0}, options, &objective)[0], {candidate}, inner, &fit)[0]);
    const double trial_value = evaluate(trial);
    // Heavy damping shortens the step, and with it the change that a step can show.
    converged = std::abs(value - trial_value) * (1 + damping) <= settings.tol * std::max(value, negligible);
    if (trial_value < value) {
      fit = std::move(trial);
      value = trial_value;
      damping = std::max(damping / 5, kLeastDamping);
    } else {
      damping = std::max(damping * 8, kFirstDamping / 100);
      converged |= damping > kMostDamping;
    }
  }
  Fit result;
  result.model = std::move(fit.model);
  result.atoms = std::move(fit.atoms);
  result.rss = fit.rss;
  result.penalty = fit.penalty;
  result.status = converged ? Status::stationary : Status::stopped;
  result.iterations = steps;
  return result;
}

}  // namespace

Fit fit_activation(const Objective& objective, const Candidate& candidate, const Fit& linear,
                   const Options& options, Settings settings) {
  if (settings.effort == Effort::fold) {
    // Forward selection takes no warm start. Ranking sparse candidates does not need all the digits.
    settings.effort = Effort::fast;
    if (!candidate.constraint.get().convex()) settings.tol = std::max(settings.tol, 1e-4);
  }
  if (candidate.constraint.get().couples_targets())
    return descend(objective, candidate, linear, 0, options, settings);
  std::vector<Fit> parts;
  for (Index t = 0; t < objective.targets(); ++t)
    parts.push_back(descend(objective, candidate, model_of_target(linear, t), t, options, settings));
  return join_targets(std::move(parts));
}

void fit_activations(const Objective& objective, const std::vector<Candidate>& candidates,
                     std::vector<Fit>& fits, const Options& options, const Settings& settings) {
  const auto value = [&](Index c) { return fits[c].rss + fits[c].penalty; };
  Indices below(candidates.size());  // How many sets lie inside each, which puts the small ones first.
  for (Index c = 0; c < count(candidates); ++c) {
    fits[c] = fit_activation(objective, candidates[c], fits[c], options, settings);
    if (settings.effort == Effort::fold) continue;
    for (const Candidate& other : candidates) below[c] += is_smaller(other, candidates[c]) ? 1 : 0;
  }
  // Stationary points differ with their starts. Where a smaller model did better, go on from that.
  Indices order = sequence(0, count(candidates));
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return below[a] < below[b]; });
  for (const Index c : order) {
    Index best = c;
    for (Index other = 0; other < count(candidates) && below[c] > 0; ++other) {
      if (value(other) < value(best) && is_smaller(candidates[other], candidates[c])) best = other;
    }
    if (best != c) fits[c] = fit_activation(objective, candidates[c], fits[best], options, settings);
  }
}

}  // namespace bestlin
