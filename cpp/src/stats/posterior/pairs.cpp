#include "stats/posterior/pairs.hpp"

#include "linalg/ranking.hpp"
#include "stats/posterior/correlated_pairs.hpp"

namespace bestlin {
namespace {

constexpr Index kMostPairs = 8;  // In a start. The chains must drop the false ones during the burn-in.
constexpr Index kStrongestColumns = 64;  // Each costs a Gram column.

// With the whole Gram matrix every pair is tried. Otherwise either a pair's columns are highly correlated, or
// one of them is among the strongest alone.
Partners best_partners(TargetDensity& density, const std::optional<CorrelatedPairs>& hashed) {
  const Vec& variance = density.objective.variance();
  const auto r = density.residual.neg_gradient.col(0);
  const Index p = r.size();
  Partners partners(p);
  const auto offer = [&](Index j, Index i, double gram) {
    partners.offer(j, i, pair_gain(r[i], r[j], variance[i], variance[j], gram));
  };
  if (!hashed) {
    parallel_ranges({0, p}, 64, size_product(4, p, p), [&](Range part) {
      for (Index j = part.begin; j < part.end; ++j) {
        const double* gram = density.grams.find(j);
        for (Index i = 0; i < j; ++i) offer(j, i, gram[i]);
      }
    });
    return partners;
  }
  const Vec alone = r.array().square() / variance.array().max(1e-10);
  density.grams.visit(highest(alone, kStrongestColumns, 0), [&](Index j, const double* gram) {
    for (Index i = 0; i < p; ++i) offer(j, i, gram[i]);
  });
  for (const Groups& pairs : hashed->promising_pairs(r)) {
    const Vec packed = density.objective.group_grams(pairs);
    for (Index g = 0; g < pairs.count(); ++g)
      offer(pairs.of(g)[1], pairs.of(g)[0], pairs.block(packed, g)(0, 1));
  }
  return partners;
}

// Moves the reference to the fit on these columns, which hold it, if that is likelier.
bool improve_reference(TargetDensity& density, const Indices& columns) {
  if (columns.size() == density.reference.size()) return false;
  const auto evidence = [&](const Indices& support, double rss) {
    return density.evidence.log_odds(density.candidates, count(support), rss / density.objective.total()[0]);
  };
  const Quadratic step{density.grams.among(columns),
                       pick_rows(density.residual.neg_gradient, columns),
                       Vec::Zero(count(columns)),
                       density.residual.rss,
                       density.rounding,
                       {}};
  const Refit refit(step, 0, sequence(0, count(columns)));
  if (refit.support().size() < columns.size()) return false;
  Vec beta = spread_rows(refit.beta, refit.support(), count(columns));
  for (Index a = 0; a < count(density.reference); ++a)
    beta[position_in(columns, density.reference[a])] += density.reference_beta[a];
  Residual residual = density.objective.residual(columns, beta, 0);
  if (evidence(columns, residual.rss) <= evidence(density.reference, density.residual.rss)) return false;
  density.reference = columns;
  density.reference_beta = std::move(beta);
  density.residual = std::move(residual);
  return true;
}

}  // namespace

Indices reference_with_pairs(TargetDensity& density, std::uint64_t seed) {
  std::optional<CorrelatedPairs> hashed;
  if (!density.grams.is_whole()) hashed.emplace(density.objective, seed);
  // The share of an RSS that the best pair of noise takes.
  const double by_chance =
      -std::expm1(-4 * std::log(size_product(density.objective.features())) / density.evidence.freedom());
  // A weak pair shows only once the strong ones are fitted.
  while (!density.rounding.is_perfect(density.residual.rss)) {
    const Partners partners = best_partners(density, hashed);
    const Index room = std::min(kMostPairs, (density.largest_size - count(density.reference)) / 4);
    const Indices plain = ranked(partners.gains, room, by_chance * density.residual.rss);
    const auto with = [&](Indices columns, Index j) {
      columns.insert(columns.end(), {partners.of[j], j});
      sort_unique(columns);
      return columns;
    };
    if (plain.empty() || !improve_reference(density, with(density.reference, plain[0]))) {
      Indices start = density.reference;
      for (const Index j : plain) start = with(std::move(start), j);
      return start;
    }
  }
  return density.reference;
}

}  // namespace bestlin
