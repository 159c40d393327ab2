#pragma once

#include "linalg/cholesky.hpp"
#include "linalg/products.hpp"

namespace bestlin {

// Guesses the fixed point of a map from its last few steps.
class Anderson {
 public:
  explicit Anderson(Index size) : images_(size, kMemory), residuals_(size, kMemory) {}

  void forget() { seen_ = 0; }

  Vec extrapolate(const Vec& image, const Vec& residual) {
    if (seen_ > 0) {
      images_.col((seen_ - 1) % kMemory) = image - last_image_;
      residuals_.col((seen_ - 1) % kMemory) = residual - last_residual_;
    }
    last_image_ = image;
    last_residual_ = residual;
    const Index depth = std::min(seen_++, kMemory);
    if (depth == 0) return image;
    const Mat gram = gram_of(residuals_.leftCols(depth));
    const Cholesky factor(gram, 1e-10 * gram.diagonal(), 0);
    const Mat mix =
        factor.solve(pick_rows(transposed_times(residuals_.leftCols(depth), residual), factor.members()));
    return image - times(images_.leftCols(depth), spread_rows(mix, factor.members(), depth));
  }

 private:
  static constexpr Index kMemory = 20;

  Mat images_;
  Mat residuals_;
  Vec last_image_;
  Vec last_residual_;
  Index seen_ = 0;
};

}  // namespace bestlin
