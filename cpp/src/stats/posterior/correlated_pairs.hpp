// Finds highly correlated columns, of either sign, at a cost that is about linear in their number. It is
// locality-sensitive hashing by random hyperplanes, with sorted permutations of the bits (Charikar, 2002).
#pragma once

#include "objective/objective.hpp"

namespace bestlin {

// What two columns take off an RSS, given their correlations with its residual, their variances and their
// Gram entry. It is 0 for copies.
inline double pair_gain(double r_a, double r_b, double variance_a, double variance_b, double gram) {
  const double determinant = variance_a * variance_b - gram * gram;
  if (!(determinant > 1e-10)) return 0;
  return (r_a * (r_a * variance_b - 2 * gram * r_b) + r_b * r_b * variance_a) / determinant;
}

// The best partner that each column has been offered.
struct Partners {
  explicit Partners(Index columns) : gains(Vec::Zero(columns)), of(columns) {}

  void offer(Index column, Index partner, double gain) {
    if (!(gain > gains[column] * (1 + 1e-6))) return;  // Rounding must not choose among copies.
    gains[column] = gain;
    of[column] = partner;
  }

  Vec gains;
  Indices of;
};

// Each column is embedded by a few random projections. Sorting by their signs brings correlated ones
// together.
class CorrelatedPairs {
 public:
  CorrelatedPairs(const Objective& objective, std::uint64_t seed);

  // Pairs of correlated columns that, by their embeddings, explain most of the residual with these
  // correlations. There are several lists, and no column is twice in one.
  std::vector<Groups> promising_pairs(const ConstVecRef& correlations) const;

 private:
  struct Embedding {
    Eigen::MatrixXf points;            // One of length 1 for each column.
    std::vector<std::uint64_t> signs;  // Of their projections on further random directions.
  };

  Embedding embedding_of(const Mat& projections, const Mat& mixing) const;
  Partners partners_in(const Embedding& embedding, const Vec& correlations) const;

  const Objective& objective_;
  std::uint64_t seed_;
  Indices varying_;
  std::vector<Embedding> embeddings_;
};

}  // namespace bestlin
