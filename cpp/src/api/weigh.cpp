#include "api/entry.hpp"
#include "solver/evidence.hpp"

namespace bestlin {
namespace {

// The units that the prior counts: columns, or groups of them.
Index count_units(const Traits& traits, Indices columns) {
  if (traits.groups != nullptr) columns = pick(*traits.groups, columns);
  sort_unique(columns);
  return count(columns);
}

// With no closed form for the evidence, Schwarz's approximation stands in.
Weighed weigh_by_likelihood(const Objective& objective, const Fit& fit, const Loss& loss,
                            const Traits& traits, bool is_shared) {
  const Fit::Null null = fit.null.value_or(Fit::Null{});
  const auto misfit = [&](double rss) {
    return loss.log_power > 0 ? loss.log_power * null.observations *
                                    std::log(std::max(rss, 1e-24 * null.rss + 1e-300) / null.observations)
                              : rss;
  };
  Weighed weighed{fit.has_minimum ? fit.status : Status::stationary, objective.weight(), null.rss / 2,
                  fit.rss / 2};
  const Index units = count_units(traits, objective.free_columns());
  for (Index t = loss.ties_targets ? 1 : 0; t < objective.targets(); ++t) {
    const Indices used = filtered(pick(fit.model.columns, nonzero_rows(fit.model.coef.col(t))),
                                  [&](Index j) { return !objective.is_kept(j); });
    weighed.nonzeros += count(used);
    if (t + 1 == objective.targets() || !is_shared)
      weighed.evidence += log_subset_prior(units, count_units(traits, used));
  }
  weighed.misfit = misfit(fit.rss);
  weighed.observations = null.observations;
  weighed.evidence +=
      (misfit(null.rss) - weighed.misfit - volume(weighed.nonzeros) * std::log(null.observations)) / 2;
  weighed.separates = loss.can_separate() && weighed.loss < std::log(2.0);
  return weighed;
}

}  // namespace

std::vector<Weighed> weigh_rows(RowSums& rows, const std::vector<Candidate>& candidates,
                                const Options& options) {
  const Settings settings = checked_settings(rows, candidates, options);
  rows.report_passes_to(options.progress);
  const std::vector<Objective> objectives = objectives_for(rows, {0}, candidates, options, settings);
  const Objective& objective = objectives[0];
  const std::vector<Fit> fits = solve(objective, candidates, options, settings);
  std::vector<Weighed> all;
  if (settings.loss != nullptr && settings.loss->is_convex()) {
    for (Index c = 0; c < count(fits); ++c) {
      const Constraint& constraint = candidates[c].constraint;
      all.push_back(weigh_by_likelihood(objective, fits[c], *settings.loss, traits_of(constraint),
                                        settings.loss->ties_targets || constraint.couples_targets()));
    }
    return all;
  }
  std::vector<Probe> probes;
  for (const Fit& fit : fits) {
    for (Probe& probe : fit.model.probes(0, 0, settings.loss)) probes.push_back(std::move(probe));
  }
  const Mat rss = objective.rows().rss(probes).reshaped(rows.targets(), count(fits));
  const Evidence evidence(objective.weight(), objective.weight() - volume(objective.fixed_rank()));
  const Indices free = objective.free_columns();
  for (Index c = 0; c < count(fits); ++c) {
    const Traits traits = traits_of(candidates[c].constraint);
    const Index units = traits.groups != nullptr ? count_units(traits, free) : count(free);
    const Model& model = fits[c].model;
    Weighed weighed{fits[c].status, objective.weight(), objective.null_rss().sum() / 2, rss.col(c).sum() / 2};
    for (Index t = 0; t < rows.targets(); ++t) {
      const Indices used = filtered(pick(model.columns, nonzero_rows(model.coef.col(t))),
                                    [&](Index j) { return !objective.is_kept(j); });
      weighed.nonzeros += count(used);
      const double least = std::pow(objective.rounding({t, t + 1}).target, 2);
      const double total = objective.total()[t];
      weighed.evidence +=
          evidence.log_factor(count(used), total > 0 ? std::max(rss(t, c), least) / total : 1.0);
      if (t == 0 || !candidates[c].constraint.get().couples_targets())
        weighed.evidence += log_subset_prior(units, count_units(traits, used));
    }
    all.push_back(weighed);
  }
  return all;
}

}  // namespace bestlin
