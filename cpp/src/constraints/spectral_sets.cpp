// Sets that are defined by singular values.
#include <functional>

#include "constraints/checks.hpp"
#include "constraints/projections.hpp"
#include "constraints/views.hpp"
#include "linalg/products.hpp"
#include "linalg/svd.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

void check_shape(Shape shape) {
  require((shape.rows > 0 && shape.columns > 0) || (shape.rows == 0 && shape.columns == 0), "The shape is (",
          shape.rows, ", ", shape.columns, "); both sizes must be positive.");
}

void check_shape_fits(Shape shape, Index features) {
  require_feature_count(shape.rows == 0 || size_product(shape.rows, shape.columns) == size_product(features),
                        "The shape (", shape.rows, ", ", shape.columns, ") does not hold the ", features,
                        " constrained features; its sizes must multiply to that.");
}

void check_matrix_exists(const char* name, Shape shape, Index features, Index targets) {
  require(shape.rows > 0 || targets > 1, name,
          " with no shape needs several targets; pass a 2-d y, "
          "or shape=(rows, columns) to read the coefficients as a matrix.");
  check_shape_fits(shape, features);
}

// A row-major matrix is visited as its transpose, which has the same singular values.
void for_matrices(Coefficients point, Shape shape, const std::function<void(Eigen::Map<Mat>)>& visit) {
  check_shape_fits(shape, point.features);
  if (shape.rows == 0) return visit(as_matrix(point));
  for (Index t = 0; t < point.targets; ++t) visit({&point(0, t), shape.columns, shape.rows});
}

Mat rebuild(const Svd& svd, Index rank) {
  return times(svd.left.leftCols(rank),
               svd.values.head(rank).asDiagonal() * svd.right.leftCols(rank).transpose());
}

}  // namespace

LowRank::LowRank(Index rank, Shape shape) : rank_(rank), shape_(shape) {
  require(rank >= 0, "LowRank has rank=", rank, "; rank must be 0 or more.");
  check_shape(shape);
}

void LowRank::state_traits(Traits& traits) const {
  traits.method = couples_targets() ? Method::reduced_rank : Method::projection;
  traits.selects = false;
  traits.shape = shape_;
  traits.size_kind = Size::count;
  traits.size = std::min(size_product(rank_), kLargestCount);
  traits.resized = [this](double rank) {
    return std::make_unique<LowRank>(static_cast<Index>(rank), shape_);
  };
  traits.largest_count = [shape = shape_](Index features, Index targets) {
    return shape.rows > 0 ? std::min(shape.rows, shape.columns) : std::min(features, targets);
  };
}

void LowRank::project(Coefficients point) const {
  for_matrices(point, shape_, [&](Eigen::Map<Mat> matrix) {
    if (rank_ >= std::min(matrix.rows(), matrix.cols())) return;
    const Svd svd = thin_svd(matrix);
    if (svd.values[rank_] > 8 * kEpsilon * svd.values[0]) matrix = rebuild(svd, rank_);
  });
}

void LowRank::check(Index features, Index targets) const {
  check_matrix_exists("LowRank", shape_, features, targets);
}

NuclearBall::NuclearBall(double radius, Shape shape) : NormBall(radius), shape_(shape) { check_shape(shape); }

void NuclearBall::state_traits(Traits& traits) const {
  NormBall::state_traits(traits);
  traits.selects = false;
  traits.shape = shape_;
}

void NuclearBall::project(Coefficients point) const {
  for_matrices(point, shape_, [&](Eigen::Map<Mat> matrix) {
    Svd svd = thin_svd(matrix);
    if (svd.values.sum() <= radius()) return;
    project_on_simplex(svd.values, radius());
    matrix = rebuild(svd, (svd.values.array() > 0).count());
  });
}

void NuclearBall::check(Index features, Index targets) const {
  check_matrix_exists("NuclearBall", shape_, features, targets);
}

double NuclearBall::norm(Coefficients point) const {
  double largest = 0;
  for_matrices(point, shape_, [&](const Eigen::Map<Mat>& matrix) {
    largest = std::max(largest, singular_values(matrix).sum());
  });
  return largest;
}

double NuclearBall::dual_norm(Coefficients direction) const {
  double sum = 0;
  for_matrices(direction, shape_, [&](const Eigen::Map<Mat>& matrix) { sum += singular_values(matrix)[0]; });
  return sum;
}

std::unique_ptr<NormBall> NuclearBall::with_radius(double radius) const {
  return std::make_unique<NuclearBall>(radius, shape_);
}

}  // namespace bestlin
