#include "solver/posterior/credible_sets.hpp"

#include <map>

#include "linalg/ranking.hpp"

namespace bestlin {
namespace {

constexpr double kLeastCorrelation = 0.5;
constexpr double kTwinCorrelation = 1 - 1e-12;
constexpr double kLeastInclusion = 1e-4;
constexpr Index kLargestPool = 2500;
constexpr double kWithin30Degrees = 0.8660255;  // Two columns this near to a third correlate by 0.5.
constexpr double kSameInclusion = 1 + 1e-6;

// The likeliest columns. Copies are equally likely, and are all in it or all out.
Indices pool_of(const Vec& inclusion) {
  const Indices likeliest = ranked(inclusion, kLargestPool + 1, kLeastInclusion);
  const double cut = count(likeliest) > kLargestPool ? inclusion[likeliest.back()] : kLeastInclusion;
  return highest(inclusion, kLargestPool, kSameInclusion * cut);
}

// Columns are numbered by their place in a pool of the likeliest. The first of some twins stands for them
// all.
class SetBuilder {
 public:
  SetBuilder(Indices pool, const Vec& inclusion, const std::vector<Indices>& samples,
             const GramColumns& grams)
      : pool_(std::move(pool)),
        likeness_(grams.among(pool_)),
        inclusion_(Vec::Zero(count(pool_))),
        twins_(pool_.size()),
        samples_(samples.size()),
        holders_(pool_.size()) {
    const Vec units = likeness_.diagonal().cwiseSqrt().cwiseInverse();
    likeness_ = (units.asDiagonal() * likeness_ * units.asDiagonal()).cwiseAbs();
    Indices leader(inclusion.size(), -1);
    for (Index j = 0; j < count(pool_); ++j) {
      Index first = 0;
      while (first < j && (likeness_(first, j) < kTwinCorrelation || twins_[first].empty())) ++first;
      leader[pool_[j]] = first;
      twins_[first].push_back(pool_[j]);
      inclusion_[first] += inclusion[pool_[j]];
    }
    for (Index s = 0; s < count(samples); ++s) {
      samples_[s] = filtered(pick(leader, samples[s]), [](Index j) { return j >= 0; });
      for (const Index j : samples_[s]) holders_[j].push_back(s);
    }
  }

  std::vector<CredibleSet> build(double level) {
    std::vector<CredibleSet> sets;
    for (const Index seed : ranked(inclusion_, inclusion_.size(), 0)) {
      if (inclusion_[seed] == 0) continue;
      CredibleSet set = grow(seed, level);
      if (set.probability < level) continue;
      Indices columns;
      for (const Index j : set.columns) {
        columns = joined(std::move(columns), twins_[j]);
        inclusion_[j] = 0;
      }
      sort_unique(set.columns = std::move(columns));
      set.probability = std::min(set.probability, 1.0);
      sets.push_back(std::move(set));
    }
    return sets;
  }

 private:
  CredibleSet grow(Index seed, double level) const {
    CredibleSet set;
    Indices candidates = where(
        count(pool_), [&](Index j) { return inclusion_[j] > 0 && likeness_(j, seed) >= kLeastCorrelation; });
    if (pick_rows(inclusion_, candidates).sum() < level) return set;
    std::vector<bool> is_met(samples_.size());
    Vec together = Vec::Zero(count(pool_));  // The share of the samples that hold a column, and meet the set.
    for (Index next = seed; next >= 0 && set.probability < level;) {
      set.probability += inclusion_[next] - together[next];
      for (const Index j : set.columns)
        set.least_correlation = std::min(set.least_correlation, likeness_(j, next));
      set.columns.push_back(next);
      for (const Index s : holders_[next]) {
        if (is_met[s]) continue;
        is_met[s] = true;
        for (const Index j : samples_[s]) together[j] += 1 / volume(samples_.size());
      }
      candidates = filtered(std::move(candidates),
                            [&](Index j) { return j != next && likeness_(j, next) >= kLeastCorrelation; });
      // A substitute is held in place of the set. A second signal is held as often beside it.
      double best = 0;
      next = -1;
      for (const Index j : candidates) {
        const double score = inclusion_[j] - together[j] / std::min(set.probability, 1.0);
        if (score <= best) continue;
        best = score;
        next = j;
      }
    }
    return set;
  }

  Indices pool_;
  Mat likeness_;   // The sizes of the correlations.
  Vec inclusion_;  // Zero for a later twin, and for a column that is in a set.
  std::vector<Indices> twins_;
  std::vector<Indices> samples_;
  std::vector<Indices> holders_;  // The samples that hold each column.
};

// The columns nearest to a seed, as many as reach the level. It needs only their `likeness` to the seed.
CredibleSet set_around(const Vec& likeness, const Vec& inclusion, const std::vector<Indices>& samples,
                       double level) {
  Indices near =
      where(likeness.size(), [&](Index j) { return inclusion[j] > 0 && likeness[j] >= kWithin30Degrees; });
  std::stable_sort(near.begin(), near.end(), [&](Index a, Index b) { return likeness[a] > likeness[b]; });
  std::map<Index, Indices> holders;
  for (Index s = 0; s < count(samples); ++s) {
    for (const Index j : samples[s]) holders[j].push_back(s);
  }
  std::vector<bool> is_met(samples.size());
  CredibleSet set;
  double farthest = 1;
  for (const Index j : near) {
    if (set.probability >= level && likeness[j] < kTwinCorrelation * farthest) break;
    farthest = std::min(likeness[j], 1.0);
    set.columns.push_back(j);
    set.probability += inclusion[j];
    if (const auto found = holders.find(j); found != holders.end()) {
      for (const Index s : found->second) {
        if (is_met[s]) set.probability -= 1 / volume(samples.size());
        is_met[s] = true;
      }
    }
  }
  sort_unique(set.columns);
  set.probability = std::min(set.probability, 1.0);
  set.least_correlation = 2 * farthest * farthest - 1;
  return set;
}

}  // namespace

std::vector<CredibleSet> credible_sets(const Vec& inclusion, const std::vector<Indices>& samples,
                                       GramColumns& grams, const Vec& variance, double level) {
  constexpr Index kSeedingSamples = 4;
  const Indices pool = pool_of(inclusion);
  std::vector<CredibleSet> sets = SetBuilder(pool, inclusion, samples, grams).build(level);
  if (inclusion.sum() - pick_rows(inclusion, pool).sum() < (1 - level) / 2) return sets;

  // Sets that are spread over more columns than the pool holds. Nearly every sample has a member of each.
  Vec unplaced = inclusion;
  const auto place = [&](const CredibleSet& set) {
    for (const Index j : set.columns) unplaced[j] = 0;
  };
  for (const CredibleSet& set : sets) place(set);
  Indices seeds;
  for (Index i = 0; i < kSeedingSamples; ++i)
    seeds = joined(std::move(seeds), samples[i * count(samples) / kSeedingSamples]);
  sort_unique(seeds);
  const Eigen::ArrayXd units = (variance.array() > 0).select(variance.array().rsqrt(), 0.0);
  grams.visit(filtered(seeds, [&](Index j) { return unplaced[j] > 0; }), [&](Index seed, const double* gram) {
    if (unplaced[seed] == 0) return;
    const Vec likeness = Eigen::Map<const Vec>(gram, units.size()).array().abs() * units * units[seed];
    CredibleSet set = set_around(likeness, unplaced, samples, level);
    if (set.probability < level) return;
    place(set);
    sets.push_back(std::move(set));
  });
  return sets;
}

}  // namespace bestlin
