#include "stats/posterior/correlated_pairs.hpp"

#include <bitset>

#include "linalg/cholesky.hpp"
#include "linalg/products.hpp"
#include "linalg/ranking.hpp"
#include "runtime/random.hpp"

namespace bestlin {
namespace {

constexpr Index kProjections = 32;  // They cost four passes over X.
constexpr Index kSigns = 64;        // A hash is one word.
constexpr Index kSortedSigns = 24;
constexpr Index kMostHammingDistance = 16;  // A correlation of 0.9 leaves 9 on average.
// Each sort is a new chance for a pair to lie within so many places of each other.
constexpr int kSorts = 24;
constexpr Index kNeighbours = 24;
constexpr Index kMostPromising = 4096;  // Their Gram entries are then read from X.
constexpr Index kColumnsAtOnce = 4096;

Mat random_matrix(Index rows, Index columns, Random& random) {
  Mat values(rows, columns);
  for (double& value : values.reshaped()) value = random.uniform() - 0.5;
  return values;
}

// By some of their signs, which are flipped if the first is negative so that x and −x meet.
Indices sorted_at_random(const Indices& columns, const std::vector<std::uint64_t>& signs, Random& random) {
  Indices bits = sequence(0, kSigns);
  random.shuffle(bits);
  const auto sign_of = [&](std::uint64_t all, Index i) {
    return (all >> static_cast<unsigned>(bits[i])) & 1U;
  };
  std::vector<std::pair<std::uint64_t, Index>> keys;
  keys.reserve(columns.size());
  for (const Index j : columns) {
    const std::uint64_t all = sign_of(signs[j], 0) == 0 ? signs[j] : ~signs[j];
    std::uint64_t key = 0;
    for (Index i = 1; i <= kSortedSigns; ++i) key = 2 * key + sign_of(all, i);
    keys.emplace_back(key, j);
  }
  std::sort(keys.begin(), keys.end());
  Indices order;
  order.reserve(keys.size());
  for (const auto& key : keys) order.push_back(key.second);
  return order;
}

}  // namespace

// The columns are projected on random combinations of themselves, which any form of X can do. A factor that
// they all share would then hide their differences, so a second embedding weighs every direction equally.
CorrelatedPairs::CorrelatedPairs(const Objective& objective, std::uint64_t seed)
    : objective_(objective), seed_(seed), varying_(filtered(objective.varying_columns(), [&](Index j) {
        return objective.variance()[j] > 1e-10;
      })) {
  constexpr Index kProbesAtOnce = 8;
  Random random(seed);
  Mat projections(objective.features(), kProjections);
  for (Index first = 0; first < kProjections; first += kProbesAtOnce) {
    projections.middleCols(first, kProbesAtOnce) =
        objective.products(varying_, random_matrix(count(varying_), kProbesAtOnce, random));
  }
  embeddings_.push_back(embedding_of(projections, Mat::Identity(kProjections, kProjections)));
  const Mat moments = gram_of(projections);
  const Cholesky factor(moments, Vec::Constant(kProjections, 1e-10 * moments.trace()), 0);
  if (factor.size() == kProjections)
    embeddings_.push_back(embedding_of(projections, factor.inverse_transposed().transpose()));
}

CorrelatedPairs::Embedding CorrelatedPairs::embedding_of(const Mat& projections, const Mat& mixing) const {
  const Index p = projections.rows();
  Random random(seed_ + 1);
  const Mat directions = random_matrix(kProjections, kSigns, random);
  Embedding embedding{Eigen::MatrixXf(kProjections, p), std::vector<std::uint64_t>(p)};
  parallel_ranges({0, p}, kColumnsAtOnce, size_product(p, kProjections, kSigns), [&](Range part) {
    const Mat mixed = times(projections.middleRows(part.begin, part.size()), mixing);
    const Mat sides = times(mixed, directions);
    for (Index i = 0; i < part.size(); ++i) {
      embedding.points.col(part.begin + i) = mixed.row(i).normalized().transpose().cast<float>();
      std::uint64_t& signs = embedding.signs[part.begin + i];
      for (Index bit = 0; bit < kSigns; ++bit) signs = 2 * signs + (sides(i, bit) < 0 ? 1U : 0U);
    }
  });
  return embedding;
}

Partners CorrelatedPairs::partners_in(const Embedding& embedding, const Vec& correlations) const {
  const auto point = [&](Index j) { return embedding.points.col(j).head<kProjections>(); };
  Partners partners(correlations.size());
  Random random(seed_ + 2);
  for (int sort = 0; sort < kSorts; ++sort) {
    const Indices order = sorted_at_random(varying_, embedding.signs, random);
    parallel_ranges(
        {0, count(order)}, kColumnsAtOnce, size_product(16, kNeighbours, count(order)), [&](Range part) {
          for (Index place = part.begin; place < part.end; ++place) {
            const Index a = order[place];
            for (Index next = place + 1; next < std::min(place + 1 + kNeighbours, count(order)); ++next) {
              const Index b = order[next];
              const auto hamming =
                  static_cast<Index>(std::bitset<kSigns>(embedding.signs[a] ^ embedding.signs[b]).count());
              if (std::min(hamming, kSigns - hamming) > kMostHammingDistance) continue;
              const float sign = hamming <= kMostHammingDistance ? 1 : -1;
              // A product would lose a small distance to rounding.
              const double distance = (point(a) - sign * point(b)).squaredNorm();
              partners.offer(a, b,
                             pair_gain(correlations[a], correlations[b], 1, 1, sign * (1 - distance / 2)));
            }
          }
        });
  }
  return partners;
}

std::vector<Groups> CorrelatedPairs::promising_pairs(const ConstVecRef& correlations) const {
  const Vec of_unit_columns = correlations.array() / objective_.variance().array().max(1e-10).sqrt();
  std::vector<Groups> lists;
  for (const Embedding& embedding : embeddings_) {
    const Partners partners = partners_in(embedding, of_unit_columns);
    Groups& pairs = lists.emplace_back();
    std::vector<bool> is_paired(correlations.size());
    for (const Index j : ranked(partners.gains, kMostPromising, 0)) {
      const Index partner = partners.of[j];
      if (is_paired[j] || is_paired[partner]) continue;
      is_paired[j] = is_paired[partner] = true;
      pairs.append({std::min(j, partner), std::max(j, partner)});
    }
  }
  return lists;
}

}  // namespace bestlin
