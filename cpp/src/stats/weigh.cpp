#include "stats/weigh.hpp"

#include <cmath>

#include "objective/predictors.hpp"
#include "stats/evidence.hpp"

namespace bestlin {
namespace {

// The units that the prior counts: columns, or groups of them.
Index count_column_groups(const Traits& traits, const Indices& columns) {
  Indices units = traits.column_groups_of(columns);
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
                            const Traits& traits, bool is_shared, double excess, double row_weight) {
  const Fit::Null null = fit.null.value_or(Fit::Null{});
  const double n = null.observations / row_weight;
  const auto misfit = [&](double rss) {
    const double least = 1e-24 * null.rss + 1e-300;
    return loss.log_power > 0
               ? loss.log_power * n * std::log(std::max(rss - excess, least) / null.observations)
               : rss / row_weight;
  };
  Weighed weighed{fit.has_minimum ? fit.status : Status::stationary, objective.weight(), null.rss / 2,
                  fit.rss / 2};
  const Index units = count_column_groups(traits, objective.free_columns());
  for (Index t = loss.ties_targets ? 1 : 0; t < objective.targets(); ++t) {
    const Indices used = chosen_for(objective, fit.model, t);
    weighed.nonzeros += count(used);
    if (t + 1 == objective.targets() || !is_shared)
      weighed.evidence += log_subset_prior(units, count_column_groups(traits, used));
  }
  weighed.misfit = misfit(fit.rss);
  // Rows that are separated pin each coefficient down to 1/n of its range, not 1/√n, which doubles its price.
  if (loss.can_separate() && weighed.loss < row_weight * std::log(2.0))
    weighed.misfit += size_product(weighed.nonzeros) * std::log(std::max(n, 2.0));
  weighed.observations = n;
  weighed.row_weight = row_weight;
  const double gain = misfit(null.rss) - weighed.misfit;
  weighed.evidence += loss.log_power > 0
                          ? Evidence(n, n - size_product(objective.fixed_rank(), objective.targets()))
                                .log_factor(weighed.nonzeros, std::exp(-gain / n))
                          : (gain - size_product(weighed.nonzeros) * std::log(n)) / 2;
  weighed.fit = fit;
  return weighed;
}

Index likeliest(const std::vector<Weighed>& all) {
  const auto is_worse = [](const Weighed& a, const Weighed& b) { return a.evidence < b.evidence; };
  return std::max_element(all.begin(), all.end(), is_worse) - all.begin();
}

// Gross outliers add the same large amount to every fit's value, which would hide their ratios. The likeliest
// fit so far shows it: what its value has beyond that of noise on its scale.
std::vector<Weighed> weigh_likelihoods(const Objective& objective, const std::vector<Fit>& fits,
                                       const std::vector<Candidate>& candidates, const Loss& loss,
                                       double row_weight) {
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
                                        loss.ties_targets || constraint.couples_targets(), own, row_weight));
    }
    best = likeliest(all);
  }
  return all;
}

// Of each target, for each fit.
Mat rss_of(const Objective& objective, const std::vector<Fit>& fits, const Loss* loss) {
  std::vector<Probe> probes;
  for (const Fit& fit : fits) {
    for (Probe& probe : fit.model.probes(0, 0, loss)) probes.push_back(std::move(probe));
  }
  return objective.rows().rss(probes).reshaped(objective.targets(), count(fits));
}

std::vector<Weighed> weigh_squares(const Objective& objective, const std::vector<Fit>& fits,
                                   const std::vector<Candidate>& candidates, const Mat& rss,
                                   double row_weight) {
  std::vector<Weighed> all;
  const double n = objective.weight() / row_weight;
  const Evidence evidence(n, n - size_product(objective.fixed_rank()));
  const Indices free = objective.free_columns();
  for (Index c = 0; c < count(fits); ++c) {
    const Traits traits = traits_of(candidates[c].constraint);
    const Index units = traits.groups != nullptr ? count_column_groups(traits, free) : count(free);
    Weighed weighed{fits[c].status, objective.weight(), objective.null_rss().sum() / 2, rss.col(c).sum() / 2};
    for (Index t = 0; t < objective.targets(); ++t) {
      const Indices used = chosen_for(objective, fits[c].model, t);
      weighed.nonzeros += count(used);
      const double least = std::pow(objective.rounding({t, t + 1}).target, 2);
      const double total = objective.total()[t];
      weighed.evidence +=
          evidence.log_factor(count(used), total > 0 ? std::max(rss(t, c), least) / total : 1.0);
      if (t == 0 || !candidates[c].constraint.get().couples_targets())
        weighed.evidence += log_subset_prior(units, count_column_groups(traits, used));
    }
    weighed.row_weight = row_weight;
    weighed.fit = fits[c];
    weighed.fit.rss = rss.col(c).sum();
    all.push_back(std::move(weighed));
  }
  return all;
}

