#pragma once

#include <utility>

#include "linalg/ranking.hpp"

namespace bestlin {

// Columns, or groups, that several gradients put forward. The cost of a round goes as the square of the
// working set, so they all compete for a fixed room, by their rank within their own gradient's quota.
class Shortlist {
 public:
  static Index quota(Index k) { return k / 2 + 16; }

  void add(const Vec& scores, Index quota, double floor) {
    if (priorities_.size() == 0) priorities_.setZero(scores.size());
    const Indices best = ranked(scores, quota, floor);
    for (Index rank = 0; rank < count(best); ++rank)
      priorities_[best[rank]] =
          std::max(priorities_[best[rank]], 1 - size_product(rank) / size_product(quota));
  }

  bool empty() const { return priorities_.size() == 0; }
  Vec take() { return std::exchange(priorities_, {}); }

 private:
  Vec priorities_;
};

}  // namespace bestlin
