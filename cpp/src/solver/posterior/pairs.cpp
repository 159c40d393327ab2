#include "solver/posterior/pairs.hpp"

#include "linalg/ranking.hpp"
#include "solver/posterior/alike_columns.hpp"

namespace bestlin {
namespace {

constexpr Index kMostPairs = 8;
constexpr Index kStrongestColumns = 64;

// With the whole Gram matrix every pair is tried. Otherwise either a pair's columns are alike, or one of them
// is among the strongest alone.
Partners best_partners(Landscape& land, const std::optional<AlikeColumns>& alike) {
  const Vec& variance = land.objective.variance();
  const auto r = land.residual.descent.col(0);
  const Index p = r.size();
  Partners partners(p);
  const auto offer = [&](Index j, Index i, double gram) {
    partners.offer(j, i, pair_gain(r[i], r[j], variance[i], variance[j], gram));
  };
  if (!alike) {
    parallel_ranges({0, p}, 64, volume(4, p, p), [&](Range part) {
      for (Index j = part.begin; j < part.end; ++j) {
        const double* gram = land.grams.find(j);
        for (Index i = 0; i < j; ++i) offer(j, i, gram[i]);
      }
    });
    return partners;
  }
  const Vec alone = r.array().square() / variance.array().max(1e-10);
  land.grams.visit(highest(alone, kStrongestColumns, 0), [&](Index j, const double* gram) {
    for (Index i = 0; i < p; ++i) offer(j, i, gram[i]);
  });
  for (const Groups& pairs : alike->promising_pairs(r)) {
    const Vec packed = land.objective.group_grams(pairs);
    for (Index g = 0; g < pairs.count(); ++g)
      offer(pairs.of(g)[1], pairs.of(g)[0], pairs.block(packed, g)(0, 1));
  }
  return partners;
}

// Moves the anchor to the fit on these columns, which hold it, if that is likelier.
bool improve_anchor(Landscape& land, const Indices& columns) {
  if (columns.size() == land.anchor.size()) return false;
  const auto evidence = [&](const Indices& support, double rss) {
    return land.evidence.log_factor(count(support), rss / land.objective.total()[0]) +
           log_subset_prior(land.candidates, count(support));
  };
  const Quadratic step{land.grams.among(columns),
                       pick_rows(land.residual.descent, columns),
                       Vec::Zero(count(columns)),
                       land.residual.rss,
                       land.rounding,
                       {}};
  const Refit refit(step, 0, sequence(0, count(columns)));
  if (refit.support().size() < columns.size()) return false;
  Vec beta = spread_rows(refit.beta, refit.support(), count(columns));
  for (Index a = 0; a < count(land.anchor); ++a)
    beta[position_in(columns, land.anchor[a])] += land.anchor_beta[a];
  Residual residual = land.objective.residual(columns, beta, 0);
  if (evidence(columns, residual.rss) <= evidence(land.anchor, land.residual.rss)) return false;
  land.anchor = columns;
  land.anchor_beta = std::move(beta);
  land.residual = std::move(residual);
  return true;
}

}  // namespace

Indices anchor_with_pairs(Landscape& land, std::uint64_t seed) {
  std::optional<AlikeColumns> alike;
  if (!land.grams.is_whole()) alike.emplace(land.objective, seed);
  // The share of an RSS that the best pair of noise takes.
  const double by_chance =
      -std::expm1(-4 * std::log(volume(land.objective.features())) / land.evidence.freedom());
  // A weak pair shows only once the strong ones are fitted.
  while (!land.rounding.is_perfect(land.residual.rss)) {
    const Partners partners = best_partners(land, alike);
    const Index room = std::min(kMostPairs, (land.largest_size - count(land.anchor)) / 4);
    const Indices plain = ranked(partners.gains, room, by_chance * land.residual.rss);
    const auto with = [&](Indices columns, Index j) {
      columns.insert(columns.end(), {partners.of[j], j});
      sort_unique(columns);
      return columns;
    };
    if (plain.empty() || !improve_anchor(land, with(land.anchor, plain[0]))) {
      Indices start = land.anchor;
      for (const Index j : plain) start = with(std::move(start), j);
      return start;
    }
  }
  return land.anchor;
}

}  // namespace bestlin
