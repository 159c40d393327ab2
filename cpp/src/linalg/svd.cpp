#include "linalg/svd.hpp"

#include <Eigen/SVD>
#include <optional>

#include "linalg/products.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

// The values must add up to the matrix's length, and the vectors must act as it does on an irregular one.
bool reproduces(const Mat& matrix, const Svd& svd) {
  const double length = matrix.stableNorm();
  const double allowed = 1e-11 * length;
  if (!(std::abs(svd.values.stableNorm() - length) <= allowed)) return false;
  if (svd.left.size() == 0) return true;
  const Vec probe = Vec::LinSpaced(matrix.cols(), 1, size_product(matrix.cols()))
                        .array()
                        .square()
                        .sin()
                        .matrix()
                        .normalized();
  const Mat image = times(svd.left, svd.values.cwiseProduct(transposed_times(svd.right, probe)));
  return (image - times(matrix, probe)).stableNorm() <= allowed;
}

template <class Decomposition>
std::optional<Svd> attempt(const Mat& matrix, bool with_vectors) {
  const Decomposition done(matrix, with_vectors ? Eigen::ComputeThinU | Eigen::ComputeThinV : 0);
  if (done.info() != Eigen::Success) return std::nullopt;
  Svd svd{with_vectors ? done.matrixU() : Mat(), done.singularValues(),
          with_vectors ? done.matrixV() : Mat()};
  return reproduces(matrix, svd) ? std::optional(std::move(svd)) : std::nullopt;
}

Svd decompose(const Mat& matrix, bool with_vectors) {
  std::optional<Svd> svd;
  // Divide and conquer is much quicker than Jacobi's method, but Eigen 3.4.0's is wrong on some matrices.
#if EIGEN_VERSION_AT_LEAST(3, 4, 1)
  svd = attempt<Eigen::BDCSVD<Mat>>(matrix, with_vectors);
#endif
  if (!svd) svd = attempt<Eigen::JacobiSVD<Mat>>(matrix, with_vectors);
  require(
      svd.has_value(),
      "A singular value decomposition failed: the coefficients overflow. Rescale X and y to be nearer 1.");
  return std::move(*svd);
}

}  // namespace

Svd thin_svd(const Mat& matrix) { return decompose(matrix, true); }

Vec singular_values(const Mat& matrix) { return decompose(matrix, false).values; }

}  // namespace bestlin
