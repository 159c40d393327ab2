#include "stats/posterior/credible_sets.hpp"

#include <map>

#include "linalg/ranking.hpp"

namespace bestlin {
namespace {

constexpr double kLeastCorrelation = 0.5;  // SuSiE's least purity.
constexpr double kDuplicateCorrelation = 1 - 1e-12;
constexpr double kLeastInclusion = 1e-4;        // Such a column adds next to nothing to a set.
constexpr Index kMostCompared = 2500;           // Their correlations take 50 MB.
constexpr double kWithin30Degrees = 0.8660255;  // Two columns this near to a third correlate by 0.5.
constexpr double kSameInclusion = 1 + 1e-6;

// The likeliest columns. Copies are equally likely, and are all in it or all out.
Indices likeliest_columns(const Vec& inclusion) {
  const Indices top = ranked(inclusion, kMostCompared + 1, kLeastInclusion);
  const double cut = count(top) > kMostCompared ? inclusion[top.back()] : kLeastInclusion;
  return highest(inclusion, kMostCompared, kSameInclusion * cut);
}

// Columns are numbered by their place among the likeliest. The first of some duplicates stands for them
// all.
class SetBuilder {
 public:
  SetBuilder(Indices likeliest, const Vec& inclusion, const std::vector<Indices>& samples,
             const GramColumns& grams)
      : likeliest_(std::move(likeliest)),
        abs_correlation_(grams.among(likeliest_)),
        inclusion_(Vec::Zero(count(likeliest_))),
        duplicates_(likeliest_.size()),
        samples_(samples.size()),
        samples_with_(likeliest_.size()) {
    const Vec units = abs_correlation_.diagonal().cwiseSqrt().cwiseInverse();
    abs_correlation_ = (units.asDiagonal() * abs_correlation_ * units.asDiagonal()).cwiseAbs();
    Indices representative(inclusion.size(), -1);
    for (Index j = 0; j < count(likeliest_); ++j) {
      Index first = 0;
      while (first < j && (abs_correlation_(first, j) < kDuplicateCorrelation || duplicates_[first].empty()))
        ++first;
      representative[likeliest_[j]] = first;
      duplicates_[first].push_back(likeliest_[j]);
      inclusion_[first] += inclusion[likeliest_[j]];
    }
    for (Index s = 0; s < count(samples); ++s) {
      samples_[s] = filtered(pick(representative, samples[s]), [](Index j) { return j >= 0; });
      for (const Index j : samples_[s]) samples_with_[j].push_back(s);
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
        columns = joined(std::move(columns), duplicates_[j]);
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
    Indices candidates = where(count(likeliest_), [&](Index j) {
      return inclusion_[j] > 0 && abs_correlation_(j, seed) >= kLeastCorrelation;
    });
    if (pick_rows(inclusion_, candidates).sum() < level) return set;
    std::vector<bool> is_met(samples_.size());
    Vec together =
        Vec::Zero(count(likeliest_));  // The share of the samples that hold a column, and meet the set.
    for (Index next = seed; next >= 0 && set.probability < level;) {
      set.probability += inclusion_[next] - together[next];
      for (const Index j : set.columns)
        set.least_correlation = std::min(set.least_correlation, abs_correlation_(j, next));
      set.columns.push_back(next);
      for (const Index s : samples_with_[next]) {
        if (is_met[s]) continue;
        is_met[s] = true;
        for (const Index j : samples_[s]) together[j] += 1 / size_product(samples_.size());
      }
      candidates = filtered(std::move(candidates), [&](Index j) {
        return j != next && abs_correlation_(j, next) >= kLeastCorrelation;
      });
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

  Indices likeliest_;
  Mat abs_correlation_;  // The sizes of the correlations.
  Vec inclusion_;        // Zero for a later duplicate, and for a column that is in a set.
  std::vector<Indices> duplicates_;
  std::vector<Indices> samples_;
  std::vector<Indices> samples_with_;  // The samples that hold each column.
};

// The columns nearest to a seed, as many as reach the level. It needs only their `abs_correlation` to the
// seed.
CredibleSet set_around(const Vec& abs_correlation, const Vec& inclusion, const std::vector<Indices>& samples,
                       double level) {
  Indices near = where(abs_correlation.size(),
                       [&](Index j) { return inclusion[j] > 0 && abs_correlation[j] >= kWithin30Degrees; });
  std::stable_sort(near.begin(), near.end(),
                   [&](Index a, Index b) { return abs_correlation[a] > abs_correlation[b]; });
  std::map<Index, Indices> samples_with;
  for (Index s = 0; s < count(samples); ++s) {
    for (const Index j : samples[s]) samples_with[j].push_back(s);
  }
  std::vector<bool> is_met(samples.size());
  CredibleSet set;
  double farthest = 1;
  for (const Index j : near) {
    if (set.probability >= level && abs_correlation[j] < kDuplicateCorrelation * farthest) break;
    farthest = std::min(abs_correlation[j], 1.0);
    set.columns.push_back(j);
    set.probability += inclusion[j];
    if (const auto found = samples_with.find(j); found != samples_with.end()) {
      for (const Index s : found->second) {
        if (is_met[s]) set.probability -= 1 / size_product(samples.size());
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
  const Indices likeliest = likeliest_columns(inclusion);
  std::vector<CredibleSet> sets = SetBuilder(likeliest, inclusion, samples, grams).build(level);
  if (inclusion.sum() - pick_rows(inclusion, likeliest).sum() < (1 - level) / 2) return sets;

  // Sets that are spread over more columns than were compared. Nearly every sample has a member of each.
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
    const Vec abs_correlation = Eigen::Map<const Vec>(gram, units.size()).array().abs() * units * units[seed];
    CredibleSet set = set_around(abs_correlation, unplaced, samples, level);
    if (set.probability < level) return;
    place(set);
    sets.push_back(std::move(set));
  });
  return sets;
}

}  // namespace bestlin