// How many times the noise in the gradient exceeds what the value implies, as it does for amounts that are
// mostly 0, and for a quantile far from the middle.
double pearson_factor(const Objective& objective, const Fit& fit, const Loss& loss) {
  double largest = 1;
  for (Gathered& rows : gather_predictors(objective.rows(), fit.model.probes(0, 0, &loss))) {
    const auto bound = loss.bind(std::move(rows.outcomes));
    const Expansion at = bound->at(rows.x);
    const Vec& weights = bound->outcomes().weights;
    const double noise =
        at.neg_gradient.cwiseAbs2().cwiseQuotient(weights).sum() / bound->information(at, true).sum();
    const double implied = std::min(at.value(), at.left) / (loss.log_power * weights.sum());
    if (noise > largest * implied && implied > 0) largest = noise / implied;
  }
  return largest;
}

// The likeliest fit to counts of unknown variance: the smaller of two. The first takes the deviance to show
// the variance, as an RSS does. Where a few large counts hold most of it, it shows too little. So the second
// divides each fall in the deviance by the dispersion that is measured on the way.
Index cautious_choice_for_counts(const Objective& objective, const std::vector<Fit>& fits,
                                 const std::vector<Candidate>& candidates, const Loss& loss,
                                 Sampling sampling, double row_weight) {
  Loss scale_free = loss;
  scale_free.log_power = 1;
  const Index first = likeliest(weigh_likelihoods(objective, fits, candidates, scale_free, row_weight));
  const std::vector<Weighed> all = weigh_likelihoods(objective, fits, candidates, loss, row_weight);
  Indices path = where(count(fits), [&](Index c) { return fits[c].rss >= fits[first].rss; });
  std::stable_sort(path.begin(), path.end(), [&](Index a, Index b) { return fits[a].rss > fits[b].rss; });
  Index best = first;
  double best_evidence = -kInfinity;
  double gain = 0;
  double before = 0;
  for (Index i = 0; i < count(path); ++i) {
    const Index c = path[i];
    const double after = row_weight_at(objective, fits[c].model, &loss, sampling);
    if (i > 0) {
      // The logarithmic mean of the two, with which the falls in an RSS would add up to n log of its ratio.
      const double change = after / before - 1;
      gain +=
          (fits[path[i - 1]].rss - fits[c].rss) / before * (change != 0 ? std::log1p(change) / change : 1.0);
    }
    before = after;
    const double evidence = all[c].evidence + (all[c].misfit + gain) / 2;
    if (evidence <= best_evidence) continue;
    best_evidence = evidence;
    best = c;
  }
  return best;
}

}  // namespace

std::vector<Weighed> weigh_fits(const Objective& objective, const std::vector<Fit>& fits,
                                const std::vector<Candidate>& candidates, const Loss* loss, Sampling sampling,
                                std::optional<double> given_row_weight) {
  const bool is_likelihood = loss != nullptr && loss->is_convex();
  const Mat rss = is_likelihood ? Mat() : rss_of(objective, fits, loss);
  const auto weigh = [&](double row_weight) {
    return is_likelihood ? weigh_likelihoods(objective, fits, candidates, *loss, row_weight)
                         : weigh_squares(objective, fits, candidates, rss, row_weight);
  };
  if (given_row_weight) return weigh(*given_row_weight);
  const bool needs_pearson = loss != nullptr && loss->needs_pearson;
  if (sampling.counts_weights && !sampling.is_poisson && !needs_pearson) return weigh(1);
  const auto factor_at = [&](const Fit& fit) {
    return needs_pearson ? pearson_factor(objective, fit, *loss) : 1.0;
  };
  const auto is_better = [](const Fit& a, const Fit& b) { return a.rss < b.rss; };

  // A fit that has taken up noise shows too little of it. So a row's worth is first measured at a cautious
  // choice, and after that it can only fall.
  const double usual = sampling.counts_weights ? 1 : kish_row_weight(objective);
  Index best =
      sampling.is_poisson
          ? cautious_choice_for_counts(objective, fits, candidates, *loss, sampling, usual)
          : likeliest(weigh(usual * factor_at(*std::max_element(fits.begin(), fits.end(), is_better))));
  std::vector<Weighed> all;
  for (Index measured = -1; best != measured; best = likeliest(all)) {
    const Fit& fit = fits[measured = best];
    const double row_weight = row_weight_at(objective, fit.model, loss, sampling) * factor_at(fit);
    if (!all.empty() && row_weight <= all[0].row_weight) break;
    all = weigh(row_weight);
  }
  return all;
}

}  // namespace bestlin
