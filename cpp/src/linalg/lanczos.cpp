#include "linalg/lanczos.hpp"

#include <Eigen/Eigenvalues>

#include "linalg/cholesky.hpp"
#include "linalg/products.hpp"
#include "runtime/random.hpp"

namespace bestlin {

BlockLanczos::BlockLanczos(Product product, Mat start)
    : product_(std::move(product)), basis_(start.rows(), 0), images_(basis_), next_(std::move(start)) {}

// The second round takes off what rounding left of the first.
Mat BlockLanczos::new_directions(Mat block) const {
  constexpr double kLeastNewShare = 1e-11;  // Of a vector's squared length.
  for (Index c = 0; c < block.cols(); ++c) block.col(c).stableNormalize();
  for (int round = 0; round < 2 && block.cols() > 0; ++round) {
    if (basis_.cols() > 0) add_times(basis_, -transposed_times(basis_, block), block);
    const Cholesky factor(gram_of(block), Vec(), round == 0 ? kLeastNewShare : 0.01);
    if (factor.size() == 0) return Mat(block.rows(), 0);
    block = times(pick_columns(block, factor.members()), factor.inverse_transposed().transpose());
  }
  return block;
}

RitzPairs BlockLanczos::after(Index steps) {
  for (; steps_ < steps && next_.cols() > 0; ++steps_) {
    const Mat block = new_directions(std::move(next_));
    next_ = block.cols() > 0 ? product_(block) : block;
    basis_.conservativeResize(Eigen::NoChange, basis_.cols() + block.cols());
    images_.conservativeResize(Eigen::NoChange, basis_.cols());
    basis_.rightCols(block.cols()) = block;
    images_.rightCols(block.cols()) = next_;
  }
  if (basis_.cols() == 0) return {Vec(), basis_, images_};
  const Eigen::SelfAdjointEigenSolver<Mat> within(transposed_times(basis_, images_));
  return {within.eigenvalues(), times(basis_, within.eigenvectors()), times(images_, within.eigenvectors())};
}

Mat random_signs(Index rows, Index columns, std::uint64_t seed) {
  Random random(seed);
  Mat signs(rows, columns);
  for (double& sign : signs.reshaped()) sign = random.below(2) == 0 ? 1.0 : -1.0;
  return signs;
}

}  // namespace bestlin
