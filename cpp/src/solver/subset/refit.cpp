#include "solver/subset/refit.hpp"

#include "linalg/products.hpp"

namespace bestlin {
namespace {

constexpr Index kBand = 24;  // The triangular factors are applied in bands, to skip their zeros.

}  // namespace

Refit::Refit(const Quadratic& quadratic, double ridge, const Indices& wanted) {
  factor.append(quadratic.gram, ridge * quadratic.shrinkage, wanted, Rounding::kGram);
  inverse_transposed = factor.inverse_transposed();
  inverse = inverse_transposed.transpose();
  h = inverse_transposed.colwise().squaredNorm();
  whitened = factor.forward(pick_rows(quadratic.correlation, support()));
  beta = factor.backward(whitened);
  value = quadratic.total - whitened.squaredNorm();
}

// Going through R⁻¹, not H, keeps the error in a small variance near the square root of H's condition.
Mat Refit::project(const ConstMatRef& cross) const {
  const Index k = factor.size();
  Mat projections = Mat::Zero(cross.rows(), k);
  for (Index first = 0; first < k; first += kBand) {
    const Index width = std::min(kBand, k - first);
    add_times(cross.leftCols(first + width), inverse.block(0, first, first + width, width),
              projections.middleCols(first, width));
  }
  return projections;
}

Mat Refit::regress(const ConstMatRef& cross, VecRef variance, MatRef correlation) const {
  const Index k = factor.size();
  const Mat projections = project(cross);
  Mat weights = Mat::Zero(cross.rows(), k);
  for (Index first = 0; first < k; first += kBand) {
    const Index width = std::min(kBand, k - first);
    add_times(projections.rightCols(k - first), inverse_transposed.block(first, first, k - first, width),
              weights.middleCols(first, width));
  }
  for (Index i = 0; i < k; ++i) variance -= projections.col(i).cwiseAbs2();
  add_times(projections, -whitened, correlation);
  return weights;
}

}  // namespace bestlin
