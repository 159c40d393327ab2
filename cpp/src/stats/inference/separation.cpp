#include "stats/inference/separation.hpp"

#include "linalg/products.hpp"
#include "linalg/svd.hpp"

namespace bestlin {

// A small curvature may be that of a rare outcome. But Newton's steps end at once where there is a minimum,
// and along a tail each takes another factor of e off the curvature, until only rounding is left of it.
std::optional<Mat> recession_directions(const std::function<SecondOrder(const Vec&)>& at, Index size,
                                        double negligible) {
  constexpr int kMostPasses = 80;
  constexpr double kFlatShare = 1e-12;
  Vec move = Vec::Zero(size);
  SecondOrder here = at(move);
  for (int passes = 1; passes < kMostPasses;) {
    const Svd svd = thin_svd(here.information);
    const Index rank = (svd.values.array() > kFlatShare * svd.values[0]).count();
    const auto curved = svd.right.leftCols(rank);
    Vec step = times(curved, transposed_times(curved, here.descent).cwiseQuotient(svd.values.head(rank)));
    if (step.norm() <= negligible) return Mat(svd.right.rightCols(size - rank));
    for (; passes++ < kMostPasses; step /= 4) {
      SecondOrder there = at(move + step);
      if (!(there.value <= here.value * (1 + 1e-11))) continue;
      move += step;
      here = std::move(there);
      break;
    }
  }
  return std::nullopt;
}

}  // namespace bestlin
