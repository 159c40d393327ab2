#include "api/entry.hpp"
#include "api/settings.hpp"
#include "objective/predictors.hpp"
#include "solver/evidence.hpp"

namespace bestlin {
namespace {

// The units that the prior counts: columns, or groups of them.
Index count_units(const Traits& traits, const Indices& columns) {
  Indices units = traits.units_of(columns);
  sort_unique(units);
  return count(units);
}

// The columns that one target uses, less the kept ones.
Indices chosen_for(const Objective& objective, const Model& model, Index target) {
  return filtered(pick(model.columns, nonzero_rows(model.coef.col(target))),
                  [&](Index j) { return !objective.is_kept(j); });
}

// With no closed form for the evidence, Schwarz's approximation stands in. A loss that estimates its own
// scale can fit noise as least squares does, so it takes that one's Bayes factor. `excess` is a part of every
// value.
Weighed weigh_by_likelihood(const Objective& objective, const Fit& fit, const Loss& loss,
                            const Traits& traits, bool is_shared, double excess) {
  const Fit::Null null = fit.null.value_or(Fit::Null{});
  const double n = null.observations;
  const auto misfit = [&](double rss) {
    const double least = 1e-24 * null.rss + 1e-300;
    return loss.log_power > 0 ? loss.log_power * n * std::log(std::max(rss - excess, least) / n) : rss;
  };
  Weighed weighed{fit.has_minimum ? fit.status : Status::stationary, objective.weight(), null.rss / 2,
                  fit.rss / 2};
  const Index units = count_units(traits, objective.free_columns());
  for (Index t = loss.ties_targets ? 1 : 0; t < objective.targets(); ++t) {
    const Indices used = chosen_for(objective, fit.model, t);
    weighed.nonzeros += count(used);
    if (t + 1 == objective.targets() || !is_shared)
      weighed.evidence += log_subset_prior(units, count_units(traits, used));
  }
  weighed.misfit = misfit(fit.rss);
  weighed.observations = null.observations;
  const double gain = misfit(null.rss) - weighed.misfit;
  weighed.evidence += loss.log_power > 0
                          ? Evidence(n, n - volume(objective.fixed_rank(), objective.targets()))
                                .log_factor(weighed.nonzeros, std::exp(-gain / n))
                          : (gain - volume(weighed.nonzeros) * std::log(n)) / 2;
  weighed.fit = fit;
  weighed.separates = loss.can_separate() && weighed.loss < std::log(2.0);
  return weighed;
}

// Gross outliers add the same large amount to every fit's value, which would hide their ratios. The likeliest
// fit so far shows it: what its value has beyond that of noise on its scale.
std::vector<Weighed> weigh_likelihoods(const Objective& objective, const std::vector<Fit>& fits,
                                       const std::vector<Candidate>& candidates, const Loss& loss) {
  constexpr int kRounds = 3;
  constexpr double kUsualValue = 2;  // Of a row, over the scale. Gaussian noise gives a little less.
  std::vector<Weighed> all;
  const auto usual_value = [&](const Fit& fit) {
    return kUsualValue * objective.weight() * total_scale(objective.rows(), fit.model.probes(0, 0, &loss));
  };
  Vec usual = Vec::NullaryExpr(count(fits), [&](Index c) { return fits[c].rss; });
  for (Index c = 0; c < count(fits) && loss.has_scale; ++c)
    usual[c] = std::min(usual[c], usual_value(fits[c]));
  Index best = 0;
  usual.maxCoeff(&best);
  for (int round = 0; round < (loss.has_scale ? kRounds : 1); ++round) {
    const double excess = fits[best].rss - usual[best];
    all.clear();
    for (Index c = 0; c < count(fits); ++c) {
      const Constraint& constraint = candidates[c].constraint;
      const double own = std::min(excess, fits[c].rss - usual[c]);
      all.push_back(weigh_by_likelihood(objective, fits[c], loss, traits_of(constraint),
                                        loss.ties_targets || constraint.couples_targets(), own));
    }
    best = std::max_element(all.begin(), all.end(),
                            [](const Weighed& a, const Weighed& b) { return a.evidence < b.evidence; }) -
           all.begin();
  }
  return all;
}

}  // namespace

std::vector<Weighed> weigh_rows(RowSums& rows, const std::vector<Candidate>& candidates,
                                const Options& options) {
  const Settings settings = checked_settings(rows, candidates, options);
  rows.report_passes_to(options.progress);
  const std::vector<Objective> objectives = objectives_for(rows, {0}, candidates, options, settings);
  const Objective& objective = objectives[0];
  const std::vector<Fit> fits = solve(objective, candidates, options, settings);
  if (settings.loss != nullptr && settings.loss->is_convex())
    return weigh_likelihoods(objective, fits, candidates, *settings.loss);
  std::vector<Weighed> all;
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
    Weighed weighed{fits[c].status, objective.weight(), objective.null_rss().sum() / 2, rss.col(c).sum() / 2};
    for (Index t = 0; t < rows.targets(); ++t) {
      const Indices used = chosen_for(objective, fits[c].model, t);
      weighed.nonzeros += count(used);
      const double least = std::pow(objective.rounding({t, t + 1}).target, 2);
      const double total = objective.total()[t];
      weighed.evidence +=
          evidence.log_factor(count(used), total > 0 ? std::max(rss(t, c), least) / total : 1.0);
      if (t == 0 || !candidates[c].constraint.get().couples_targets())
        weighed.evidence += log_subset_prior(units, count_units(traits, used));
    }
    weighed.fit = fits[c];
    weighed.fit.rss = rss.col(c).sum();
    all.push_back(std::move(weighed));
  }
  return all;
}

}  // namespace bestlin
